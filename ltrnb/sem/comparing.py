"""Rival models on the same rows, and one model on different rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ltrnb.sem.fitting import Fit, fit
from ltrnb.sem.searching import search
from ltrnb.sem.syntax import complete, parse

ROWS_PER_PARAMETER = 5
_MEASURES = ["chisq", "df", "pvalue", "rmsea", "cfi", "srmr"]
_COLUMNS = ["n", "admissible", *_MEASURES, "r2", "reason"]


def _table(results: Mapping[Any, Fit | str]) -> pd.DataFrame:
    """A row per fit, or per reason why there is none. Only an admissible fit shows its measures."""

    def row(result: Fit | str) -> dict[str, Any]:
        if isinstance(result, str):
            return {"admissible": False, "reason": result}
        measures = result.measures | {"r2": result.r2.get("rank", np.nan)} if result.admissible else {}
        return {"n": result.n, "admissible": result.admissible, "reason": result.reason, **measures}

    return pd.DataFrame([row(result) for result in results.values()], list(results), _COLUMNS)


def compare(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Rank rival models of the same variables and rows by chi-square - df ln n, best first.

    lavaan's BIC cannot do this, because its likelihood leaves out the observed predictors.

    Returns
    -------
    A row per name: ``criterion``, ``delta`` (its distance from the best), then the columns of `fit_each`.
    """
    for name, other in fits.items():
        first_name, first = next(iter(fits.items()))
        names = first.covariance.index
        if differing := {*names} ^ {*other.covariance.index}:
            raise ValueError(
                f"{first_name} and {name} model different variables ({', '.join(sorted(differing))}), so they "
                "cannot be compared. A line such as 'x ~~ x' puts x in a model without giving it a path."
            )
        if first.n != other.n or not np.allclose(
            first.covariance, other.covariance.loc[names, names], atol=0
        ):
            raise ValueError(
                f"{first_name} and {name} were fitted to different rows, so they cannot be compared."
            )
    criterion = pd.Series({name: result.criterion for name, result in fits.items()}, dtype=float)
    ranking = pd.DataFrame({"criterion": criterion, "delta": criterion - criterion.min()})
    return ranking.join(_table(fits)).sort_values("criterion", kind="stable")


def fit_each(model: str, frames: Mapping[Any, pd.DataFrame]) -> pd.DataFrame:
    """Fit one model to several sets of rows: subgroups, depths, or other queries' lists.

    A set with under five rows per free parameter is not fitted.

    Returns
    -------
    A row per key: ``n``, ``admissible``, ``chisq``, ``df``, ``pvalue``, ``rmsea``, ``cfi``, ``srmr``, rank's
    ``r2``, and the ``reason`` where there are no measures.
    """
    parsed = complete(parse(model))  # a faulty model is the caller's error, unlike rows that cannot bear it
    free = {p.label or p for p in parsed.parameters if p.value is None and p.lhs not in parsed.given}
    needed, results = ROWS_PER_PARAMETER * len(free), dict[Any, Fit | str]()
    for key, frame in frames.items():
        n = len(frame.filter(parsed.observed).dropna())
        few = f"Too few rows: {n}, where {ROWS_PER_PARAMETER} per parameter make {needed}."
        try:
            results[key] = few if n < needed else fit(model, frame)
        except ValueError as error:
            results[key] = str(error)
    return _table(results).assign(n=[len(frame) for frame in frames.values()])


def pool(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Stack the columns that several lists share, standardised within each list; ``qrel`` stays as it is.

    Split the result by ``qrel`` to compare relevant with other documents. A list's constant column becomes 0.
    """

    def standardised(frame: pd.DataFrame) -> pd.DataFrame:
        scores = (frame - frame.mean()) / frame.std(ddof=0).where(frame.nunique() > 1, np.inf)
        return scores.assign(**frame.filter(["qrel"]))

    return pd.concat(map(standardised, frames), join="inner", ignore_index=True)


def held_out(frame: pd.DataFrame, *, seed: int = 0, **options: Any) -> Fit | None:
    """Search on a seeded half of the rows, and fit the structure found to the other half.

    Rows keep their ranks. ``options`` go to `search`. None if it finds no model.
    """
    first, second = np.array_split(np.random.default_rng(seed).permutation(len(frame)), 2)
    best = search(frame.iloc[first], **options).best
    return best and fit(best.model, frame.iloc[second], labels=options.get("labels"))


def survey(frames: Mapping[Any, pd.DataFrame], *, seed: int = 0, **options: Any) -> pd.DataFrame:
    """`search` and `held_out` for each of several lists. A list that cannot be searched keeps its row.

    Returns
    -------
    A row per key: the best ``model``, whether it has a ``latent`` variable, the columns of `fit_each`, and
    those again for the held-out half, as ``held_out_pvalue`` and so on.
    """
    whole: dict[Any, Fit | str] = {}
    halves: dict[Any, Fit | str] = {}
    nothing = "The search found no identified, admissible model with df >= 1."
    for key, frame in frames.items():
        try:
            whole[key] = search(frame, **options).best or nothing
            halves[key] = held_out(frame, seed=seed, **options) or nothing
        except ValueError as error:
            halves[key] = str(error)
            whole.setdefault(key, str(error))
    found = [(f.model, bool(f.latent)) if isinstance(f, Fit) else ("", False) for f in whole.values()]
    models = pd.DataFrame(found, list(whole), ["model", "latent"])
    return pd.concat([models, _table(whole), _table(halves).add_prefix("held_out_")], axis=1)
