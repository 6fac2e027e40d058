"""Query-document feature vectors, and a dataset's three splits of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd


def numbered(n_features: int, first: int = 1) -> list[str]:
    """Names for features that have only a number."""
    return [f"feature {first + j}" for j in range(n_features)]


def group_rows(qid: np.ndarray) -> list[np.ndarray]:
    """The row numbers of each query, in order of first appearance. A query's rows need not be adjacent."""
    codes, _ = pd.factorize(qid, use_na_sentinel=False)
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))[:-1]


@dataclass(frozen=True, repr=False, eq=False)
class Documents:
    """One split of a ranking dataset: a row per query-document pair, in the order of the file.

    Attributes
    ----------
    X : (documents, features) float64, with NaN for a missing value
    y : (documents,) relevance labels, NaN where there is none
    qid : (documents,) query ids, integers or text
    feature_names : a name per column
    doc_id : (documents,) ids from the file, else row numbers
    absent : (documents, features) bool, or None
        The entries that a sparse file left out. They are 0 in ``X``; XGBoost reads them as missing.
    """

    X: np.ndarray
    y: np.ndarray
    qid: np.ndarray
    feature_names: list[str]
    doc_id: np.ndarray
    absent: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        return f"Documents({len(self):,} rows, {len(self.queries):,} queries, {self.X.shape[1]} features)"

    def __getitem__(self, rows: Any) -> Self:
        """The documents at ``rows``: a number, a slice, row numbers or a boolean mask."""
        rows = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        columns = {name: getattr(self, name) for name in ("X", "y", "qid", "doc_id", "absent")}
        return replace(self, **{name: array[rows] for name, array in columns.items() if array is not None})

    @property
    def queries(self) -> np.ndarray:
        """The distinct query ids, in order of first appearance."""
        return pd.unique(self.qid)

    def groups(self) -> list[np.ndarray]:
        """The row numbers of each of ``queries``."""
        return group_rows(self.qid)

    def select(self, queries: Sequence[Any] | np.ndarray) -> Self:
        """All the documents of some queries."""
        return self[pd.Series(self.qid).isin(queries).to_numpy()]

    def to_frame(self) -> pd.DataFrame:
        """The features, indexed by query id and document id."""
        index = pd.MultiIndex.from_arrays([self.qid, self.doc_id], names=["qid", "doc_id"])
        return pd.DataFrame(self.X, index=index, columns=self.feature_names)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Three splits with the same features and, where they are readable, the texts by query id and document id."""

    name: str
    train: Documents
    valid: Documents
    test: Documents
    query_text: Mapping[Any, str] = field(default_factory=dict, repr=False)
    doc_text: Mapping[Any, str] = field(default_factory=dict, repr=False)

    @property
    def feature_names(self) -> list[str]:
        return self.train.feature_names
