"""The one way in. `bind` lines up a model, documents and a background, and all below it take only its result."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ltrnb.documents import Documents
from ltrnb.inputs import Background, Scored, align, categories, checks, leaks, searches
from ltrnb.inputs.columns import are_names, columns_as, take
from ltrnb.inputs.convert import as_lists, has_names
from ltrnb.inputs.tables import is_frame
from ltrnb.rankers.formats import as_ranker
from ltrnb.rankers.gaps import settled
from ltrnb.rankers.listwise import check_rows_alone
from ltrnb.rankers.probes import BATCH_ENTRIES
from ltrnb.rankers.ranker import Ranker

MAX_FEATURES = 5_000
MAX_LIST = 10_000  # LightGBM cannot train on longer lists either


@dataclass(frozen=True, eq=False)
class Context:
    """A ranker, documents and a background, with their columns in one order and one code for each category.

    Attributes
    ----------
    ranker : Ranker
        It takes arrays with these columns.
    docs : Documents
        All the documents.
    background : Background
        The typical rows.
    background_qid : array
        The query of each of those rows, or None where it is not known.
    rows
        The rows of ``docs`` that the question is about; None for all.
    model_order : tuple of int
        The columns in the model's own order, if that is another than the documents'.
    long_run : bool
        Whether so many documents will share one set-up that a longer one pays.
    """

    ranker: Ranker
    docs: Documents
    background: Background
    background_qid: np.ndarray
    rows: Any = None
    model_order: tuple[int, ...] = ()
    long_run: bool = False

    @property
    def feature_names(self) -> list[str]:
        return self.docs.feature_names

    @cached_property
    def scores(self) -> np.ndarray:
        """The score of each of ``docs``."""
        if self.ranker.listwise and pd.isna(self.docs.qid).all():
            raise ValueError("A list-wise ranker scores one list at a time: pass qid= with the documents.")
        return self.ranker.scores_of(self.docs)

    @cached_property
    def scored(self) -> Scored:
        """The documents in ``rows``, with their scores and those of their whole lists."""
        scored = Scored.of(self.docs, self.scores)
        return scored if self.rows is None else scored[self.rows]

    def score(self, documents: Any, qid: Any = None, rows: Any = None) -> Scored:
        """Further documents, read into the same columns and scored."""
        docs = align.in_model_order(self.ranker.schema, self.ranker.read(documents, qid))
        if self.ranker.schema.names:
            docs = take(docs, range(len(self.feature_names)), self.feature_names)
        docs = columns_as(self.feature_names, docs, "the documents")
        return _checked(replace(self, docs=docs, rows=rows)).scored

    def batches(self, scored: Scored, entries: int = 0) -> Iterator[tuple[slice, Scored]]:
        """Slices and their documents, few enough to bound the memory if each takes this many working entries."""
        size = max(1, BATCH_ENTRIES // max(entries, len(self.feature_names)))
        for first in range(0, len(scored), size):
            at = slice(first, first + size)
            yield at, scored if size >= len(scored) else scored[at]


def bind(
    model: Any,
    documents: Any,
    background: Any = None,
    *,
    qid: Any = None,
    rows: Any = None,
    lists: bool = False,
    query: Any = None,
    listwise: bool = False,
    holder: str = "the documents",
) -> Context:
    """Read, align and check documents and a background for a model, once. They are scored on first use.

    Parameters
    ----------
    model
        Whatever :func:`ltrnb.rankers.as_ranker` takes.
    documents
        Documents, a data frame or an array. Their order of columns is kept. None stands for documents that come
        later, through ``Context.score``, and keeps the background's order.
    background : optional
        Typical documents; by default, the documents themselves.
    qid : optional
        Each document's query, in place of its own.
    rows : optional
        The rows that the question is about. The others still count in their lists.
    lists : bool
        The question is about whole lists. They need query ids, and a frame keeps its labels and texts.
    query : optional
        Keep only this query's list, by its id or text.
    listwise : bool
        Whether the caller can work with a ranker that sees the whole list.
    holder : str
        What an error calls the documents.
    """
    ranker = as_ranker(model)
    if ranker.listwise and not listwise:
        raise ValueError(
            "This call scores rows one by one, so it cannot take a list-wise ranker. These can: explain, "
            "explain_pair, explain_order, what_would_it_take, importance, exposure and compare_rankers."
        )
    given = documents, background
    lists = lists or query is not None
    is_function = ranker.schema.n_features is None  # it knows no column and no category by name
    if lists:
        is_background = background is documents
        documents, qid = as_lists(documents, ranker.schema, qid), None
        background = documents if is_background else background
    if query is not None:
        documents = documents.list_of(query)
    ranker = settled(ranker, [documents, background])

    if documents is None:
        docs = typical = replace(ranker.read(background, holder="the background"), served=None)
        documents, holder = background, "the background"
    elif background is None or background is documents:
        docs = typical = ranker.read(documents, qid, holder=holder)
        background = documents
    else:
        docs = ranker.read(documents, qid, holder=holder)
        typical = ranker.read(background, holder="the background")
    for source, read in zip(given, (docs, typical)):
        if is_function and is_frame(source):
            leaks.check_no_column_shifts(source, read)
    docs, typical = _in_one_order(ranker, docs, typical, has_names(background), holder)
    model_order = _model_order(ranker, docs.feature_names)

    levels = categories.merged(docs.levels, typical.levels)
    ranker = ranker.aligned(docs.feature_names, levels)
    if has_names(documents):
        columns = align.model_columns(ranker.schema, docs.feature_names)
        docs = categories.for_model(docs, ranker.schema, columns, holder)
    else:  # an array holds codes already
        docs = replace(docs, levels=levels)
    recoded = categories.recoded(typical, levels)
    if is_function and recoded is not typical:
        categories.check_codes_are_fixed(recoded, ranker, "the background")
    typical_rows = Background(recoded.X, ranker.categorical)
    if ranker.users_code and not ranker.listwise and ranker.trees is None:
        check_rows_alone(ranker, docs.X, typical_rows.X)
    context = _checked(Context(ranker, docs, typical_rows, typical.qid, rows, model_order))
    if lists:
        checks.check_list_lengths(docs, MAX_LIST)
    return context


def _in_one_order(
    ranker: Ranker, docs: Documents, typical: Documents, typical_has_names: bool, holder: str
) -> tuple[Documents, Documents]:
    """Both with their columns in the documents' order. If those have no names, they get the background's."""
    names = docs.feature_names
    if len(names) > MAX_FEATURES:
        raise ValueError(f"There are {len(names):,} features, and the limit is {MAX_FEATURES:,}.")
    if typical is docs:
        docs = columns_as(names, docs, holder)
        return docs, docs

    columns = align.model_columns(ranker.schema, names)
    in_model_order = (np.diff(columns) > 0).all()
    if not in_model_order and not typical_has_names:
        raise ValueError(
            "The documents' columns are in another order than the model's, and the background has no names, "
            "so it could be in either. Give it as a data frame or as Documents."
        )
    same_width = len(typical.feature_names) == len(names)
    if in_model_order and same_width and not are_names(names) and are_names(typical.feature_names):
        names = typical.feature_names
        docs = take(docs, range(len(names)), names)
    if ranker.schema.names and len(columns) == len(names):
        typical = take(align.in_model_order(ranker.schema, typical), np.argsort(columns), names)
    return columns_as(names, docs, holder), columns_as(names, typical, "the background")


def _model_order(ranker: Ranker, names: list[str]) -> tuple[int, ...]:
    columns = align.model_columns(ranker.schema, names).tolist()
    return () if columns == sorted(columns) or len(columns) < len(names) else tuple(columns)


def _checked(context: Context) -> Context:
    """Refuse lists that pool several searches, and a model that does not give the scores that were logged."""
    logged = context.docs
    searches.check_one_search_each(logged)
    if logged.served is None:
        return context
    context = replace(context, docs=replace(logged, served=None))
    checks.check_served(logged, logged.served, context.scores, context.ranker.serve)
    return context
