"""The distinct patterns that some rows have at each leaf. Rows with one pattern are then dealt with together."""

from typing import NamedTuple

import numpy as np
from numba import njit

from ltrnb.rankers.trees.boxes import ONE, Boxes, new_stack, next_patterns

_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, whose multiples spread evenly


class Counts(NamedTuple):
    """The ``i``-th of some leaves has the patterns ``pattern[start[i]:start[i + 1]]``, each in so many ``rows``."""

    start: np.ndarray
    pattern: np.ndarray
    rows: np.ndarray
    of_row: np.ndarray  # (leaves, rows): which of the leaf's patterns each row has. It may have no columns.


def most_patterns(boxes: Boxes, n: int) -> np.ndarray:
    """For each leaf, how many patterns ``n`` rows can have there."""
    return np.minimum(2.0 ** np.diff(boxes.start), n).astype(np.int64)


def count_patterns(
    boxes: Boxes, leaves: range, cells: np.ndarray, room: int, by_row: bool = False, tabled: int = -1
) -> Counts:
    """The counts at the leaves of some whole trees, where there are at most ``room`` patterns in all.

    With ``by_row``, which takes up to 65,536 rows, each row's pattern is noted too. A leaf with up to ``tabled``
    conditions, which is at most 16, then gets no list, and ``of_row`` has the patterns themselves.
    """
    n = cells.shape[1]
    counts = Counts(
        start=np.zeros(len(leaves) + 1, np.int64),
        pattern=np.empty(room, boxes.bit.dtype),
        rows=np.empty(room, np.uint32),
        of_row=np.empty((len(leaves), n if by_row else 0), np.uint16),
    )
    bits = max(8, (2 * n).bit_length())
    tally, place = np.zeros(2**bits, np.uint32), np.zeros(2**bits, np.uint64)
    _count(boxes, leaves.start, cells, new_stack(boxes, n), 64 - bits, tabled, tally, place, counts)
    used = counts.start[-1]
    return Counts(counts.start, counts.pattern[:used].copy(), counts.rows[:used].copy(), counts.of_row)


@njit(cache=True, nogil=True)
def _count(
    boxes: Boxes,
    first: int,
    cells: np.ndarray,
    stack: np.ndarray,
    shift: int,
    tabled: int,
    tally: np.ndarray,
    place: np.ndarray,
    counts: Counts,
) -> None:
    """``place[slot]`` is one more than where that slot's pattern is listed. An earlier leaf's entry counts as none."""
    start, pattern, rows, of_row = counts
    n, by_row, last_slot = cells.shape[1], of_row.shape[1], np.uint64(len(place) - 1)
    at = np.uint64(0)
    for i in range(len(of_row)):
        level = next_patterns(boxes, first + i, cells, stack)
        size, begin = boxes.start[first + i + 1] - boxes.start[first + i], at
        if size <= tabled:
            for row in range(n):
                of_row[i, row] = stack[level, row]
        elif size < 32 and 1 << size <= 2 * n:  # a short pattern is its own slot
            for row in range(n):
                tally[stack[level, row]] += 1
            for short in range(1 << size):
                if tally[short]:
                    pattern[at] = short
                    rows[at] = tally[short]
                    tally[short] = 0
                    at += ONE
                    place[short] = at
            for row in range(by_row):
                of_row[i, row] = place[stack[level, row]] - ONE - begin
        else:  # a hash table
            for row in range(n):
                own = stack[level, row]
                slot = own * _SCATTER >> np.uint64(shift)
                while place[slot] > begin and pattern[place[slot] - ONE] != own:
                    slot = (slot + ONE) & last_slot
                if place[slot] <= begin:
                    pattern[at] = own
                    rows[at] = 0
                    at += ONE
                    place[slot] = at
                rows[place[slot] - ONE] += 1
                if by_row:
                    of_row[i, row] = place[slot] - ONE - begin
        start[i + 1] = at
