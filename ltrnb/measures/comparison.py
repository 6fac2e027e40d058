"""The leaderboard: means, intervals and paired tests, all of which resample queries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ltrnb.explainers import explain, methods_for
from ltrnb.measures.evaluation import evaluate
from ltrnb.measures.faithfulness import MEASURES
from ltrnb.rankers import as_ranker

N_RESAMPLES = 10_000
LEVEL = 0.05


@dataclass(frozen=True, eq=False, repr=False)
class Leaderboard:
    """Every method by every measure.

    Attributes
    ----------
    table : a row per measure and method: ``better``, ``mean``, its 95% interval ``low`` to ``high``, ``coverage``,
        ``ms_per_document``, ``rank`` (1 + the methods that are better on their common documents), and the
        methods that it ``beats`` significantly
    tests : a row per measure and ordered pair: the ``advantage`` of ``method`` over ``other`` on their common
        ``documents``, and ``p`` from flipping signs by query, with Holm's correction within the measure
    """

    table: pd.DataFrame
    tests: pd.DataFrame

    def standings(self, measures: Sequence[str] | None = None) -> pd.DataFrame:
        """Methods from best to worst, by default on the measures that a random or all-zero explanation cannot win.

        The order is by the share of comparisons won, since a measure may rank fewer methods than another.
        """
        names = measures or [name for name, measure in MEASURES.items() if measure.decides]
        table, tests = (frame[frame["measure"].isin(names)] for frame in (self.table, self.tests))
        won = ((np.sign(tests["advantage"]) + 1) / 2).groupby(tests["method"]).mean()
        ranks = table.groupby("method", sort=False)["rank"].agg(mean_rank="mean", measures="count")
        return ranks.assign(share_won=won).sort_values("share_won", ascending=False, kind="stable")

    def wide(self, column: str = "mean") -> pd.DataFrame:
        """One column of ``table``, as methods (best first) by measures."""
        wide = self.table.pivot(index="method", columns="measure", values=column)
        return wide.loc[
            self.standings().index if len(self.standings()) else wide.index, self.table["measure"].unique()
        ]

    def __repr__(self) -> str:
        return self.wide().to_string(float_format="{:.3g}".format, na_rep="undefined")


def leaderboard(
    ranker: Any,
    documents: Any,
    methods: Sequence[str] | Mapping[str, Any] | None = None,
    *,
    background: Any,
    qid: Any = None,
    n_samples: int = 3000,
    seed: int = 0,
    **options: Any,
) -> Leaderboard:
    """Explain, evaluate and compare, in one call.

    Parameters
    ----------
    methods : names (default: all that suit the ranker), or finished explanations by name
    **options : ``measures`` and ``masking``, as in ``evaluate``

    Examples
    --------
    >>> board = ltrnb.leaderboard(ranker, data.test, ["lpi", "lime", "random"], background=data.train)
    >>> board.table
    """
    ranker = as_ranker(ranker)
    shared = {"background": background, "qid": qid, "seed": seed}
    if methods is None:
        methods = methods_for(ranker)
    if not isinstance(methods, Mapping):
        methods = {name: explain(ranker, documents, name, n_samples=n_samples, **shared) for name in methods}
    return compare(evaluate(ranker, documents, methods, **shared, **options), methods, seed=seed)


def compare(
    values: pd.DataFrame, explanations: Mapping[str, Any] | None = None, *, seed: int = 0
) -> Leaderboard:
    """The leaderboard of a table from ``evaluate``. The explanations, if given, supply the times."""
    if values["qid"].isna().any():
        raise ValueError("Intervals and tests resample queries: pass qid= with the documents.")
    times = {
        name: 1000 * e.seconds / len(e) for name, e in (explanations or {}).items() if hasattr(e, "seconds")
    }
    tables, all_tests = [], []
    for name in values["measure"].unique():
        own, better = values[values["measure"] == name], MEASURES[name].better
        wide = own.pivot(index=["qid", "row"], columns="method", values="value")[own["method"].unique()]
        tests = _paired_tests(wide if better == "higher" else -wide, seed)
        losses = tests[tests["advantage"] < 0]["method"].value_counts().reindex(wide.columns, fill_value=0)
        wins = tests[(tests["advantage"] > 0) & (tests["p"] < LEVEL)]
        table = _intervals(wide, seed).assign(
            coverage=wide.notna().mean(),
            ms_per_document=pd.Series(times, dtype=float),
            rank=(1 + losses).where(wide.notna().any()),
            beats=[tuple(wins["other"][wins["method"] == method]) for method in wide],
        )
        tables.append(table.reset_index().assign(measure=name, better=better))
        all_tests.append(tests.assign(measure=name))
    table = pd.concat(tables, ignore_index=True).set_index(["measure", "method", "better"]).reset_index()
    return Leaderboard(table, pd.concat(all_tests, ignore_index=True))


def _intervals(wide: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Percentile bootstrap over queries; undefined with fewer than two."""
    sums, counts = wide.groupby("qid").sum().to_numpy(), wide.groupby("qid").count().to_numpy(float)
    rng, n, means = np.random.default_rng(seed), len(sums), []
    for _ in range(N_RESAMPLES // 500):
        taken = rng.multinomial(n, np.full(n, 1 / n), size=500)
        means.append(pd.DataFrame(taken @ sums) / pd.DataFrame(taken @ counts))
    ends = pd.concat(means).quantile([LEVEL / 2, 1 - LEVEL / 2]).to_numpy()
    low, high = np.where(np.sum(counts > 0, axis=0) > 1, ends, np.nan)
    return pd.DataFrame({"mean": wide.mean(), "low": low, "high": high})


def _paired_tests(wide: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Both orders of each pair that has common documents; in ``wide``, higher is better."""
    pairs = [(a, b) for a, b in combinations(wide, 2) if (wide[a] - wide[b]).notna().any()]
    gaps = pd.DataFrame({i: wide[a] - wide[b] for i, (a, b) in enumerate(pairs)}, index=wide.index)
    sums, rng = gaps.groupby("qid").sum().to_numpy(), np.random.default_rng(seed)
    observed, as_large = np.abs(sums.sum(axis=0)) * (1 - 1e-9), np.ones(len(pairs))
    for _ in range(N_RESAMPLES // 500):
        as_large += np.sum(np.abs(rng.choice([-1.0, 1.0], (500, len(sums))) @ sums) >= observed, axis=0)
    order, p = np.argsort(as_large), as_large / (N_RESAMPLES + 1)
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    tests = pd.DataFrame(pairs, columns=["method", "other"])
    tests = tests.assign(advantage=gaps.mean().to_numpy(float), documents=gaps.count().to_numpy(), p=p)
    mirrored = tests.assign(method=tests["other"], other=tests["method"], advantage=-tests["advantage"])
    return pd.concat([tests, mirrored], ignore_index=True)
