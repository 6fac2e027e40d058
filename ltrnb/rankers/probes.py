"""What may be asked of a ranker, answered by scoring rows. ``trees/probes.py`` gives the same answers faster.

All arrays have their columns in the ranker's order.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np
from numba import njit

BATCH_ENTRIES = 4_000_000  # the size of the largest working arrays
# The size of the rows in one call of a function. More would not stay in the processor's cache.
CALL_ENTRIES = 1_000_000
OfRows = Callable[[np.ndarray], np.ndarray]


@njit(cache=True, nogil=True)
def _mixed_rows(X: np.ndarray, references: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """(coalitions, documents, references, features): ``np.where(inside, X, references)``, several times as fast."""
    rows = np.empty((len(inside), len(X), len(references), X.shape[1]))
    for c, d, r in np.ndindex(rows.shape[:3]):
        for j in range(X.shape[1]):
            own, other = X[d, j], references[r, j]
            rows[c, d, r, j] = own if inside[c, j] else other
    return rows


class Exact(Protocol):
    """Exact Shapley values (documents, players), and their interactions (documents, players, players)."""

    base: float  # the references' mean score

    def tabulated(self) -> "Exact": ...  # the same values, with more set-up and less time for each

    def values(self, X: np.ndarray) -> np.ndarray: ...

    def interactions(self, X: np.ndarray) -> np.ndarray: ...


class Probes:
    """The questions that explainers and measures put to a ranker."""

    exact = False  # can it give exact Shapley values?
    batch_rows = 16  # a document can take seconds, so few go between two steps of a progress bar

    def __init__(self, score: OfRows, why_plain: str = "") -> None:
        self._score = score  # it may edit the rows that it is given
        self.why_plain = why_plain

    def scores(self, X: np.ndarray) -> np.ndarray:
        """(rows,) scores."""
        return self._score(X.copy())

    def masked_scores(self, X: np.ndarray, masks: np.ndarray, fills: np.ndarray) -> np.ndarray:
        """(documents, trials) scores, for masks and fills that broadcast to (documents, trials, features)."""
        rows = np.where(masks, fills, X[:, None])
        return self._score(rows.reshape(-1, rows.shape[2])).reshape(rows.shape[:2])

    def coalition_scores(
        self, X: np.ndarray, references: np.ndarray, inside: np.ndarray, summary: OfRows
    ) -> Iterator[np.ndarray]:
        """Scores of rows that take the features ``inside`` a coalition from X, and the rest from a reference.

        Yields the ``summary`` of (coalitions, documents, references) scores, for a few coalitions at a time.
        """
        step = max(1, CALL_ENTRIES // (len(X) * references.size))
        for first in range(0, len(inside), step):
            rows = _mixed_rows(*map(np.ascontiguousarray, (X, references, inside[first : first + step])))
            yield summary(self._score(rows.reshape(-1, X.shape[1])).reshape(rows.shape[:3]))

    def coalition_values(self, X: np.ndarray, references: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """(documents, coalitions): each coalition's worth v(S), the mean of those scores (chapter 5)."""
        values = np.empty((len(X), len(inside)))
        for d, row in enumerate(X):
            parts = self.coalition_scores(
                row[None], references, inside, lambda scores: scores.mean(axis=(1, 2))
            )
            values[d] = np.concatenate(list(parts))
        return values

    def distinct_values(self, X: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each feature: values that stand for all its distinct ones, and how many each stands for.

        One value may stand for others only if the ranker cannot tell them apart.
        """
        return [(values, np.ones(len(values))) for values in map(np.unique, X.T)]

    def one_feature_changes(
        self, X: np.ndarray, values: Sequence[np.ndarray], summary: OfRows = np.asarray
    ) -> np.ndarray:
        """The change of each document's score as one feature ``j`` at a time takes each of ``values[j]``.

        Returns the ``summary`` of (documents, values of all features) changes, which must keep the documents apart.
        """
        feature = np.repeat(np.arange(len(values)), [len(own) for own in values])
        value = np.concatenate(values)
        step = CALL_ENTRIES // len(values)
        found = []
        for row, score in zip(X, self.scores(X)):
            changes = np.empty(len(value))
            for first in range(0, len(value), step):
                at = slice(first, first + step)
                rows = np.tile(row, (len(value[at]), 1))
                rows[np.arange(len(rows)), feature[at]] = value[at]
                changes[at] = self._score(rows) - score
            found.append(summary(changes[None]))
        return np.concatenate(found)

    def masking_costs(
        self, X: np.ndarray, references: np.ndarray, weights: np.ndarray
    ) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """A function of two (documents, features) masks, ``masked`` and ``free``.

        For each free feature it gives the absolute change of score when that one and the masked ones take a
        reference's values, summed over the references with these weights. It gives 0 for the other features.
        """
        scores = self.scores(X)

        def costs(masked: np.ndarray, free: np.ndarray) -> np.ndarray:
            found = np.zeros(masked.shape)
            for d, (row, score) in enumerate(zip(X, scores)):
                trials = masked[d] | (np.flatnonzero(free[d])[:, None] == np.arange(len(row)))
                if len(trials):
                    mixed = self.coalition_scores(row[None], references, ~trials, np.asarray)
                    found[d, free[d]] = np.abs(np.concatenate(list(mixed))[:, 0] - score) @ weights
            return found

        return costs

    # The rest needs a look inside the model.

    def path_counts(self, X: np.ndarray) -> np.ndarray:
        """(documents, features): how often each is tested on the document's own paths; NaN without trees."""
        return np.full(X.shape, np.nan)

    def splits(self) -> tuple[np.ndarray, np.ndarray]:
        """The feature and the depth of every split; both are empty without trees."""
        return np.empty(0, int), np.empty(0, int)

    def edges(self, feature: int) -> np.ndarray | None:
        """The last value of each step of the score along a feature, if the score is known to move in steps."""
        return None

    def exact_shapley(self, references: np.ndarray, player_of: np.ndarray) -> Exact:
        """Shapley values against the mean over the references, where feature ``j`` is in ``player_of[j]``."""
        raise ValueError(
            f"Exact Shapley values need a sum of trees, and this ranker is none: {self.why_plain}. "
            "kernel_shap estimates them for any ranker."
        )
