"""The Shapley values and pair interactions of single leaves: TreeSHAP, of chapter 5 (notebooks/05_shap.ipynb).

Take one leaf, one document and one reference. Say that the leaf has ``a`` conditions that only the document fits,
and ``c`` that only the reference fits. A mixed row reaches the leaf if the coalition holds all of the a and none of
the c. Averaged over all orders of arrival, as in Equation (5.1), a leaf that is worth 1 gives

    phi_j = + (a - 1)! c! / (a + c)!    to each of the a, which opens the leaf
    phi_j = - a! (c - 1)! / (a + c)!    to each of the c, which closes it

and nothing if the document and the reference fail the same condition. The values are the sum over the leaves, and
the mean over the references. Rows with the same pattern of failed conditions are solved once. book/boxes.md has an
example.
"""

from math import comb
from typing import NamedTuple

import numpy as np
from numba import njit

from ltrnb.rankers.trees.boxes import ONE, count_bits, lowest_bit
from ltrnb.rankers.trees.counts import Counts
from ltrnb.rankers.trees.flattening import MAX_PATH_FEATURES

WORD = np.uint64(64)
ALL = ~np.uint64(0)
_SIZES = range(MAX_PATH_FEATURES + 1)
# SHARE[a, c] = (a - 1)! c! / (a + c)!
SHARE = np.array([[1 / (a * comb(a + c, a)) if a else 0.0 for c in _SIZES] for a in _SIZES])


class Space(NamedTuple):
    """The working arrays of ``add_leaves``."""

    share: np.ndarray
    partners: np.ndarray  # the references' patterns that share no failed condition with a document's
    weights: np.ndarray  # how many references have each
    gains: np.ndarray  # what each of those patterns gives to each of its opening players
    answers: np.ndarray  # for one pattern after another: the leaf's players' values, and then its pairs'


class Table(NamedTuple):
    """The answers to every pattern of the leaves with up to ``longest`` conditions, one leaf after another."""

    longest: int
    answers: np.ndarray


def new_space(most_theirs: int, n_answers: int) -> Space:
    """Room for a leaf with this many patterns of references."""
    weights, gains = np.empty((2, most_theirs))
    return Space(SHARE, np.empty(most_theirs, np.uint64), weights, gains, np.empty(n_answers))


def by_condition(patterns: np.ndarray, longest: int) -> np.ndarray:
    """``failing[i]`` has a bit for each of the patterns, which is set if it fails condition ``i``."""
    failing = np.zeros((longest, len(patterns) // 64 + 1), np.uint64)
    for i, words in enumerate(failing):
        bits = np.packbits(patterns & (1 << i) != 0, bitorder="little")
        words.view(np.uint8)[: len(bits)] = bits
    return failing


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def add_leaves(
    sizes: np.ndarray,
    worth: np.ndarray,
    ours: Counts,
    theirs: Counts,
    failing: np.ndarray,
    pairs: bool | None,
    table: Table | None,
    places: np.ndarray,
    space: Space,
    out: np.ndarray,
) -> None:
    """Solve each leaf once for each of the documents' patterns, and add its terms to ``out[places[term], row]``.

    A leaf in the ``table`` is solved already. While that or ``pairs`` is None, Numba does not compile its branch.
    """
    at = tabled = 0
    for leaf in range(len(sizes)):
        size, value = sizes[leaf], worth[leaf]
        terms = size if pairs is None else size * (size + 1) // 2
        answers, first = space.answers, 0
        if table is not None and size <= table.longest:
            answers, first = table.answers, tabled
            tabled += size << size
        for kind in range(ours.start[leaf + 1] - ours.start[leaf]):
            failed = np.uint64(ours.pattern[ours.start[leaf] + kind])
            count = _find_partners(failed, theirs, leaf, failing, space)
            _solve_players(failed, size, count, np.uint64(kind * terms), space)
            if pairs is not None:
                _solve_pairs(failed, size, count, np.uint64(kind * terms + size), space)
        for term in range(terms):
            place = places[at]
            for row in range(out.shape[1]):
                out[place, row] += value * answers[np.uint64(first + ours.of_row[leaf, row] * terms + term)]
            at += 1


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def fill_table(sizes: np.ndarray, longest: int, theirs: Counts, failing: np.ndarray, space: Space) -> None:
    """Fill ``space.answers`` with those of a ``Table``."""
    at = 0
    for leaf, size in enumerate(sizes):
        for pattern in range(1 << size if size <= longest else 0):
            count = _find_partners(np.uint64(pattern), theirs, leaf, failing, space)
            _solve_players(np.uint64(pattern), size, count, np.uint64(at), space)
            at += size


@njit(cache=True, inline="always")
def _find_partners(
    failed: np.uint64, theirs: Counts, leaf: int, failing: np.ndarray, space: Space
) -> np.uint64:
    """List the leaf's patterns that pass every condition in ``failed``, 64 at a time. Returns their number."""
    first, last = np.uint64(theirs.start[leaf]), np.uint64(theirs.start[leaf + 1] - 1)
    count = np.uint64(0)
    for word in range(first // WORD, last // WORD + ONE):
        # The first and the last word also hold other leaves' patterns.
        passing = ALL << first % WORD if word == first // WORD else ALL
        passing &= ALL >> ~last % WORD if word == last // WORD else ALL
        conditions = failed
        while conditions:
            passing &= ~failing[lowest_bit(conditions), word]
            conditions &= conditions - ONE
        while passing:
            k = WORD * word + lowest_bit(passing)
            passing &= passing - ONE
            space.partners[count] = theirs.pattern[k]
            space.weights[count] = theirs.rows[k]
            count += ONE
    return count


@njit(cache=True, inline="always")
def _solve_players(failed: np.uint64, size: int, count: np.uint64, at: np.uint64, space: Space) -> None:
    """Each player's value, summed over the partners, into the answers from ``at`` on."""
    share, partners, weights, gains, answers = space
    c, closing = count_bits(failed), 0.0
    for k in range(count):
        a = count_bits(partners[k])
        closing += weights[k] * share[c, a]
        gains[k] = weights[k] * share[a, c]
    for condition in range(size):
        answers[at + np.uint64(condition)] = -closing
    passed = ~failed & ALL >> np.uint64(64 - size) if size else failed
    while passed:
        i = lowest_bit(passed)
        passed &= passed - ONE
        opening = 0.0
        for k in range(count):  # a product, since a branch here would be hard to predict
            opening += gains[k] * np.float64(np.int64(partners[k] >> i & ONE))
        answers[at + i] = opening


@njit(cache=True, inline="always")
def _solve_pairs(failed: np.uint64, size: int, count: np.uint64, at: np.uint64, space: Space) -> None:
    """Each pair's interaction. Two players of one kind need each other, and an opening one undoes a closing one."""
    share, partners, weights, _, answers = space
    for pair in range(size * (size - 1) // 2):
        answers[at + np.uint64(pair)] = 0.0
    c = np.int64(count_bits(failed))
    for k in range(count):
        a = np.int64(count_bits(partners[k]))
        by_opening = (share[c - 1, a], -share[a, c - 1], share[a - 1, c])  # with none, one or both opening
        later = partners[k] | failed
        while later:
            j = lowest_bit(later)
            later &= later - ONE
            bits = later
            while bits:
                i = lowest_bit(bits)
                bits &= bits - ONE
                opening = (partners[k] >> i & ONE) + (partners[k] >> j & ONE)
                answers[at + (i * (i - ONE) >> ONE) + j] += weights[k] * by_opening[opening]
