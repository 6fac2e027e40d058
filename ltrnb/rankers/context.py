"""What explainers and measures work on: a ranker with its background, and documents within their lists."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ltrnb.documents import Documents
from ltrnb.rankers.loading import as_ranker
from ltrnb.rankers.ranker import Ranker, are_names, find_columns

MAX_FEATURES = 5_000
MAX_LIST = 10_000  # LightGBM cannot train on longer lists either
BATCH_ENTRIES = 4_000_000  # the size of the largest working arrays


@dataclass(frozen=True, eq=False)
class Background:
    """The rows that stand for a typical document."""

    X: np.ndarray
    categorical: tuple[int, ...] = ()

    @cached_property
    def _moments(self) -> np.ndarray:
        moments = np.zeros((3, self.X.shape[1]))
        for j, column in enumerate(self.X.T):
            known = column[~np.isnan(column)]
            flat = len(known) == 0 or known.min() == known.max()
            if flat:  # the mean of equal numbers can be off by a rounding error
                moments[:, j] = known[0] if len(known) else np.nan, 0, len(known) in (0, len(column))
            elif j in self.categorical:
                moments[:2, j] = pd.Series(known).mode()[0], known.std()
            else:
                moments[:2, j] = known.mean(), known.std()
        return moments

    @property
    def mean(self) -> np.ndarray:
        """Each feature's mean without NaN; for a categorical feature, its mode."""
        return self._moments[0]

    @property
    def std(self) -> np.ndarray:
        return self._moments[1]

    def standardise(self, X: np.ndarray) -> np.ndarray:
        """(X - mean) / std, and 0 where the value is missing or the feature does not vary."""
        return np.nan_to_num((X - self.mean) / np.where(self.std > 0, self.std, np.inf))

    def inert(self, X: np.ndarray) -> np.ndarray:
        """(rows, features): where a row equals every background row."""
        return (self._moments[2] > 0) & ((self.mean == X) | (np.isnan(X) & np.isnan(self.mean)))

    def sample(self, size: int, seed: Any) -> np.ndarray:
        """``size`` different rows, or all if there are no more."""
        if len(self.X) <= size:
            return self.X
        return self.X[np.random.default_rng(seed).choice(len(self.X), size, replace=False)]


def rank_among(scores: np.ndarray, ordered: np.ndarray, own: float | np.ndarray) -> np.ndarray:
    """The ranks that a document would have with these scores: 1 + the others that score strictly higher.

    ``ordered`` is its whole list's scores in ascending order, its ``own`` among them.
    """
    return 1 + len(ordered) - np.searchsorted(ordered, scores, side="right") - (own > scores)


@dataclass(frozen=True, eq=False)
class Scored:
    """Documents, their scores, and for each the ascending scores of its list (None without query ids)."""

    docs: Documents
    scores: np.ndarray
    lists: np.ndarray

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: Any) -> Self:
        try:
            return replace(self, docs=self.docs[rows], scores=self.scores[rows], lists=self.lists[rows])
        except IndexError as error:
            raise ValueError(f"Rows must be among the {len(self)} documents: {error}") from None

    @property
    def X(self) -> np.ndarray:
        return self.docs.X

    @property
    def has_lists(self) -> bool:
        return all(ordered is not None for ordered in self.lists)

    def ranks(self, scores: np.ndarray) -> np.ndarray:
        """The rank of document ``i`` if it scored ``scores[i]``, which may hold several scores."""
        ranks = np.full(scores.shape, np.nan)
        if self.has_lists:
            for i, ordered in enumerate(self.lists):
                ranks[i] = rank_among(scores[i], ordered, self.scores[i])
        return ranks


@dataclass(frozen=True, eq=False)
class Context:
    """A ranker and a background whose columns are both in the order of ``feature_names``."""

    ranker: Ranker
    background: Background
    feature_names: list[str]

    def batches(self, scored: Scored, entries: int = 0) -> Iterator[Scored]:
        """Cut documents into batches that bound the memory, if each takes this many working entries."""
        trees = self.ranker.trees
        entries = max(
            entries, len(self.feature_names), len(trees.value) + trees.cell_start[-1] if trees else 0
        )
        size = max(1, BATCH_ENTRIES // entries)
        return (scored[first : first + size] for first in range(0, len(scored), size))

    def score(self, documents: Any, qid: Any = None, rows: Any = None) -> Scored:
        """Score documents, and keep ``rows`` of them (default: all) with their whole lists in mind."""
        docs = columns_as(self.feature_names, self.ranker.read(documents, qid), "the documents")
        scores, lists = self.ranker(docs.X), np.full(len(docs), None)
        unknown = pd.isna(docs.qid)
        if unknown.any() and not unknown.all():
            raise ValueError(f"The query id of row {unknown.argmax()} is missing.")
        for group in [] if unknown.any() else docs.groups():
            holder = np.empty(1, object)
            holder[0] = np.sort(scores[group])
            lists[group] = holder
        scored = Scored(docs, scores, lists)
        return scored if rows is None else scored[rows if isinstance(rows, slice) else np.atleast_1d(rows)]


def make_context(model: Any, background: Any, like: Any = None) -> Context:
    """Line up a ranker and a background by feature name, in the column order of the documents ``like``."""
    ranker = as_ranker(model)
    typical = ranker.read(background)
    own = (typical if like is None else ranker.read(like)).feature_names
    find_columns(ranker.feature_names or own, own, "The model", "the documents")
    names = next(filter(are_names, (own, ranker.feature_names or [], typical.feature_names)), own)
    if len(names) > MAX_FEATURES:
        raise ValueError(f"There are {len(names):,} features, and the limit is {MAX_FEATURES:,}.")
    ranker = ranker.aligned(names)
    return Context(
        ranker, Background(columns_as(names, typical, "the background").X, ranker.categorical), names
    )


def one_list(model: Any, query: Any, background: Any = None) -> tuple[Context, Scored]:
    """The context and the scores of one query's documents, which are also the default background."""
    context = make_context(model, query if background is None else background, like=query)
    docs = context.ranker.read(query)
    if len(docs.queries) > 1:
        raise ValueError(
            f"Pass the documents of one query, not of {len(docs.queries)}: use documents.select([qid])."
        )
    if len(docs) > MAX_LIST:
        raise ValueError(f"The list has {len(docs):,} documents, and the limit is {MAX_LIST:,}.")
    return context, context.score(query, qid=np.zeros(len(docs), int) if pd.isna(docs.qid).all() else None)


def columns_as(names: list[str], docs: Documents, holder: str) -> Documents:
    """The documents with their features in the order of ``names``, checked for what no method can use."""
    columns = find_columns(names, docs.feature_names, "The model", holder)
    if len(docs) == 0:
        raise ValueError(f"There is no row in {holder}.")
    if np.isinf(docs.X).any():
        row, column = np.argwhere(np.isinf(docs.X))[0]
        raise ValueError(
            f"Row {row} of {holder} has an infinite {docs.feature_names[column]}: clip it or use NaN."
        )
    X = docs.X if (columns == np.arange(len(names))).all() else docs.X[:, columns]
    return replace(docs, X=np.ascontiguousarray(X, float), feature_names=names)
