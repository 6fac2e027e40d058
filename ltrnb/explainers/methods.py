"""The table of explainers, and the call that runs one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
from numba.core.event import install_timer

from ltrnb.explainers.baselines import global_importance, occlusion, random, zero
from ltrnb.explainers.explanation import Explanation, Method
from ltrnb.explainers.greedy import greedy
from ltrnb.explainers.groups import Groups, find_players
from ltrnb.explainers.listwise import each_in_its_list, reads_rivals
from ltrnb.explainers.losses import squared_epsilon, squared_hinge
from ltrnb.explainers.lpi import lpi, lpi_weighted
from ltrnb.explainers.model_order import in_model_order
from ltrnb.explainers.progress import Progress
from ltrnb.explainers.sampling import gaussian
from ltrnb.explainers.shapley import kernel_shap, tree_shap
from ltrnb.explainers.slopes import contributions_of
from ltrnb.explainers.surrogate import Surrogate, binary_label, rank_label, score_label
from ltrnb.inputs import Scored
from ltrnb.rankers import as_ranker
from ltrnb.rankers.binding import Context, bind
from ltrnb.rankers.probes import BATCH_ENTRIES

MAX_SAMPLE_ENTRIES = 25_000_000  # n_samples times features
LONG_RUN = 10_000  # documents


def _surrogate(label: str, recipe: Surrogate) -> Method:
    return Method(label, "contribution" if recipe.bins else "slope", recipe, sampled=True)


METHODS = {
    "lime": _surrogate("LIME", Surrogate(sampler=gaussian, bins=False)),
    "kernel_shap": Method("KernelSHAP", "contribution", kernel_shap, sampled=True, takes_groups=True),
    "tree_shap": Method(
        "TreeSHAP", "contribution", tree_shap, needs_trees=True, seeded=False, takes_groups=True
    ),
    "lirme": _surrogate("LIRME", Surrogate()),
    "exs_score": _surrogate("EXS (score)", Surrogate(labelling=score_label, loss=squared_epsilon)),
    "exs_binary": _surrogate("EXS (binary)", Surrogate(labelling=binary_label, loss=squared_hinge)),
    "exs_rank": _surrogate("EXS (rank)", Surrogate(labelling=rank_label, loss=squared_epsilon)),
    "lpi": Method("LPI", "magnitude", lpi, seeded=False),
    "lpi_weighted": Method("LPI (weighted)", "magnitude", lpi_weighted, seeded=False),
    "greedy": Method("Greedy", "magnitude", greedy, role="ceiling"),
    "occlusion": Method("Occlusion", "contribution", occlusion, seeded=False, role="baseline"),
    "global": Method("Global", "magnitude", global_importance, seeded=False, role="baseline"),
    "random": Method("Random", "contribution", random, role="baseline"),
}


ZERO = Method("All zero", "contribution", zero, seeded=False, role="baseline")
AS_CONTRIBUTIONS = "_contributions"  # after the name of a method that gives slopes


def methods_for(ranker: Any) -> list[str]:
    """The methods that can explain a ranker.

    Parameters
    ----------
    ranker
        As in :func:`ltrnb.explain`.

    Returns
    -------
    list of str
        Names in ``METHODS``.
    """
    ranker = as_ranker(ranker)
    return [
        name
        for name, method in METHODS.items()
        if (ranker.probes.exact or not method.needs_trees) and not (ranker.listwise and reads_rivals(method))
    ]


def slopes_behind(method: Any) -> str | None:
    """The name "lime" for "lime_contributions", and None for a method in its own right."""
    if not isinstance(method, str) or method in METHODS:
        return None
    name = method.removesuffix(AS_CONTRIBUTIONS)
    return name if name in METHODS and METHODS[name].kind == "slope" else None


def find_method(method: str | Surrogate | Method) -> Method:
    """The method that a name or a recipe stands for. Every call that takes a method looks it up here."""
    if isinstance(method, Method):
        return method
    if isinstance(method, Surrogate):
        return _surrogate("Surrogate", method)
    if name := slopes_behind(method):
        slopes = METHODS[name]
        setup = partial(contributions_of, slopes.setup)
        return replace(slopes, label=f"{slopes.label} (contributions)", kind="contribution", setup=setup)
    known = {"zero": ZERO, **METHODS}
    if not isinstance(method, str) or method not in known:
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    return known[method]


def explain(
    ranker: Any,
    documents: Any,
    method: str | Surrogate | Method = "lpi",
    *,
    background: Any,
    qid: Any = None,
    rows: Any = None,
    n_samples: int = 3000,
    seed: int = 0,
    groups: Groups | None = None,
) -> Explanation:
    """Attribute each document's score to its features.

    Parameters
    ----------
    ranker
        A Ranker, a library's model, or a function from rows to scores. For a list-wise ranker, each document's
        row varies while the rest of its list is held fixed.
    documents
        Documents, a data frame or a (documents, features) array.
    method : str, Surrogate or Method
        A name in ``ltrnb.explainers.METHODS``, or a method of your own. "zero" is the all-zero baseline, and
        "lime_contributions" is LIME through :func:`ltrnb.measures.as_contributions`.
    background
        Typical documents, usually the training split. ``tree_shap`` uses every row, and ``kernel_shap`` draws 100.
    qid : (documents,) array, optional
        Query ids for an array or a data frame. EXS and ranks need them.
    rows : optional
        Explain only the documents in these rows. The others still count in their lists.
    n_samples : int
        The samples of a surrogate, or the coalitions of KernelSHAP.
    seed : int
        With the background, it fixes a document's explanation, whatever other queries are in the call.
    groups : dict, optional
        For ``tree_shap`` and ``kernel_shap``: lists of feature names, by a name for each list. A group is present
        or absent as a whole and gets one value, which is not in general the sum of its features' own.

    Returns
    -------
    Explanation
        A row for each document, in the order given.

    Examples
    --------
    >>> import ltrnb
    >>> data = ltrnb.load_dataset("planted")
    >>> ranker = ltrnb.train(data, num_iterations=20)
    >>> why = ltrnb.explain(ranker, data.test[:1], "tree_shap", background=data.train)
    >>> print(f"{why.base[0] + why.values[0].sum():.9f}" == f"{why.scores[0]:.9f}")
    True
    """
    context = bind(ranker, documents, background, qid=qid, rows=rows, listwise=True)
    scored = context.scored
    return run(replace(context, long_run=len(scored) >= LONG_RUN), method, n_samples, seed, groups)(scored)


def prepare(
    ranker: Any,
    method: str | Surrogate | Method,
    *,
    background: Any,
    n_samples: int = 3000,
    seed: int = 0,
    groups: Groups | None = None,
) -> Callable[..., Explanation]:
    """Do the set-up once, and return ``explain(documents, qid=None, rows=None)`` for any number of calls.

    The parameters are those of :func:`ltrnb.explain`. The explanations have their features in the background's order.
    The background is copied, and the function may be called from several threads at once.

    Returns
    -------
    callable
        From documents to their ``Explanation``.
    """
    context = bind(ranker, None, background, listwise=True)
    own_copy = replace(context.background, X=context.background.X.copy())
    context = replace(context, background=own_copy, long_run=True)
    explainer = run(context, method, n_samples, seed, groups)
    return lambda documents, qid=None, rows=None: explainer(context.score(documents, qid, rows))


def check_sampling(n_samples: int, seed: int, n_features: int) -> None:
    """Refuse a sample size or a seed that cannot work."""
    most = MAX_SAMPLE_ENTRIES // max(n_features, 25)
    if not (isinstance(n_samples, Integral) and 2 <= n_samples <= most):
        raise ValueError(
            f"With {n_features} features, n_samples is a whole number from 2 to {most:,}: {n_samples!r}."
        )
    if not (isinstance(seed, Integral) and seed >= 0):
        raise ValueError(f"The seed is a whole number from 0 up, not {seed!r}.")


def run(
    context: Context,
    method: str | Surrogate | Method,
    n_samples: int,
    seed: int,
    groups: Groups | None = None,
) -> Callable[[Scored], Explanation]:
    """Set a method up, and return the function that takes scored documents through it in batches."""
    entry = find_method(method)
    name = method if isinstance(method, str) else entry.label
    check_sampling(n_samples, seed, len(context.feature_names))
    if groups and not entry.takes_groups:
        raise ValueError(
            f"Only Shapley values are defined for groups: use tree_shap or kernel_shap, not {name}."
        )
    ranker, names = context.ranker, context.feature_names
    players = find_players(names, groups)
    options = {"player_of": players.player_of} if groups else {}
    with _stopwatch() as setup_laps:
        if ranker.listwise:
            explainer = each_in_its_list(entry, context, n_samples, seed, **options)
        elif context.model_order and entry.seeded and not groups:
            explainer = in_model_order(entry, context, n_samples, seed)
        else:
            explainer = entry.setup(context, n_samples, seed, **options)
    if isinstance(entry.setup, Surrogate) and not ranker.listwise:
        entries = n_samples  # its samples are scored already, so a slow ranker needs no small batches
    else:
        entries = max(5 * n_samples * entry.sampled, BATCH_ENTRIES // ranker.probes.batch_rows)

    def explain_scored(scored: Scored) -> Explanation:
        n = len(scored)
        values = np.empty((n, len(players.names)))
        notes = np.empty(n, object)
        base = np.empty(n)
        batches = list(context.batches(scored, entries))
        with _stopwatch() as laps, Progress(ranker, n, entry.label, "doc", len(batches) == 1) as progress:
            for at, batch in batches:
                values[at], notes[at], base[at] = explainer(batch)
                progress.update(len(batch))
        return Explanation(
            values=values,
            method=name,
            kind=entry.kind,
            feature_names=players.names,
            X=players.values(scored.X) if groups else scored.X,
            qid=scored.docs.qid,
            doc_id=scored.docs.doc_id,
            scores=scored.scores,
            ranks=scored.ranks(scored.scores),
            base=base,
            notes=notes,
            seconds=sum(setup_laps + laps),
            groups=players.groups,
            levels={names[j]: levels for j, levels in ranker.schema.levels.items()},
            link=ranker.link,
        )

    return explain_scored


@contextmanager
def _stopwatch() -> Iterator[list[float]]:
    """Terms that sum to the time taken, less Numba's compiling, which only a first call pays."""
    laps = [-perf_counter()]
    with install_timer("numba:compiler_lock", lambda seconds: laps.append(-seconds)):
        yield laps
    laps.append(perf_counter())
