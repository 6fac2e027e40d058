"""What orders the lists of a whole file, or of each of its segments?"""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ltrnb.documents import Documents
from ltrnb.questions.aggregate import contributions, for_each_query, mean_over_queries, sorted_lists
from ltrnb.rankers.binding import bind

MAX_SEGMENTS = 30
MAX_NUMBERS = 10  # a column of numbers with more different values is cut into quarters


def importance(
    ranker: Any,
    documents: Any,
    by: Any = None,
    *,
    qid: Any = None,
    n_queries: int | None = 1000,
    seed: int = 0,
) -> pd.DataFrame:
    """How far each feature moves documents within their own lists, in units of score.

    A document's Shapley values are taken against its own list, as in ``explain_within_list``, so a feature that
    has one value in each list gets 0. Their sizes are averaged in each query, and then over the queries. A list
    of one document has no order, and does not count.

    Parameters
    ----------
    ranker
        A Ranker, a library's model, or a function from rows to scores.
    documents
        The documents of many queries.
    by : str or (documents,) array, optional
        The name of any column, or a value for each document, that divides the documents into segments. Numbers
        with over 10 different values are cut at their quartiles. Beyond the 30 largest, segments are pooled.
    qid : (documents,) array, optional
        Query ids for an array or a data frame.
    n_queries : int or None
        The most queries to draw for each segment; None takes them all.
    seed : int
        It fixes that draw and the intervals.

    Returns
    -------
    DataFrame
        Indexed by feature, or by segment and feature, most important first. It holds the ``importance``, the
        ``low`` and ``high`` end of its 95% interval over queries, its ``share`` of the segment's total, and the
        number of ``queries``.

    Examples
    --------
    >>> import ltrnb
    >>> data = ltrnb.load_dataset("planted")
    >>> ranker = ltrnb.train(data, num_iterations=10)
    >>> found = ltrnb.importance(ranker, data.test)
    >>> found.index[0], list(found.columns)
    ('threshold', ['importance', 'low', 'high', 'share', 'queries'])
    """
    if n_queries is not None and n_queries < 1:
        raise ValueError(f"n_queries is at least 1, or None for all, not {n_queries}.")
    context = bind(ranker, documents, qid=qid, lists=True, listwise=True)
    scored = context.scored
    segment = segments(documents, context.docs, by)
    lists = [rows for rows in sorted_lists(context) if len(rows) > 1]
    if not lists:
        raise ValueError(
            "No query has two documents, so there is no order to explain. Check the query column."
        )

    def mean_sizes(task: tuple[np.ndarray, list[int]]) -> dict[int, np.ndarray]:
        rows, wanted = task
        values = np.abs(contributions(context, scored[rows], scored.X[rows], seed))
        return {code: values[segment.codes[rows] == code].mean(axis=0) for code in wanted}

    sizes: list[list[np.ndarray]] = [[] for _ in segment.categories]
    drawn = _draw(lists, segment.codes, n_queries or len(lists), seed)
    for by_segment in for_each_query(context, mean_sizes, drawn, "Importance"):
        for code, own in by_segment.items():
            sizes[code].append(own)

    tables = {
        name: _summary(pd.DataFrame(own, columns=context.feature_names), seed)
        for name, own in zip(segment.categories, sizes)
        if own
    }
    return tables["all"] if by is None else pd.concat(tables, names=["segment"])


def segments(documents: Any, bound: Documents, by: Any) -> pd.Categorical:
    """Each document's segment, from the documents as they were given and as `bind` read them."""
    if (
        isinstance(by, pd.Series)
        and isinstance(documents, pd.DataFrame)
        and not by.index.equals(documents.index)
    ):
        raise ValueError("by has another index than the documents. Align the two, or give a column's name.")
    docs = documents if isinstance(documents, Documents) else bound
    if by is None:
        return pd.Categorical.from_codes(np.zeros(len(docs), int), pd.Index(["all"]))
    if not isinstance(by, str) and np.shape(by) != (len(docs),):
        raise ValueError(f"by is a column's name, or one value for each of the {len(docs):,} documents.")
    column = docs.column(by) if isinstance(by, str) else pd.Series(by).reset_index(drop=True)
    is_ordered = pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column)
    if is_ordered and column.nunique() > MAX_NUMBERS:
        column = _quarters(column)
    values = pd.Categorical(column).remove_unused_categories()
    largest = values.value_counts().nlargest(MAX_SEGMENTS).index
    names = [name for name in values.categories if name in largest]
    codes = pd.Index(names, dtype=object).get_indexer(values.categories.astype(object))
    codes = np.append(np.where(codes < 0, len(names), codes), len(names) + 1)[values.codes]
    return pd.Categorical.from_codes(codes, pd.Index([*names, "(all others)", "(missing)"], dtype=object))


def _quarters(column: pd.Series) -> pd.Series:
    """Each value's quarter, named by its lowest and highest value. Equal values stay together."""
    quartiles = column.quantile([0.25, 0.5, 0.75], interpolation="lower")
    quarter = pd.concat([column > edge for edge in quartiles], axis=1).sum(axis=1).where(column.notna())
    ends = column.groupby(quarter).agg(["min", "max"])
    style = ".10g" if pd.api.types.is_numeric_dtype(column) else ""
    names = [f"{low:{style}} to {high:{style}}" for low, high in zip(ends["min"], ends["max"])]
    return pd.Series(pd.Categorical(quarter, ends.index).rename_categories(names))


def _draw(lists: list[np.ndarray], codes: np.ndarray, most: int, seed: int) -> list[tuple[np.ndarray, list]]:
    """Lists in a random order, each with those of its segments that do not yet have enough."""
    taken: Counter[int] = Counter()
    drawn = []
    for number in np.random.default_rng(seed).permutation(len(lists)):
        wanted = [code for code in set(codes[lists[number]].tolist()) if taken[code] < most]
        if wanted:
            taken.update(wanted)
            drawn.append((lists[number], wanted))
    return drawn


def _summary(by_query: pd.DataFrame, seed: int) -> pd.DataFrame:
    table = mean_over_queries(by_query, seed).rename(columns={"mean": "importance"})
    table["share"] = table["importance"] / table["importance"].sum()
    table["queries"] = len(by_query)
    return table.rename_axis("feature").sort_values("importance", ascending=False, kind="stable")
