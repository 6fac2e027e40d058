"""The numerical methods behind ``losses.py``. Each fits a chunk of documents, whose samples are the same."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import get_blas_funcs, get_lapack_funcs

_TOLERANCE = 1e-11  # of the residual, as a share of the first
_ROUNDS = 3  # in single precision. Two are usually enough.
_ROUND_GAIN = 1e-6  # the most by which such a round can shrink the residual
_MAX_STEPS = 50  # of conjugate gradients in a round, before a document is solved directly
_WIDE = 200  # columns, beyond which it is faster to look for the support vectors in single precision first


class Factored(NamedTuple):
    """A basis less its column means, as the product ``kept @ rebuild``, which takes fewer multiplications."""

    kept: np.ndarray
    single: np.ndarray  # the same in single precision
    rebuild: sparse.csr_array
    squares: np.ndarray  # of the product's entries


def factor(basis: np.ndarray) -> Factored:
    """Keep all columns but each feature's last bin. A feature's bins sum to 1, so once centred they sum to 0."""
    # For each column, the last bin of its feature, if all that feature's bins are there.
    last_bin = np.full(basis.shape[1], -1)
    first, total = 0, np.zeros(len(basis))
    for j, column in enumerate(basis.T):
        total += column
        if total.max() > 1:  # this column cannot be a further bin
            first, total = j, column.copy()
        if total.min() == total.max() == 1:
            last_bin[first : j + 1] = j
            first, total = j + 1, np.zeros(len(basis))
    kept = np.flatnonzero(last_bin != np.arange(len(last_bin)))
    # With -1, a column picks the extra row, which is empty.
    unit = sparse.eye_array(len(last_bin) + 1, len(last_bin), dtype=np.float32, format="csr")
    centred = basis - basis.mean(axis=0)
    columns = centred[:, kept]
    rebuild = unit[kept] - unit[last_bin[kept]]
    return Factored(columns, columns.astype(np.float32), rebuild, centred.astype(np.float32) ** 2)


class _Equations(NamedTuple):
    """The left-hand sides of many documents' normal equations, which share the basis."""

    kept: np.ndarray
    rebuild: sparse.csr_array
    uses: np.ndarray
    weights: np.ndarray
    alpha: float

    def times(self, coefficients: np.ndarray, at: Any = slice(None)) -> np.ndarray:
        """(Zᵀ W Z + alpha I) φ for the documents ``at``, where Z has their own columns less the weighted means."""
        weights = self.weights[at]
        fitted = (self.rebuild @ coefficients.T).T @ self.kept.T
        fitted -= (np.vecdot(fitted, weights) / weights.sum(axis=1))[:, None]
        fitted *= weights
        return fitted @ self.kept @ self.rebuild * self.uses[at] + self.alpha * coefficients


def _conjugate_gradients(
    equations: _Equations, residual: np.ndarray, preconditioner: np.ndarray, gain: np.ndarray
) -> np.ndarray:
    """Shrink each residual by its ``gain``. That needs only products with the basis, so a step serves all documents."""
    solution = np.zeros_like(residual)
    direction = preconditioner * residual
    size = np.vecdot(direction, residual)
    goal = gain**2 * np.vecdot(residual, residual)
    for _ in range(_MAX_STEPS):
        unsolved = np.vecdot(residual, residual) > goal
        if not unsolved.any():
            break
        at = slice(None) if unsolved.all() else unsolved  # a slice copies nothing
        curved = equations.times(direction[at], at)
        step = (size[at] / np.vecdot(direction[at], curved))[:, None]
        solution[at] += step * direction[at]
        residual[at] -= step * curved
        scaled = preconditioner[at] * residual[at]
        shrunk = np.vecdot(scaled, residual[at])
        direction[at] = scaled + (shrunk / size[at])[:, None] * direction[at]
        size[at] = shrunk
    return solution


def fit_ridge(
    factored: Factored,
    alpha: float,
    basis: np.ndarray,
    uses: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Solve the normal equations by iterative refinement.

    Each round solves for what is still wrong, on the basis in single precision, which is twice as fast. What is
    then left is found in double precision. The few documents that converge slowly are solved directly.
    """
    kept, single, rebuild, squares = factored
    exact = _Equations(kept, rebuild, uses, weights, alpha)
    rough = _Equations(single, rebuild, uses, weights.astype(np.float32), float(alpha))
    total = rough.weights.sum(axis=1, keepdims=True)
    spread = rough.weights @ squares - (rough.weights @ single @ rebuild) ** 2 / total
    preconditioner = uses / (np.maximum(spread, 0) + rough.alpha)

    labels = labels - labels[:, :1]  # equal labels then give exact zeros
    labels = labels - np.average(labels, axis=1, weights=weights, keepdims=True)
    residual = (weights * labels) @ kept @ rebuild * uses
    goal = _TOLERANCE * np.linalg.norm(residual, axis=1)
    coefficients = np.zeros(uses.shape)
    for _ in range(_ROUNDS):
        left = np.linalg.norm(residual, axis=1)
        if (left <= goal).all():
            break
        gain = np.clip(goal / (2 * left + 1e-300), _ROUND_GAIN, 1)
        # Dividing by this keeps the residuals within single precision's range.
        unit = np.abs(residual).max(axis=1, keepdims=True, initial=1e-300)
        scaled = (residual / unit).astype(np.float32)
        correction = unit * _conjugate_gradients(rough, scaled, preconditioner, gain)
        coefficients += correction
        residual -= exact.times(correction)
    for d in np.flatnonzero(~(np.linalg.norm(residual, axis=1) <= goal)):
        rows = _weighted_rows(basis, uses[d], weights[d])
        target = rows.T @ (np.sqrt(weights[d]) * labels[d])
        coefficients[d, uses[d]] = _solve(_gram(rows), alpha, target)[:-1]
    return coefficients


def fit_hinge(basis: np.ndarray, uses: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fit each document by Newton's method. The last one's support vectors are the first guess at the next's."""
    coefficients = np.zeros(uses.shape)
    signs = np.where(labels > 0, 1.0, -1.0)
    inside = np.ones(len(basis), bool)
    for d in range(len(uses)):
        if np.mean(signs[d] != signs[d - 1]) > 0.05:  # another list, so the last fit is no guide
            inside[:] = True
        rows = _weighted_rows(basis, uses[d], weights[d])
        rows *= signs[d, :, None]
        margin = np.sqrt(weights[d])
        if rows.shape[1] > _WIDE:
            _, inside = _newton(rows.astype(np.float32), margin.astype(np.float32), inside, 25)
        b, inside = _newton(rows, margin, inside, 500)
        coefficients[d, uses[d]] = b[:-1]
    return coefficients


def _weighted_rows(basis: np.ndarray, uses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One document's columns and the intercept's, times the root of the weights."""
    rows = np.ones((len(basis), uses.sum() + 1))
    rows[:, :-1] = basis[:, uses]
    rows *= np.sqrt(weights)[:, None]
    return rows


def _gram(rows: np.ndarray) -> np.ndarray:
    return rows.T @ rows


def _solve(gram: np.ndarray, alpha: float, target: np.ndarray) -> np.ndarray:
    """Solve the normal equations by Cholesky's method, with the penalty on all but the intercept."""
    system = gram.copy()
    penalised = np.arange(len(system) - 1)
    system[penalised, penalised] += alpha
    lower = get_lapack_funcs("potrf", [system])(system.T, lower=True, overwrite_a=True, clean=False)[0]
    divide = get_blas_funcs("trsv", [system])
    return divide(lower, divide(lower, target, lower=True), lower=True, trans=True)


def _newton(
    rows: np.ndarray, margin: np.ndarray, guess: np.ndarray, steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise |max(0, margin - rows @ b)|² + |b without the intercept|² / 2.

    On the samples inside the margin the loss is a ridge's, so the minimum is reached exactly once that set stays
    the same for a whole step. Returns b and that set. A ``guess`` at the set changes only the time taken.
    """
    inside = guess if guess.any() else ~guess
    gram = _gram(rows[inside])
    b = _solve(gram, 0.5, (margin * inside) @ rows)
    slack = margin - rows @ b
    for _ in range(steps):
        entered = (slack > 0) & ~inside
        left = (slack <= 0) & inside
        inside = slack > 0
        if entered.sum() + left.sum() > inside.sum():
            gram = _gram(rows[inside])
        else:
            gram += _gram(rows[entered]) - _gram(rows[left])
        step = _solve(gram, 0.5, (margin * inside) @ rows) - b
        change = rows @ step
        if ((slack - change > 0) == inside).all() or np.abs(step).max() < 1e-11:
            return b + step, inside
        length = _line_search(slack, change, b[:-1] @ step[:-1] / 2, step[:-1] @ step[:-1] / 2)
        b = b + length * step
        slack = slack - length * change
    return np.full(len(b), np.nan), np.ones_like(inside)


def _line_search(slack: np.ndarray, change: np.ndarray, slope: float, curvature: float) -> float:
    """The step length at which the piecewise quadratic loss is least."""
    length = 1.0
    for _ in range(20):
        moved = change * (slack > length * change)
        previous = length
        length = (moved @ slack - slope) / (moved @ change + curvature)
        if abs(length - previous) < 1e-3 * length:
            break
    return length
