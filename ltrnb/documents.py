"""Query-document feature vectors, and a dataset's three splits of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd


def numbered(n_features: int, first: int = 1) -> list[str]:
    """Names for features that have only a number."""
    return list(_numbered(n_features, first))


@lru_cache(maxsize=16)  # a service asks at every request
def _numbered(n_features: int, first: int) -> tuple[str, ...]:
    return tuple(f"feature {first + j}" for j in range(n_features))


def group_rows(qid: np.ndarray) -> list[np.ndarray]:
    """The row numbers of each query, in order of first appearance. A query's rows need not be adjacent."""
    codes, _ = pd.factorize(qid, use_na_sentinel=False)
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes)))[:-1]


def suggestion(given: Any, known: Sequence[Any] | np.ndarray) -> str:
    """The end of an error message: the known names that are nearest to a wrong one, or else the first few."""
    by_spelling = {str(name).casefold(): str(name) for name in known}
    spelling = str(given).strip().casefold()
    close = get_close_matches(spelling, by_spelling)
    close = close or [name for name in by_spelling if spelling in name][:3]
    if close:
        return f"Did you mean {' or '.join(repr(by_spelling[name]) for name in close)}?"
    return f"There are {', '.join(repr(str(name)) for name in known[:5])}{' and more' * (len(known) > 5)}."


def value_text(value: float, levels: Sequence[Any] | None = None, digits: int = 4) -> str:
    """A feature's value for a reader: the category's name, a number, or "missing".

    Parameters
    ----------
    value
        A value as ``Documents.X`` holds it.
    levels
        The feature's categories, if it has any.
    digits
        The significant digits of a number.

    Returns
    -------
    str
        Such as "Birch", "0.5213" or "missing".
    """
    if np.isnan(value):
        return "missing"
    if levels is not None:
        return str(levels[int(value)]) if 0 <= value < len(levels) else "another category"
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"


def percent(share: float) -> str:
    """A share above 0, which is never rounded to 0%."""
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def as_categories(codes: np.ndarray, levels: Sequence[Any]) -> pd.Categorical:
    """A column of codes as pandas holds categories. A code without a category is missing."""
    known = (codes >= 0) & (codes < len(levels))
    return pd.Categorical.from_codes(np.where(known, codes, -1).astype(int), pd.Index(levels))


class NotFound(ValueError):
    """No row has this id or text."""


def _matching(
    given: Any, ids: np.ndarray, texts: pd.Series | None, kind: str, within: str = ""
) -> np.ndarray:
    """The rows with this id, or else with this text in any letter case. There is at least one."""
    spelling = str(given).strip()
    found = ids == given
    if not found.any() and ids.dtype.kind not in "iuf":
        found = ids == spelling
    elif not found.any() and re.fullmatch(r"0|-?[1-9][0-9]*", spelling):  # 040 is another id than 40
        found = ids == int(spelling)
    if not found.any() and texts is not None:
        found = (texts.astype("string").str.lower() == spelling.lower()).to_numpy(bool, na_value=False)
    if not found.any():
        known = [*([] if texts is None else texts.dropna().unique()), *pd.unique(ids)]
        raise NotFound(f"There is no {kind} {spelling!r}{within}. {suggestion(spelling, known)}")
    return np.flatnonzero(found)


@dataclass(frozen=True)
class Reading:
    """How a file was read: which column has which role, and which were left out. Print it to see both.

    Attributes
    ----------
    roles : dict
        The column that plays each of "query", "label", "doc", "score", "position", "query text" and "title".
    left_out : dict
        For each column that is not trained on, the reason.
    grades : dict
        The label that each written grade stands for.
    unseen : dict
        Once a model has read the documents: for each feature, the share of rows with a category that is new to it.
    doubtful : tuple of str
        The left-out columns of numbers that a model without names might read.
    feature_ids : tuple of int
        For LETOR text, the id of each feature; else empty.
    last_id : int
        The highest feature id that LETOR text shows.
    first_id_known : bool
        False if LETOR text shows no feature 0, and nobody said whether there is one.
    absent : float or None
        What an entry that a sparse file leaves out stands for, 0 or NaN; None if nobody said.
    ordered : bool
        Whether the user listed the features, and so gave their order.
    ids_given : bool
        False if the queries were only counted, as a ``.query`` file has them.
    respelt : tuple of str
        The features of a text file whose spelling was lost: spaces around a category, or the zeros of 007 and 7.0.
    own_codes : tuple of str
        The categorical features whose codes depend on which categories the file happens to hold.
    sparse_log : tuple of str
        The features of a Solr log in which some rows leave some out.
    top_position : int
        The position that the log gives to the top of a list, 0 or 1.
    empty_ids : int
        How many rows lack their document id.
    pooled : bool
        Whether some list seems to hold several searches, which calls that need lists refuse.
    """

    roles: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    doubtful: tuple[str, ...] = ()
    feature_ids: tuple[int, ...] = ()
    last_id: int = 0
    first_id_known: bool = True
    absent: float | None = None
    ordered: bool = False
    ids_given: bool = True
    respelt: tuple[str, ...] = ()
    own_codes: tuple[str, ...] = ()
    sparse_log: tuple[str, ...] = ()
    top_position: int = 1
    empty_ids: int = 0
    pooled: bool = False
    grades: Mapping[str, float] = field(default_factory=dict)
    unseen: Mapping[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        roles = ", ".join(f"{role} = {name!r}" for role, name in self.roles.items())
        left_out = ", ".join(f"{name!r} ({reason})" for name, reason in self.left_out.items())
        grades = ", ".join(f"{grade} = {label:g}" for grade, label in self.grades.items())
        unseen = ", ".join(f"{name!r} ({percent(share)} of rows)" for name, share in self.unseen.items())
        parts = {"Columns": roles, "Grades": grades, "Left out": left_out, "New to the model": unseen}
        return "\n".join(f"{heading}: {text}." for heading, text in parts.items() if text)


@dataclass(frozen=True, repr=False, eq=False)
class Documents:
    """One split of a ranking dataset: a row per query-document pair, in the order of the file.

    Attributes
    ----------
    X : (documents, features) array of float64
        The features, with NaN for a missing value. A category is held as its code: see ``levels``.
    y : (documents,) array
        Relevance labels, NaN where there is none.
    qid : (documents,) array
        Query ids, integers or text.
    feature_names : list of str
        A name for each column of ``X``.
    doc_id : (documents,) array
        Ids from the file, else row numbers.
    absent : (documents, features) array of bool, or None
        The entries that a sparse file left out. They are 0 in ``X``, unless it was read with
        ``absent="missing"``.
    levels : dict
        For each categorical feature by name, the category of each code.
    extra : DataFrame or None
        The table's other columns, row for row.
    served : (documents,) array or None
        The logged scores, which a model's own scores must equal.
    reading : Reading
        The columns' roles, and those that were left out.

    Examples
    --------
    >>> import pandas as pd
    >>> import ltrnb
    >>> log = pd.DataFrame({"qid": 7, "query": "oak desk", "sku": ["A1", "B2"], "brand": "Birch"})
    >>> docs = ltrnb.read_ranking(log)
    >>> row = docs.find("B2", query="oak desk")
    >>> row, docs.describe("brand", docs.X[row, 0])
    (1, 'brand = Birch')
    """

    X: np.ndarray
    y: np.ndarray
    qid: np.ndarray
    feature_names: list[str]
    doc_id: np.ndarray
    absent: np.ndarray | None = None
    levels: Mapping[str, list[Any]] = field(default_factory=dict)
    extra: pd.DataFrame | None = None
    served: np.ndarray | None = None
    reading: Reading = field(default_factory=Reading)

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        return f"Documents({len(self):,} rows, {len(self.queries):,} queries, {self.X.shape[1]} features)"

    def __getitem__(self, rows: Any) -> Self:
        """The documents at ``rows``: a number, a slice, row numbers or a boolean mask."""
        rows = rows if isinstance(rows, slice) else np.atleast_1d(rows)
        arrays = {name: getattr(self, name) for name in ("X", "y", "qid", "doc_id", "absent", "served")}
        kept = {name: array[rows] for name, array in arrays.items() if array is not None}
        extra = None if self.extra is None else self.extra.iloc[rows].reset_index(drop=True)
        return replace(self, extra=extra, **kept)

    @property
    def queries(self) -> np.ndarray:
        """The distinct query ids, in order of first appearance."""
        return pd.unique(self.qid)

    @property
    def positions(self) -> np.ndarray | None:
        """Where each document was shown, with 1 for the top and NaN for nowhere; None if the log does not say."""
        name = self.reading.roles.get("position")
        if name is None or (name not in self.feature_names and self.extra is None):
            return None
        logged = pd.to_numeric(self.column(name).astype(object), errors="coerce").to_numpy(float)
        top = self.reading.top_position
        return np.where(logged >= top, logged + 1 - top, np.nan)

    def groups(self) -> list[np.ndarray]:
        """Which rows belong to which query.

        Returns
        -------
        list of arrays
            The row numbers of each of ``queries``.
        """
        return group_rows(self.qid)

    def select(self, queries: Sequence[Any] | np.ndarray) -> Self:
        """All the documents of some queries, given by id.

        Parameters
        ----------
        queries
            The queries' ids.

        Returns
        -------
        Documents
            Their rows, in the order that they have here.
        """
        return self[pd.Series(self.qid).isin(queries).to_numpy()]

    def list_of(self, query: Any) -> Self:
        """The documents of one query, given by its id or its text. A near miss suggests the right one.

        Parameters
        ----------
        query
            The id, or the text in any letter case.

        Returns
        -------
        Documents
            Its rows, in the order that they have here.
        """
        rows = _matching(query, self.qid, self._texts("query text"), "query")
        ids = pd.unique(self.qid[rows]).tolist()
        if len(ids) > 1:
            raise ValueError(f"{len(ids):,} queries have the text {query!r}. Give an id, such as {ids[:5]}.")
        return self[rows]

    def find(self, doc: Any, query: Any = None) -> int:
        """The row of a document, given by its id or its title. A near miss suggests the right one.

        Parameters
        ----------
        doc
            The document's id or title.
        query
            The id or text of the query in whose list to look; by default, all lists.

        Returns
        -------
        int
            The row's number, from 0.
        """
        if query is not None:
            listed = self.list_of(query)
            return int(np.flatnonzero(self.qid == listed.qid[0])[listed.find(doc)])
        rows = self.rows_of(doc)
        if len(rows) > 1:
            pairs = list(zip(self.qid[rows[:5]].tolist(), self.doc_id[rows[:5]].tolist()))
            raise ValueError(f"{doc!r} names {len(rows):,} rows, with the query and document ids {pairs}.")
        return int(rows[0])

    def rows_of(self, doc: Any) -> np.ndarray:
        """All the rows of a document, given by its id or its title. There is at least one."""
        within = f" among the candidates for query {self.query_name()!r}" if len(self.queries) == 1 else ""
        return _matching(doc, self.doc_id, self._texts("title"), "document", within)

    def query_name(self, row: int = 0) -> str:
        """The text of a row's query, or else its id.

        Parameters
        ----------
        row
            The row's number.

        Returns
        -------
        str
            Such as "oak desk" or "17".
        """
        return self._text("query text", row) or str(self.qid[row])

    def title(self, row: int) -> str:
        """The title of a row's document.

        Parameters
        ----------
        row
            The row's number.

        Returns
        -------
        str
            The title, or "" if it has none.
        """
        return self._text("title", row)

    def describe(self, feature: int | str, value: float) -> str:
        """A feature, given by name or column, with one of its values.

        Parameters
        ----------
        feature
            Its name, or its column in ``X``.
        value
            A value as ``X`` holds it.

        Returns
        -------
        str
            Such as "brand = Birch".
        """
        name = feature if isinstance(feature, str) else self.feature_names[feature]
        return f"{name} = {value_text(value, self.levels.get(name))}"

    def column(self, name: str) -> pd.Series:
        """Any column of the table by its name, whether or not it is a feature.

        Parameters
        ----------
        name
            One of ``columns``.

        Returns
        -------
        Series
            A value for each row. Categories have their names.
        """
        if name in self.feature_names:
            return pd.Series(self._feature(self.feature_names.index(name)), name=name)
        if self.extra is not None and name in self.extra:
            return self.extra[name]
        for role, values in (("query", self.qid), ("doc", self.doc_id), ("label", self.y)):
            if self.reading.roles.get(role) == name:
                return pd.Series(values, name=name)
        raise ValueError(f"There is no column {name!r}. {suggestion(name, self.columns)}")

    @property
    def columns(self) -> list[str]:
        """The names that ``column`` takes."""
        others = [] if self.extra is None else list(self.extra.columns)
        named = dict.fromkeys([*others, *self.reading.roles.values()])
        features = set(self.feature_names)
        return [*self.feature_names, *(name for name in named if name not in features)]

    def to_frame(self) -> pd.DataFrame:
        """The features as a pandas frame.

        Returns
        -------
        DataFrame
            Indexed by query id and document id. Categories have their names.
        """
        index = pd.MultiIndex.from_arrays([self.qid, self.doc_id], names=["qid", "doc_id"])
        frame = pd.DataFrame(self.X, index=index, columns=self.feature_names)
        for j, name in enumerate(self.feature_names):
            if name in self.levels:
                frame[name] = self._feature(j)
        return frame

    def _feature(self, j: int) -> Any:
        levels = self.levels.get(self.feature_names[j])
        return self.X[:, j] if levels is None else as_categories(self.X[:, j], levels)

    def _texts(self, role: str) -> pd.Series | None:
        name = self.reading.roles.get(role)
        return None if name is None else self.column(name)

    def _text(self, role: str, row: int) -> str:
        texts = self._texts(role)
        return "" if texts is None or pd.isna(texts.iloc[row]) else str(texts.iloc[row])


@dataclass(frozen=True, eq=False)
class Dataset:
    """Three splits with the same features.

    Attributes
    ----------
    name : str
        A short name, for titles.
    train : Documents
        The training split.
    valid : Documents
        The validation split.
    test : Documents
        The test split.
    query_text : dict
        Each query's text by its id, where the data have texts.
    doc_text : dict
        Each document's title by its id, where the data have titles.
    """

    name: str
    train: Documents
    valid: Documents
    test: Documents
    query_text: Mapping[Any, str] = field(default_factory=dict, repr=False)
    doc_text: Mapping[Any, str] = field(default_factory=dict, repr=False)

    @property
    def feature_names(self) -> list[str]:
        """The names of the features."""
        return self.train.feature_names
