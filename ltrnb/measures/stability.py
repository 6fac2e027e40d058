"""How far explanations agree: with themselves as the sample grows, and with each other."""

from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from ltrnb.explainers.coalitions import TooFewSamples
from ltrnb.explainers.methods import run
from ltrnb.measures.faithfulness import places, share_of
from ltrnb.measures.kendall import kendall_tau
from ltrnb.rankers.context import make_context

SIZES = (500, 1000, 2000, 3000, 4000, 5000)


def top_jaccard(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(documents,) Jaccard similarity of two explanations' top halves, without features at exactly 0."""
    first, second = (share_of(places(values), 50, top=True) & (values != 0) for values in (a, b))
    union = np.sum(first | second, axis=1)
    defined = (union > 0) & ~np.isnan(a + b).any(axis=1)
    return np.sum(first & second, axis=1) / np.where(defined, union, np.nan)


def consistency(
    ranker: Any,
    documents: Any,
    method: Any,
    *,
    background: Any,
    qid: Any = None,
    rows: Any = None,
    sizes: Sequence[int] = SIZES,
    seed: int = 0,
) -> pd.DataFrame:
    """``top_jaccard`` between explanations at successive sample sizes; higher is better.

    Every size has a seed of its own, so all that is random is drawn afresh, SHAP's reference rows included.

    Returns
    -------
    A row per document and size after the first: ``n_samples``, ``row``, ``qid``, ``value``. The value is NaN
    where an explanation is undefined, as KernelSHAP's is with too few samples.
    """
    if len(sizes) < 2:
        raise ValueError("Consistency compares at least two sample sizes.")
    context = make_context(ranker, background, like=documents)
    scored = context.score(documents, qid, rows)

    def values(size: int, own_seed: int) -> np.ndarray:
        try:
            return run(context, method, size, own_seed)(scored).values
        except TooFewSamples:
            return np.full(scored.X.shape, np.nan)

    found = pairwise(map(values, sizes, np.random.SeedSequence(seed).generate_state(len(sizes))))
    ids = {"row": np.arange(len(scored)), "qid": scored.docs.qid}
    parts = [{"n_samples": size, **ids, "value": top_jaccard(*pair)} for size, pair in zip(sizes[1:], found)]
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


def agreement(explanations: Mapping[str, Any], *, top_half: bool = False) -> pd.DataFrame:
    """Kendall's tau-b between the absolute attributions of each pair of methods.

    With ``top_half`` it is taken over the union of the two top halves, where chance is below 0.

    Returns
    -------
    A row per pair and document: ``method``, ``other``, ``row``, ``value``.
    """
    sizes = {
        name: np.abs(np.atleast_2d(getattr(e, "values", e)), dtype=float) for name, e in explanations.items()
    }
    if len(sizes) < 2 or len({values.shape for values in sizes.values()}) > 1:
        raise ValueError("Agreement needs two or more explanations of the same documents.")
    parts = []
    for (method, a), (other, b) in combinations(sizes.items(), 2):
        kept = ~np.isnan(a + b).any(axis=1, keepdims=True)
        if top_half:
            kept = kept & (share_of(places(a), 50, top=True) | share_of(places(b), 50, top=True))
        tau = kendall_tau(np.where(kept, a, np.nan), np.where(kept, b, np.nan))
        parts.append(pd.DataFrame({"method": method, "other": other, "row": np.arange(len(a)), "value": tau}))
    return pd.concat(parts, ignore_index=True)
