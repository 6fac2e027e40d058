"""KernelSHAP's estimator for any game: which coalitions to try, and the regression on their values."""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from scipy import linalg


class TooFewSamples(ValueError):
    """The coalitions cannot tell the features apart."""


@dataclass(frozen=True, eq=False)
class Coalitions:
    """``inside[c, j]`` says that feature ``j`` is in coalition ``c``. Together they follow the Shapley kernel."""

    inside: np.ndarray
    weighted: np.ndarray
    gram: np.ndarray

    def shapley(self, gains: np.ndarray, totals: np.ndarray, players: np.ndarray) -> np.ndarray:
        """(games, features) values that sum to ``totals``, from each coalition's gain over the empty one.

        Features outside ``players`` get 0. Leaving them out does not bias the others, because the Shapley
        kernel on all features, seen on some of them, is the Shapley kernel on those.
        """
        values = np.zeros((len(gains), len(players)))
        if players.any():
            gram = self.gram[np.ix_(players, players)]
            upper, failed = linalg.lapack.dpotrf(gram)
            if failed or np.diag(upper).min() ** 2 < 1e-9 * np.diag(gram).max():
                raise TooFewSamples(
                    f"{len(self.inside) - 1} coalitions cannot separate {players.sum()} features: "
                    f"raise n_samples to {4 * players.sum()} or more."
                )
            right = np.vstack([(gains @ self.weighted)[:, players], np.ones(players.sum())])
            solved = linalg.cho_solve((upper, False), right.T, check_finite=False).T
            free, direction = solved[:-1], solved[-1] / solved[-1].sum()
            values[:, players] = free + np.outer(totals - free.sum(axis=1), direction)
        return values


def draw_coalitions(players: np.ndarray, n_samples: int, seed: int) -> Coalitions:
    """At most ``n_samples`` coalitions of the features marked in ``players``, each with its complement.

    The smallest sizes are enumerated while their share of the kernel's weight pays for it, and the rest are
    drawn. If the budget covers every coalition, the estimate is exact.
    """
    m, budget, rng = int(players.sum()), n_samples // 2, np.random.default_rng([seed, 1])
    sizes = np.arange(1, m // 2 + 1)
    mass = np.where(2 * sizes == m, 0.5, 1) / (sizes * (m - sizes))
    found: dict[bytes, float] = {}
    while len(sizes):
        pairs = comb(m, int(sizes[0])) // (2 if 2 * sizes[0] == m else 1)
        if pairs > budget * mass[0] / mass.sum() and 2 ** (m - 1) - 1 > n_samples // 2:
            break
        for members in combinations(range(m), sizes[0]):
            _add(found, np.isin(np.arange(m), members), mass[0] / comb(m, int(sizes[0])))
        budget, sizes, mass = budget - pairs, sizes[1:], mass[1:]

    drawn: dict[bytes, float] = {}
    if len(sizes):  # a repeat adds weight and costs nothing, so there are draws to spare
        for size in rng.choice(sizes, 4 * budget, p=mass / mass.sum()):
            if len(drawn) == budget:
                break
            _add(drawn, rng.permutation(m) < size, 1.0)
        scale = mass.sum() / max(sum(drawn.values()), 1)
        found |= {key: count * scale for key, count in drawn.items()}

    half = np.frombuffer(b"".join(found), bool).reshape(len(found), m)
    inside = np.zeros((2 * len(half) + 1, len(players)), bool)
    inside[:, players] = np.vstack([half, ~half, np.ones(m, bool)])  # the last keeps a lone feature solvable
    weights = np.array([*found.values(), *found.values(), 1 / max(m, 1) ** 2])
    weighted = inside * weights[:, None]
    return Coalitions(inside, weighted, weighted.T @ inside.astype(float))


def _add(weights: dict[bytes, float], members: np.ndarray, weight: float) -> None:
    key = (members ^ members[0]).tobytes()  # the same for a coalition and its complement
    weights[key] = weights.get(key, 0.0) + weight
