"""A test collection, and retrieval from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from ltrnb.text.index import Index, distinct_words


@dataclass(frozen=True, repr=False, eq=False)
class Collection:
    """Documents, queries and relevance judgements. All ids are text.

    Attributes
    ----------
    name : str
        What messages and headings call it.
    documents : dict
        The texts by id.
    queries : dict
        The queries' texts by id.
    qrels : dict
        Grades by query id, then document id. Above 0 is relevant, and higher is better.
    fields : dict
        For each named part of a document, such as its title, a text per document.
    leave_out_own : bool
        A query may itself be the document with its id. BM25 then leaves that out, unless it is judged relevant.
    """

    name: str
    documents: Mapping[str, str]
    queries: Mapping[str, str]
    qrels: Mapping[str, Mapping[str, float]]
    fields: Mapping[str, Sequence[str]] = field(default_factory=dict)
    leave_out_own: bool = False

    def __repr__(self) -> str:
        return f"Collection({self.name!r}, {len(self.documents):,} documents, {len(self.queries):,} queries)"

    @cached_property
    def doc_ids(self) -> pd.Index:
        """The id of the document in each row of ``index``."""
        return pd.Index(list(self.documents), dtype=object)

    @cached_property
    def index(self) -> Index:
        """The index of the whole documents, built on first use."""
        return Index(self.documents.values())

    @cached_property
    def field_indexes(self) -> dict[str, Index]:
        """An index of each field, built on first use."""
        return {name: Index(texts) for name, texts in self.fields.items()}

    def terms(self, qid: str) -> list[str]:
        """The distinct words of a query."""
        if qid not in self.queries:
            raise ValueError(f"{self.name} has no query {qid!r}; its first is {next(iter(self.queries))!r}")
        return distinct_words(self.queries[qid])

    def retrieve(self, qid: str, depth: int) -> np.ndarray:
        """Search the documents with BM25.

        Parameters
        ----------
        qid : str
            The query's id.
        depth : int
            The most documents.

        Returns
        -------
        array of int
            The places in ``documents`` of the best that hold a query word, best first. Ties keep their order.
        """
        scores = self.index.bm25(self.index.ids(self.terms(qid)))
        if self.leave_out_own and qid in self.documents and not self.grades(qid, [qid])[0]:
            scores[self.doc_ids.get_loc(qid)] = 0
        matches = np.flatnonzero(scores > 0)
        if len(matches) > depth > 0:  # only the best need sorting
            matches = matches[scores[matches] >= np.partition(scores[matches], -depth)[-depth]]
        return matches[np.argsort(-scores[matches], kind="stable")[:depth]]

    def grades(self, qid: str, doc_ids: Sequence[str] | np.ndarray) -> np.ndarray:
        """The grades of some documents for a query. Unjudged counts as not relevant: 0."""
        judged = self.qrels.get(qid, {})
        return np.array([max(judged.get(doc_id, 0), 0) for doc_id in doc_ids], dtype=float)
