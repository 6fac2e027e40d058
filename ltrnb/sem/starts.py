"""Where a search can begin: exploratory factors, the best of all path models, and correlated errors."""

import warnings
from collections.abc import Mapping, Set
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.decomposition import FactorAnalysis
from sklearn.exceptions import ConvergenceWarning

from ltrnb.sem.fitting import correlations, moments
from ltrnb.sem.syntax import Parameter


def factor_loadings(sample: np.ndarray, n_factors: int, *, iterations: int = 2000) -> np.ndarray:
    """Standardised varimax loadings, (variables, factors): strongest factor first, its largest loading positive."""
    half = np.linalg.cholesky(correlations(sample)).T * np.sqrt(len(sample))
    analysis = FactorAnalysis(
        n_factors, tol=1e-6, max_iter=iterations, svd_method="lapack", rotation="varimax"
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a uniqueness creeping to 0
        loadings = analysis.fit(np.vstack([half, -half])).components_.T  # rows with just those correlations
    loadings = loadings * np.sign(loadings[np.abs(loadings).argmax(axis=0), range(n_factors)])
    return loadings[:, np.argsort(-(loadings**2).sum(axis=0))]


def efa(frame: pd.DataFrame, n_factors: int, *, labels: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Exploratory factor analysis of all the columns, by maximum likelihood with varimax rotation.

    Returns
    -------
    (variables, n_factors + 1) standardised loadings on ``xi1``, ``xi2``..., then ``uniqueness``
        That is the share of variance that no factor explains. Near 0, the factor is just that variable.
    """
    p = frame.shape[1]
    if not 1 <= n_factors < p or (p - n_factors) ** 2 < p + n_factors:
        raise ValueError(f"{p} variables cannot identify {n_factors} factors.")
    loadings = factor_loadings(moments(frame, list(frame.columns), labels or {})[0], n_factors)
    table = pd.DataFrame(loadings, frame.columns, [f"xi{i + 1}" for i in range(n_factors)])
    return table.assign(uniqueness=1 - (loadings**2).sum(axis=1))


def _log_determinants(corr: np.ndarray) -> np.ndarray:
    """Of every subset of the variables. Bit i of the index says whether variable i is in it."""
    logdets, partial = np.zeros(1), corr[None]
    for _ in corr:
        pivot, edge, rest = partial[:, :1, :1], partial[:, 1:, :1], partial[:, 1:, 1:]
        logdets = np.concatenate([logdets, logdets + np.log(pivot.ravel())])
        partial = np.concatenate([rest, rest - edge * edge.swapaxes(1, 2) / pivot])
    return logdets


def best_paths(
    sample: pd.DataFrame,
    n: int,
    price: float,
    *,
    required: Set[Parameter],
    forbidden: Set[Parameter],
    outcomes: Set[str],
    covary: bool = True,
) -> set[Parameter]:
    """The paths of the acyclic model with independent errors that has the lowest chi-square - df * price.

    The answer is exact. The criterion is a sum over variables, so the best model of a subset is either all
    exogenous, or the best model of one variable fewer with that variable regressed on its best causes.
    ``outcomes`` have no free covariances. Causes must earn their place: an idle path would be a cheap way to
    shed free covariances. Without ``covary``, exogenous variables are scored as unrelated.
    """
    names = list(sample.columns)
    bit = {name: 1 << i for i, name in enumerate(names)}
    subsets = np.arange(2 ** len(names))
    size, misfit = (
        np.bitwise_count(subsets).astype(int),
        n * _log_determinants(correlations(sample.to_numpy())),
    )

    def causes(name: str, links: Set[Parameter]) -> int:
        return sum(bit.get(p.rhs, 0) for p in links if p.op == "~" and p.lhs == name)

    def costs(name: str) -> np.ndarray:
        must, banned = causes(name, required), causes(name, forbidden) | bit[name]
        cost = (
            misfit[subsets | bit[name]] - misfit + price * size + 1e-6
        )  # of equals, take the fewest equations
        earned = (cost < 0) | (must > 0) | (name in outcomes)
        return np.where(earned & (subsets & must == must) & (subsets & banned == 0), cost, np.inf)

    best_within = []
    for name in names:
        best_within.append(cost := costs(name))
        for b in bit.values():
            halves = cost.reshape(-1, 2, b)
            np.minimum(halves[:, 0], halves[:, 1], out=halves[:, 1])
    caused = sum(bit[name] for name in names if name in outcomes or causes(name, required))
    total = np.where(subsets & caused, np.inf, covary * (misfit + price * size * (size - 1) / 2))
    last = np.full(len(subsets), -1)
    for layer in (subsets[size == count + 1] for count in range(len(names))):
        for i, b in enumerate(bit.values()):
            sets = layer[layer & b > 0]
            new = total[sets ^ b] + best_within[i][sets ^ b]
            better = new < total[sets] - 1e-7
            total[sets[better]], last[sets[better]] = new[better], i
    links, left = set(), subsets[-1]
    while last[left] >= 0:
        name = names[last[left]]
        left ^= bit[name]
        chosen = np.where(subsets & ~left, np.inf, costs(name)).argmin()
        links |= {Parameter(name, "~", cause) for cause in names if chosen & bit[cause]}
    return links


def inseparable_pairs(sample: pd.DataFrame, n: int, outcomes: Set[str]) -> set[Parameter]:
    """An arrow for each pair that stays correlated whichever other variables are held fixed.

    A variable that joins two others and does not help to separate them is the effect of both. Where that
    puts a head on each end of an arrow, it is a covariance of errors, which `best_paths` cannot propose.
    """
    bit = {name: 1 << i for i, name in enumerate(sample.columns)}
    subsets, misfit = np.arange(2 ** len(bit)), n * _log_determinants(correlations(sample.to_numpy()))
    joined, separators = set(), {}
    for a, b in combinations(bit, 2):
        held = subsets[subsets & sum(bit[v] for v in {a, b, *outcomes}) == 0]  # an outcome separates nothing
        chisq = misfit[held | bit[a]] + misfit[held | bit[b]] - misfit[held | bit[a] | bit[b]] - misfit[held]
        if chisq.min() < np.log(n):
            separators[a, b] = held[
                np.where(chisq < np.log(n), chisq + np.bitwise_count(held), np.inf).argmin()
            ]
        else:
            joined |= {(a, b), (b, a)}
    heads = {(effect, cause) for effect, cause in joined if effect in outcomes}
    for (a, b), held in separators.items():
        heads |= {(c, end) for c in bit for end in (a, b) if {(c, a), (c, b)} <= joined and not held & bit[c]}
    for _ in bit:  # an effect passes its influence on
        heads |= {
            (a, b) for a, b in joined if (b, a) not in heads and any(b == effect for effect, _ in heads)
        }
    return {Parameter(a, "~~" if (b, a) in heads else "~", b).link for a, b in heads}


def likely_causes(sample: pd.DataFrame, n: int) -> list[set[str]]:
    """The two sets of two to four variables that come nearest to touching the others through one factor.

    If they do, every canonical correlation between the set and the rest is 0, except the first.
    """
    corr, columns = correlations(sample.to_numpy()), range(len(sample))
    precision = np.linalg.inv(corr)

    def criterion(rows: list[int]) -> float:
        inflation = np.sort(np.linalg.eigvals(corr[rows][:, rows] @ precision[rows][:, rows]).real)
        return n * np.log(inflation[:-1]).sum() - (len(rows) - 1) * (len(corr) - len(rows) - 1) * np.log(n)

    sets = [list(rows) for size in range(2, min(5, len(corr) - 1)) for rows in combinations(columns, size)]
    return [{*sample.columns[rows]} for rows in sorted(sets, key=lambda rows: round(criterion(rows), 6))[:2]]
