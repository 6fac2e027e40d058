"""Who gets seen? Each group's share of exposure, and the features behind it. See chapter 38."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numba import njit

from ltrnb.measures.resampling import LEVEL
from ltrnb.questions.aggregate import (
    N_REFERENCES,
    enough_coalitions,
    for_each_query,
    p_over_queries,
    sorted_lists,
    with_interval,
    with_own_background,
)
from ltrnb.questions.list_game import list_coalitions, list_shapley, tie_of
from ltrnb.questions.overall import segments
from ltrnb.rankers.binding import Context, bind


@dataclass(frozen=True, eq=False, repr=False)
class Exposure:
    """What ``exposure`` found. ``str()`` of it is a plain summary.

    Attributes
    ----------
    groups : DataFrame
        By group, its mean share of a list's ``documents``, ``relevance`` and ``exposure``; the share of exposure
        that its relevance has ``earned``; and the ``gap``, which is exposure less earned. Each has a 95% interval
        over queries, such as ``gap_low`` to ``gap_high``. ``p`` tests the gap, with Holm's correction, and the
        ``verdict`` is "less", "more" or "undecided". Relevance is NaN without labels.
    features : DataFrame
        Features by groups: each feature's signed part of a group's exposure. A column adds up to the group's
        share of exposure less its share of the documents. A list-wise ranker that breaks ties by a row's place
        leaves a remainder.
    queries : int
        How many queries all this is about.
    """

    groups: pd.DataFrame
    features: pd.DataFrame
    queries: int

    def __repr__(self) -> str:
        has_labels = self.groups["relevance"].notna().any()
        basis = "its relevance earns" if has_labels else "its share of the documents"
        short = self.groups[self.groups["verdict"] == "less"]
        if short.empty:
            text = f"No group clearly gets less exposure than {basis}, in {self.queries:,} queries."
        else:
            group = (short["exposure"] / short["earned"]).idxmin()
            text = (
                f"The group “{group}” gets less exposure than {basis}: {short.loc[group, 'exposure']:.1%} "
                f"against {short.loc[group, 'earned']:.1%}."
            )
            if (parts := self.features[group]).min() < 0:
                text += f" The feature that lowers it most is {parts.idxmin()}, by {-100 * parts.min():.1f} points."
            if len(short) > 1:
                text += f" Also short: {', '.join(f'“{other}”' for other in short.index.drop(group))}."
        return (
            text
            if has_labels
            else f"{text} No document is labelled relevant, so relevance is not allowed for."
        )


def exposure(
    ranker: Any,
    documents: Any,
    by: Any,
    *,
    background: Any = None,
    qid: Any = None,
    n_queries: int | None = 1000,
    seed: int = 0,
) -> Exposure:
    r"""Does a group get less attention than its relevance earns, and which features do that?

    The document at rank :math:`r` has exposure :math:`1 / \log_2(1 + r)`, and tied documents share theirs. A
    feature's part is its Shapley value in the game of ``explain_order``, with a group's share of exposure as the
    worth. The share that a document has earned is

    .. math:: \text{even} + \beta \, (\text{ideal} - \text{even})

    where *ideal* is its share when the list is ordered by the labels. The ranker's skill :math:`\beta \ge 0` is
    fitted by least squares to all documents, whatever their group. See :doc:`/notebooks/38_exposure`.

    Parameters
    ----------
    ranker
        A Ranker, a library's model, or a function from rows to scores.
    documents
        The documents of many queries. Those without a label, among others that have one, add nothing to a gap.
    by : str or (documents,) array
        The name of any column, or a value for each document, that divides them into groups, as in ``importance``.
    background : optional
        Typical documents; by default, the documents themselves.
    qid : (documents,) array, optional
        Each document's query, if the documents do not say.
    n_queries : int or None
        The most queries to draw; None takes them all.
    seed : int
        It fixes that draw, the coalitions and the intervals.

    Returns
    -------
    Exposure

    Examples
    --------
    >>> import ltrnb
    >>> docs = ltrnb.load_dataset("planted").test
    >>> def ranker(X):
    ...     return X[:, 0] - X[:, 6]
    >>> seen = ltrnb.exposure(ranker, docs, by=docs.X[:, 6] > 0.5)
    >>> seen.groups.loc[True, "verdict"], seen.features[True].idxmin()
    ('less', 'irrelevant 1')
    """
    if by is None:
        raise ValueError("Say what divides the documents into groups, with by=.")
    if n_queries is not None and n_queries < 1:
        raise ValueError(f"n_queries is at least 1, or None for all, not {n_queries}.")
    context = bind(ranker, documents, background, qid=qid, lists=True, listwise=True)
    if background is None:
        context = with_own_background(context, seed)
    group = segments(documents, context.docs, by)
    rng = np.random.default_rng(seed)
    lists = sorted_lists(context)
    lists = [np.sort(lists[number]) for number in np.sort(rng.permutation(len(lists))[:n_queries])]
    rows = np.concatenate(lists)
    lengths = [len(own) for own in lists]
    query = np.repeat(np.arange(len(lists)), lengths)
    group = group[rows].remove_unused_categories()
    if len(group.categories) < 2:
        raise ValueError(f"All the documents are in one group, {group[0]!r}, so there is nothing to compare.")

    seen = np.concatenate([_shares(context.scores[own]) for own in lists])
    shares = _by_document(query, context.docs.y[rows], seen)
    names = pd.Index(group.categories.tolist(), name="group")
    sums = shares.groupby([query, group.codes]).sum(min_count=1).unstack(fill_value=0.0)
    by_query = {name: sums[name] for name in shares}
    by_query["relevance"] = sums["relevance"].fillna(0).where(sums["relevance"].sum(axis=1) > 0, axis=0)

    members = np.split(np.eye(len(names))[group.codes], np.cumsum(lengths))
    tasks = [(own, member, int(rng.integers(2**31))) for own, member in zip(lists, members)]
    parts = list(for_each_query(context, lambda task: _parts(context, *task), tasks, "Exposure"))
    features = pd.DataFrame(np.mean(parts, axis=0).T, pd.Index(context.feature_names, name="feature"), names)
    return Exposure(_summary(by_query, seed).set_axis(names), features, len(lists))


def _parts(context: Context, rows: np.ndarray, members: np.ndarray, seed: int) -> np.ndarray:
    """(groups, features) parts of one list's exposure. They are rough, and each list has its own seed."""
    X = context.docs.X[rows]
    if (members == members[0]).all():  # one group has it all, whatever the order
        return np.zeros((members.shape[1], X.shape[1]))
    references = context.background.sample(N_REFERENCES, seed)
    coalitions = list_coalitions(X, references, enough_coalitions(X.shape[1]), seed)
    tie = tie_of(context.scores[rows])
    return list_shapley(context.ranker, X, references, coalitions, lambda s: _mean_shares(s, tie) @ members)


def _by_document(query: np.ndarray, labels: np.ndarray, seen: np.ndarray) -> pd.DataFrame:
    """Each document's share of its list's documents, relevance and exposure, and what it has earned."""
    grade = pd.Series(np.maximum(labels, 0))
    shares = pd.DataFrame({"documents": 1 / np.bincount(query)[query]})
    shares["relevance"] = grade / grade.groupby(query).transform("sum")
    shares["exposure"] = seen

    judged = pd.DataFrame(
        {"query": query, "grade": grade if (grade > 0).any() else 0.0, "seen": seen}
    ).dropna()
    judged["ideal"] = judged.groupby("query")["grade"].transform(lambda own: _shares(own.to_numpy()))
    above_even = judged - judged.groupby("query")[["seen", "ideal"]].transform("mean")
    ideal, real = above_even["ideal"].round(12), above_even["seen"]
    skill = max(ideal @ real / (ideal @ ideal), 0) if ideal.any() else 0
    gap = (real - skill * ideal).reindex(shares.index, fill_value=0.0)
    return shares.assign(earned=seen - gap, gap=gap)


def _summary(by_query: dict[str, pd.DataFrame], seed: int) -> pd.DataFrame:
    table = pd.concat([with_interval(name, values, seed) for name, values in by_query.items()], axis=1)
    table["p"] = p_over_queries(by_query["gap"], seed)
    direction = np.where(table["gap"] < 0, "less", "more")
    table["verdict"] = np.where(table["p"] < LEVEL, direction, "undecided")
    return table


def _shares(scores: np.ndarray) -> np.ndarray:
    """Each document's share of one list's exposure."""
    return _mean_shares(scores[None, :, None].copy(), tie_of(scores))[0]


@njit(cache=True, nogil=True)
def _mean_shares(scores: np.ndarray, tie: float) -> np.ndarray:
    """(coalitions, documents) shares of exposure, as means over (coalitions, documents, references) scores."""
    n_coalitions, n, n_references = scores.shape
    by_rank = 1 / np.log2(np.arange(n) + 2)
    shares = np.zeros((n_coalitions, n))
    for c in range(n_coalitions):
        for r in range(n_references):
            own = scores[c, :, r]
            order = np.argsort(-own)
            first = 0  # of the documents that tie
            for end in range(1, n + 1):
                if end == n or own[order[first]] - own[order[end]] > tie:
                    each = by_rank[first:end].mean()
                    for place in range(first, end):
                        shares[c, order[place]] += each
                    first = end
    return shares / (n_references * by_rank.sum())
