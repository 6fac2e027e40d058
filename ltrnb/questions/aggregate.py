"""What the questions about many lists share: cheap Shapley values, and means over queries."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ltrnb.explainers.progress import Progress
from ltrnb.explainers.shapley import shapley
from ltrnb.inputs import Scored
from ltrnb.measures.resampling import flip_signs, holm, intervals
from ltrnb.questions.exchange import lead_parts
from ltrnb.rankers.binding import Context
from ltrnb.rankers.trees.threads import Result, Task, in_threads

# An estimate for one of thousands of documents may be rough, since the errors average out.
N_REFERENCES = 10
BACKGROUND_ROWS = 10_000
N_BLOCKS = 1000  # more queries than this are resampled in blocks, which is as valid and bounds the time


def enough_coalitions(n_features: int) -> int:
    return max(128, 6 * n_features)


def contributions(context: Context, scored: Scored, references: np.ndarray, seed: int) -> np.ndarray:
    """(documents, features) Shapley values against these references: exact if the ranker allows, else rough.

    A list-wise ranker has no scores for rows out of their list, so there each document's own list is its reference.
    """
    n_samples = enough_coalitions(references.shape[1])
    if context.ranker.listwise:
        return lead_parts(context.ranker, scored, N_REFERENCES, n_samples, seed)[:, :-1]
    context = replace(context, background=replace(context.background, X=references))
    explain = shapley(context, n_samples, seed, n_references=N_REFERENCES)
    return np.concatenate([explain(batch).values for _, batch in context.batches(scored, n_samples)])


def for_each_query(
    context: Context, work: Callable[[Task], Result], tasks: Sequence[Task], title: str
) -> Iterator[Result]:
    """Each task's result, with a progress bar. Trees share the tasks between the cores; a user's function may not."""
    results = in_threads(work, tasks) if context.ranker.probes.exact else map(work, tasks)
    with Progress(context.ranker, len(tasks), title, "query") as progress:
        for result in results:
            yield result
            progress.update()


def sorted_lists(context: Context) -> list[np.ndarray]:
    """The rows of each list, by query id and then by score, so that no draw depends on the order of the file."""
    query = pd.factorize(context.docs.qid, sort=True)[0]
    document = pd.factorize(context.docs.doc_id, sort=True)[0]
    order = np.lexsort((document, context.scores, query))
    return np.split(order, np.cumsum(np.bincount(query))[:-1])


def with_own_background(context: Context, seed: int) -> Context:
    """The context with a sample of its own documents as the background, whatever order they came in."""
    rows = np.random.default_rng(seed).permutation(np.concatenate(sorted_lists(context)))[:BACKGROUND_ROWS]
    background = replace(context.background, X=context.docs.X[rows])
    return replace(context, background=background, background_qid=context.docs.qid[rows])


def blocks_of(by_query: pd.DataFrame) -> np.ndarray:
    return np.arange(len(by_query)) % N_BLOCKS


def mean_over_queries(by_query: pd.DataFrame, seed: int) -> pd.DataFrame:
    """For each column its ``mean``, and the ``low`` and ``high`` end of its 95% interval."""
    table = intervals(by_query, blocks_of(by_query), seed)
    table.insert(0, "mean", by_query.mean())
    return table


def with_interval(name: str, by_query: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """`mean_over_queries`, for a table of several figures: ``name``, ``name_low`` and ``name_high``."""
    return mean_over_queries(by_query, seed).set_axis([name, f"{name}_low", f"{name}_high"], axis=1)


def p_over_queries(differences: pd.DataFrame, seed: int = 0) -> pd.Series:
    """For each column, a paired test's p-value after Holm's correction; NaN where no query differs."""
    differences = differences.round(12)
    sums = differences.loc[:, differences.any()].groupby(blocks_of(differences)).sum()
    return pd.Series(holm(flip_signs(sums.to_numpy(), seed)), sums.columns).reindex(differences.columns)
