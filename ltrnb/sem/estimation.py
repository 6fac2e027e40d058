"""Maximum likelihood by semopy, and the checks that say whether its answer can be read.

All variables, observed first, obey ``v = A v + e`` with ``cov(e) = S``. Every parameter is a cell of A or S.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import semopy
from semopy.solver import Solver

from ltrnb.sem.syntax import Model, Parameter

TINY = 1e-10


class _Semopy(semopy.Model):
    """A semopy model with exactly our parameters: its ``beta`` is A and its ``psi`` is S."""

    def __init__(self, model: Model, values: np.ndarray, keys: Sequence[str | None]) -> None:
        self.model = model
        self.dict_effects: dict = {}  # semopy shares these two between all its models
        self.dict_operations: dict = {}
        effects: Any = defaultdict(lambda: defaultdict(dict))
        for p, value, key in zip(model.parameters, values, keys):
            effects[p.link.op][p.link.lhs][p.link.rhs] = key or value
        super().__init__((effects, defaultdict(list)))
        for key, value in zip(keys, values):
            if key:
                self.parameters[key].start = value
        self.load_starting_values()
        self.prepare_params()

    def finalize_variable_classification(self, effects: dict) -> None:
        self.vars.update(inner=self.model.names, observed=self.model.observed, _output=set())

    def preprocess_effects(self, effects: dict) -> None:
        """semopy would add parameters here by its own rules, which are not lavaan's."""


def _proxies(model: Model, sample: np.ndarray, component: int = -1) -> np.ndarray:
    """Covariances of all variables, each factor replaced by a principal component (-1: the largest)."""
    names, weights = model.names, np.eye(len(model.names), len(sample))
    weights[len(sample) :] = 1 / np.sqrt(sample.diagonal())
    nested = any(p.op == "=~" and p.rhs in model.latent for p in model.parameters)
    for factor in model.latent * (1 + nested):
        loadings = [p for p in model.parameters if p.op == "=~" and p.lhs == factor]
        rows = weights[[names.index(p.rhs) for p in loadings]]
        sd = np.sqrt(np.diag(rows @ sample @ rows.T))
        rows = rows / sd[:, None]
        sizes, vectors = np.linalg.eigh(rows @ sample @ rows.T)
        size = max(sizes[component], TINY)
        first = vectors[:, component] * np.sqrt(size)
        units = [
            np.copysign(max(abs(r), 0.1), r) * s / p.value for p, r, s in zip(loadings, first, sd) if p.value
        ]
        unit = units[0] if units else np.copysign(1, first[0])
        weights[names.index(factor)] = unit * first @ rows / size
    return weights @ sample @ weights.T


def _start(model: Model, cov: np.ndarray) -> np.ndarray:
    """Starting values by least squares. For a path model with independent errors they are the answer."""
    at = {name: i for i, name in enumerate(model.names)}
    sd = np.sqrt(cov.diagonal())
    corr = cov / np.outer(sd, sd)
    causes = defaultdict(list)
    for link in (p.link for p in model.parameters if p.op != "~~" and p.value != 0):
        causes[at[link.lhs]].append(at[link.rhs])
    A, S = np.zeros_like(cov), cov.copy()
    for i, js in causes.items():
        slopes = np.linalg.lstsq(corr[js][:, js], corr[js, i], rcond=TINY)[0]
        A[i, js] = slopes * sd[i] / sd[js]
        S[i] = S[:, i] = 0
        S[i, i] = cov[i, i] * max(
            1 - slopes @ corr[js, i], 0.2 if max(i, *js) >= len(model.observed) else TINY
        )
    cells = [(S if p.op == "~~" else A)[at[p.link.lhs], at[p.link.rhs]] for p in model.parameters]
    return np.array([cell if p.value is None else p.value for p, cell in zip(model.parameters, cells)])


class Solution:
    """A model estimated on ``sample``, the covariance matrix (divisor ``n``) of its observed variables.

    ``values`` has an entry per parameter, and ``free`` (parameters, free parameters) says which is which.
    ``problem`` is empty only if the model is identified, converged and admissible.
    """

    def __init__(
        self,
        model: Model,
        sample: np.ndarray,
        n: int,
        *,
        quick: bool = False,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        self.model, self.sample, self.n = model, sample, n
        self.cells = self.locate(model.parameters)
        proxies = _proxies(model, sample)
        self.sd = np.sqrt(proxies.diagonal())
        self.values = _start(model, proxies)
        keys = [
            None if p.value is not None or (p.op == "~~" and p.lhs in model.given) else f"p.{p.label or i}"
            for i, p in enumerate(model.parameters)
        ]
        self.engine = _Semopy(model, self.values, keys)
        self.engine.load_cov(sample)
        active = [key for key, p in self.engine.parameters.items() if p.active]
        self.free = (np.array(keys)[:, None] == np.array(active, dtype=object)).astype(float)
        self.fixed = np.where(self.free.any(axis=1), 0, self.values)
        self.first = self.free.argmax(axis=0)
        p, x = len(sample), len(model.given)
        self.df = (p * (p + 1) - x * (x + 1)) // 2 - len(active)
        self.chisq, self.converged = np.nan, False
        self.problem = self._unidentified()
        self.identified = not self.problem
        if self.identified:
            with np.errstate(all="ignore"):
                self.converged = self._minimise(quick)
            self.problem = self._inadmissible([(labels or {}).get(name, name) for name in model.names])

    def locate(self, parameters: Sequence[Parameter]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The row and column of each parameter, and whether it is in A."""
        at = {name: i for i, name in enumerate(self.model.names)}
        cells = [(at[link.lhs], at[link.rhs], link.op == "~") for link in (p.link for p in parameters)]
        rows, columns, is_path = np.array(cells, dtype=int).reshape(-1, 3).T
        return rows, columns, is_path.astype(bool)

    def move(self, theta: np.ndarray) -> None:
        """Set the free parameters, and with them ``S``, the total effects and all the implied covariances."""
        self.engine.update_matrices(theta)
        self.theta, self.values, self.S = theta, self.fixed + self.free @ theta, self.engine.mx_psi
        self.total = self.engine.calc_sigma()[1][1]
        self.cov = self.total @ self.S @ self.total.T
        self.implied = self.cov[: len(self.sample), : len(self.sample)]

    def slopes(self, cells: tuple[np.ndarray, np.ndarray, np.ndarray], root: np.ndarray) -> np.ndarray:
        """The Jacobian of ``root @ implied @ root.T``: (observed squared, cells)."""
        (rows, columns, is_path), p = cells, len(self.sample)
        u = root @ self.total[:p, rows]
        v = root @ np.where(is_path, self.cov[:p, columns], self.total[:p, columns] / (1 + (rows == columns)))
        outer = u[:, None] * v
        return (outer + outer.swapaxes(0, 1)).reshape(p * p, -1)

    def linearise(self) -> np.ndarray:
        """Near the current values, half the discrepancy is a least-squares problem: set it up and solve it.

        ``basis`` spans the changes of fit that the free parameters can make. A step ``axes @ z`` makes the
        change ``basis @ z``, and ``misfit`` is the change that would be ideal. Returns the best ``z``.
        """
        self.root = np.linalg.inv(np.linalg.cholesky(self.implied))
        self.misfit = (self.root @ (self.sample - self.implied) @ self.root.T).ravel()
        self.basis, self.axes, _ = _decompose(self.slopes(self.cells, self.root) @ self.free, 1e-7)
        return self.misfit @ self.basis

    def _unidentified(self) -> str:
        """The counting rule, then the rank of the Jacobian at random values, where no zero is a coincidence."""
        count = self.free.shape[1]
        if self.df < 0:
            return (
                f"The model is not identified: it has {count} free parameters, but the data supply only "
                f"{count + self.df} variances and covariances."
            )
        rows, columns, is_path = (part[self.first] for part in self.cells)
        units = self.sd[rows] * self.sd[columns] ** np.where(is_path, -1, 1)
        self.move(self.engine.param_vals + units * np.random.default_rng(0).uniform(0.1, 0.3, count))
        jacobian = self.slopes(self.cells, np.diag(1 / self.sd[: len(self.sample)])) @ self.free
        if not (loose := _decompose(jacobian, TINY)[2]).size:
            return ""
        tied = np.abs(self.free @ loose).max(axis=1) > 1e-4
        which = ", ".join(" ".join(p[:3]) for p, is_tied in zip(self.model.parameters, tied) if is_tied)
        return (
            f"The model is not identified: its Jacobian has rank {count - loose.shape[1]} for {count} free "
            f"parameters, so different values of {which} fit the data equally well."
        )

    def _starts(self, quick: bool) -> list[np.ndarray]:
        """Least squares and, since no solver can walk there, a start with negative factor variances."""
        rows, columns, is_path = (part[self.first] for part in self.cells)
        theta, is_variance = self.engine.param_vals, rows == columns
        if not np.isfinite(self.engine.obj_mlw(theta)):  # a fixed value contradicts the other starting values
            theta = theta * np.where(is_path, 0.5, 4 * is_variance)
        if quick or not self.model.latent:
            return [theta]
        other = _start(self.model, _proxies(self.model, self.sample, 0))[self.first]
        variances = np.where(rows < len(self.sample), self.sd[rows] ** 2, -0.5 * other)
        return [theta, np.where(is_path, other, variances * is_variance)]

    def _approach(self, theta: np.ndarray, steps: int) -> tuple[float, np.ndarray]:
        """Come near a minimum by Fisher scoring, which semopy's solver takes several times as long to do."""
        loss = self.engine.obj_mlw(theta)
        for _ in range(steps if np.isfinite(loss) else 0):
            self.move(theta)
            pull = self.linearise()
            trials = (theta + self.axes @ pull / 2**halvings for halvings in range(10))
            better = next(((new, t) for t in trials if (new := self.engine.obj_mlw(t)) < loss), None)
            if better is None:
                break
            gain, (loss, theta) = loss - better[0], better
            if gain < 1e-6:
                break
        return loss, theta

    def _minimise(self, quick: bool) -> bool:
        """Run semopy's solver on semopy's objective from the better start, on axes that undo the units.

        It gets no bounds, so a variance that wants to be negative becomes negative, as in lavaan.
        """
        engine = self.engine
        engine.cov_logdet -= 1  # semopy takes a perfect fit that rounds to below 0 for an infinitely bad one
        theta = min((self._approach(start, 12) for start in self._starts(quick)), key=lambda end: end[0])[1]
        for rounds_left in reversed(range(2 if quick else 6)):
            if not np.isfinite(loss := engine.obj_mlw(theta)):
                break
            self.move(theta)
            if np.linalg.norm(self.linearise()) < 1e-5:
                self.chisq = self.n * (loss - 1) if loss > 1 + TINY else 0.0
                return self.axes.shape[1] == len(theta)
            if rounds_left:
                solver = Solver(
                    "SLSQP",
                    lambda z: engine.obj_mlw(self.theta + self.axes @ z),
                    lambda z: engine.grad_mlw(self.theta + self.axes @ z) @ self.axes,
                    np.zeros(self.axes.shape[1]),
                    options={"maxiter": 15, "ftol": 1e-13},
                )
                theta = self.theta + self.axes @ solver.scipy_solve().x
        return False

    def _inadmissible(self, names: list[str]) -> str:
        if not self.converged:
            self.chisq = np.nan
            return "The estimates did not converge: these data do not settle on one best value for each parameter."
        S = self.S / np.outer(self.sd, self.sd)
        if negative := [name for name, variance in zip(names, S.diagonal()) if variance < 0]:
            return f"The fit is inadmissible: it needs a negative variance for {' and '.join(negative)}."
        sizes, vectors = np.linalg.eigh(S)
        if sizes[0] < -TINY:
            which = " and ".join(
                name for name, weight in zip(names, vectors[:, 0]) if abs(weight) > TINY**0.5
            )
            return f"The fit is inadmissible: it needs impossibly strong correlations between {which}."
        return ""

    def modification(self, links: Sequence[Parameter]) -> tuple[np.ndarray, np.ndarray]:
        """The expected fall in chi-square and change of value if a link were freed; NaN if it cannot be."""
        slopes = self.slopes(self.locate(links), self.root)
        new = slopes - self.basis @ (self.basis.T @ slopes)
        size, pull = (new**2).sum(axis=0), self.misfit @ new
        size = np.where(size > TINY * (slopes**2).sum(axis=0), size, np.nan)
        return self.n / 2 * pull**2 / size, pull / size


def _decompose(jacobian: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An orthonormal basis of a Jacobian's range, the steps that lead there, and those that lead nowhere."""
    norms = np.linalg.norm(jacobian, axis=0)
    norms[norms == 0] = 1
    left, sizes, right = np.linalg.svd(jacobian / norms, full_matrices=False)
    kept = sizes > tolerance
    return left[:, kept], right[kept].T / sizes[kept] / norms[:, None], right[~kept].T
