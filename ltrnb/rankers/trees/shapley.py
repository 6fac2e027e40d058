"""Exact Shapley values and pair interactions of a sum of trees, added up from those of its leaves.

``leaf_games.py`` has the formula. This file cuts the leaves into tasks, and keeps what each needs of the references.
"""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
from numba import njit

from ltrnb.rankers.probes import OfRows
from ltrnb.rankers.trees.boxes import make_boxes
from ltrnb.rankers.trees.counts import Counts, count_patterns, most_patterns
from ltrnb.rankers.trees.ensemble import Trees
from ltrnb.rankers.trees.leaf_games import Table, add_leaves, by_condition, fill_table, new_space
from ltrnb.rankers.trees.threads import Result, blocks, in_threads

TASK_LEAVES = 1000
TASK_PATTERNS = 4_000_000  # the most that one task's leaves can hold
BLOCK_ROWS = 4096
SHARED_FROM = 30_000  # leaves times rows. Starting threads for less work would take longer than the work.
KEPT_BYTES = 900_000_000  # of counts; those of further tasks are made again for each call
TABLE_BYTES = 100_000_000
LOOKUPS_PER_SOLVE = 10  # that take the same time


@dataclass(frozen=True, eq=False)
class _Task:
    """The leaves of some whole trees."""

    leaves: range
    sizes: np.ndarray  # each leaf's number of conditions
    longest: int
    room: int  # the most patterns that the references can have
    kept: tuple[Counts, np.ndarray] | None = None
    table: Table | None = None


class ExactShapley:
    """Shapley values against the mean over ``references``, where feature ``j`` belongs to ``player_of[j]``.

    ``base`` is that mean, by the library's ``score`` if one is given. ``nbytes`` is the memory held.
    It never changes once it is made, so threads may share it.
    """

    def __init__(
        self, trees: Trees, references: np.ndarray, player_of: np.ndarray, score: OfRows | None = None
    ) -> None:
        self.base = float((score or trees.predict)(references).mean())
        self._trees = trees
        self._n_players = int(player_of.max()) + 1
        alone = np.array_equal(player_of, np.arange(len(player_of)))
        self._boxes = trees.boxes if alone else make_boxes(trees.nodes, trees.sets, player_of)
        self._cells = trees.cells(references)
        self._tasks = self._cut_into_tasks()
        self._solves = len(self._boxes.value)  # a row's work
        self.nbytes = self._cells.nbytes + 2 * trees.nodes.nbytes  # the boxes take less than the nodes
        kept = 0
        for number, (counts, failing) in enumerate(self._each(self._references, len(references))):
            kept += sum(array.nbytes for array in (*counts, failing))
            if kept > KEPT_BYTES:
                break
            self._tasks[number] = replace(self._tasks[number], kept=(counts, failing))
        self.nbytes += min(kept, KEPT_BYTES)

    def tabulated(self) -> Self:
        """A copy that looks its values up, at as many of the shortest leaves as fit in ``TABLE_BYTES``."""
        sizes = np.diff(self._boxes.start)
        short = np.arange(17)  # a longer pattern does not fit in ``Counts.of_row``
        n_bytes = 8 * np.cumsum(np.bincount(sizes, minlength=len(short))[short] * (short << short))
        longest = int(short[n_bytes <= TABLE_BYTES][-1])

        def with_table(task: _Task) -> _Task:
            own = task.sizes[task.sizes <= longest]
            space = new_space(2**longest, np.sum(own << own))
            fill_table(task.sizes, longest, *self._references(task), space)
            return replace(task, table=Table(longest, space.answers))

        faster = copy(self)
        faster._tasks = list(in_threads(with_table, self._tasks))
        faster._solves = int(np.sum(sizes > longest) + np.sum(sizes <= longest) / LOOKUPS_PER_SOLVE)
        faster.nbytes += n_bytes[longest]
        return faster

    def values(self, X: np.ndarray) -> np.ndarray:
        """(documents, players)"""
        start, player = self._boxes.start, self._boxes.player
        cells = self._cells_in_blocks(X)

        def solve(task: _Task) -> np.ndarray:
            return self._sums(task, cells, player[start[task.leaves.start] :], self._n_players)

        total = np.zeros((self._n_players, len(X)))
        for sums in self._each(solve, len(X)):
            total += sums
        total /= self._cells.shape[1]
        return total.T

    def interactions(self, X: np.ndarray) -> np.ndarray:
        """(documents, players, players). Each row of a matrix sums to that player's Shapley value."""
        m, cells = self._n_players, self._cells_in_blocks(X)

        def entries(task: _Task) -> np.ndarray:
            return _matrix_entries(
                self._boxes.start, self._boxes.player, task.leaves.start, task.leaves.stop, m
            )

        def solve(task: _Task) -> tuple[np.ndarray, np.ndarray]:
            own, places = np.unique(entries(task), return_inverse=True)
            return own, self._sums(task, cells, places, len(own), pairs=True)

        used = np.unique(np.concatenate([np.unique(entries(task)) for task in self._tasks]))
        total = np.zeros((len(used), len(X)))
        for own, sums in self._each(solve, len(X)):
            total[np.searchsorted(used, own)] += sums
        total /= self._cells.shape[1]
        found = np.zeros((len(X), m, m))
        list(
            in_threads(lambda rows: _fill_matrices(total, used, rows.start, found[rows]), blocks(len(X), 64))
        )
        return found

    def _cut_into_tasks(self) -> list[_Task]:
        """About equal tasks, in a multiple of four so that they share out evenly."""
        sizes = np.diff(self._boxes.start)
        room = np.append(0, np.cumsum(most_patterns(self._boxes, self._cells.shape[1])))
        n_tasks = 4 * -(-len(sizes) // (4 * TASK_LEAVES))
        firsts = np.searchsorted(self._boxes.after, self._trees.roots[:-1])  # each tree's first leaf
        task = firsts * n_tasks // len(sizes) + room[firsts] // TASK_PATTERNS
        ends = [*firsts[np.diff(task, prepend=-1) > 0].tolist(), len(sizes)]
        return [
            _Task(
                range(first, last), sizes[first:last], int(sizes[first:last].max()), room[last] - room[first]
            )
            for first, last in pairwise(ends)
        ]

    def _each(self, work: Callable[[_Task], Result], n_rows: int) -> Iterator[Result]:
        is_small = self._solves * n_rows < SHARED_FROM
        return map(work, self._tasks) if is_small else in_threads(work, self._tasks)

    def _cells_in_blocks(self, X: np.ndarray) -> list[np.ndarray]:
        size = min(BLOCK_ROWS, 2 * TASK_PATTERNS // max(len(task.leaves) for task in self._tasks))
        return [self._trees.cells(X[rows]) for rows in blocks(max(len(X), 1), size)]

    def _references(self, task: _Task) -> tuple[Counts, np.ndarray]:
        """Their patterns at the task's leaves, and the same by condition."""
        if task.kept:
            return task.kept
        counts = count_patterns(self._boxes, task.leaves, self._cells, task.room)
        return counts, by_condition(counts.pattern, task.longest)

    def _sums(
        self, task: _Task, cells: list[np.ndarray], places: np.ndarray, n_places: int, pairs: bool = False
    ) -> np.ndarray:
        """(places, documents): the terms of the task's leaves, summed over the references."""
        theirs, failing = self._references(task)
        worth = self._boxes.value[task.leaves.start :]
        terms = task.longest * (task.longest + 1) // 2 if pairs else task.longest
        table = None if pairs else task.table
        tabled = table.longest if table else -1
        parts = []
        for block in cells:
            n = block.shape[1]
            ours = count_patterns(self._boxes, task.leaves, block, len(task.leaves) * n, True, tabled)
            space = new_space(min(self._cells.shape[1], 2**task.longest), n * terms)
            sums = np.zeros((n_places, n))
            add_leaves(task.sizes, worth, ours, theirs, failing, pairs or None, table, places, space, sums)
            parts.append(sums)
        return parts[0] if len(parts) == 1 else np.hstack(parts)


@njit(cache=True, nogil=True)
def _matrix_entries(start: np.ndarray, player: np.ndarray, first: int, last: int, m: int) -> np.ndarray:
    """Where each leaf's terms go in a flat (m, m) matrix: each of its players, and then each pair of them."""
    sizes = start[first + 1 : last + 1] - start[first:last]
    entries, at = np.zeros(np.sum(sizes * (sizes + 1) // 2), np.int64), 0
    for leaf in range(first, last):
        players = player[start[leaf] : start[leaf + 1]]
        for own in players:
            entries[at] = own * (m + 1)
            at += 1
        for i in range(len(players)):
            for j in range(i):
                entries[at] = min(players[i], players[j]) * m + max(players[i], players[j])
                at += 1
    return entries


@njit(cache=True, nogil=True)
def _fill_matrices(total: np.ndarray, terms: np.ndarray, first: int, matrices: np.ndarray) -> None:
    """A pair's interaction is shared between its two entries, and taken out of the two players' own."""
    m = matrices.shape[1]
    for row in range(len(matrices)):
        matrix = matrices[row]
        for at in range(len(terms)):
            i, j = terms[at] // m, terms[at] % m
            if i == j:
                matrix[i, i] += total[at, first + row]
            else:
                half = total[at, first + row] / 2
                matrix[i, j] = matrix[j, i] = half
                matrix[i, i] -= half
                matrix[j, j] -= half
