"""The surrogates' linear fits, for many documents at once.

A loss takes the shared ``basis`` (samples, columns), which columns each document ``uses`` (documents, columns),
and ``labels`` and ``weights`` (documents, samples). It returns (documents, columns) coefficients. Every fit has
an intercept, which is not penalised.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs
from threadpoolctl import ThreadpoolController

_TOLERANCE, _MAX_STEPS, _WIDE = 1e-12, 150, 200
_BLAS = ThreadpoolController().select(user_api="blas")


def ridge(
    basis: np.ndarray, uses: np.ndarray, labels: np.ndarray, weights: np.ndarray, alpha: float = 1
) -> np.ndarray:
    """Weighted squared error + alpha |coefficients|².

    Conjugate gradients need only products with the shared basis, so each step is two matrix products for the
    whole batch. The few documents whose weights make that slow are solved directly.
    """
    total = weights.sum(axis=1, keepdims=True)
    means = weights @ basis / total
    labels = labels - labels[:, :1]  # equal labels then give exact zeros
    labels = labels - np.sum(weights * labels, axis=1, keepdims=True) / total
    scale = uses / (np.maximum(weights @ basis**2 - total * means**2, 0) + alpha)
    coefficients, residual = np.zeros(uses.shape), (weights * labels) @ basis * uses
    direction = scale * residual
    size = np.sum(direction * residual, axis=1)
    goal = size * _TOLERANCE**2
    for _ in range(_MAX_STEPS):
        if not len(todo := np.flatnonzero(size > goal)):
            break
        at = todo if len(todo) < len(size) else slice(None)
        fitted = direction[at] @ basis.T
        fitted -= np.sum(direction[at] * means[at], axis=1, keepdims=True)
        fitted *= weights[at]
        curved = fitted @ basis * uses[at] + alpha * direction[at]
        step = (size[at] / np.sum(direction[at] * curved, axis=1))[:, None]
        coefficients[at] += step * direction[at]
        residual[at] -= step * curved
        scaled = scale[at] * residual[at]
        shrunk = np.sum(scaled * residual[at], axis=1)
        direction[at] = scaled + (shrunk / size[at])[:, None] * direction[at]
        size[at] = shrunk
    for d in np.flatnonzero(size > goal):
        rows = _weighted_rows(basis, uses[d], weights[d])
        target = rows.T @ (np.sqrt(weights[d]) * labels[d])
        coefficients[d, uses[d]] = _solve(_gram(rows), alpha, target)[:-1]
    return coefficients


def squared_epsilon(
    basis: np.ndarray, uses: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """A linear support vector regression's loss. With epsilon = 0 and C = 1 it is ridge with alpha = 1/2."""
    return ridge(basis, uses, labels, weights, alpha=0.5)


def squared_hinge(basis: np.ndarray, uses: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A linear support vector classifier's loss with C = 1, for labels above 0 against the rest."""
    coefficients, signs = np.zeros(uses.shape), np.where(labels > 0, 1.0, -1.0)
    columns = np.ascontiguousarray((basis - basis.mean(axis=0)).T)  # the intercept absorbs the means

    def fit(documents: np.ndarray) -> None:
        inside = np.ones(len(basis), bool)
        for d in documents:
            if np.mean(signs[d] != signs[d - 1]) > 0.05:  # another list, so the last fit is no guide
                inside[:] = True
            rows = _weighted_rows(columns.T, uses[d], weights[d])
            rows *= signs[d, :, None]
            margin = np.sqrt(weights[d])
            if rows.shape[1] > _WIDE:  # most steps only look for the margin, which single precision can do
                inside = _newton(rows.astype(np.float32), margin.astype(np.float32), inside, 25)[1]
            b, inside = _newton(rows, margin, inside, 500)
            coefficients[d, uses[d]] = b[:-1]

    # NumPy's and SciPy's threads fight over small products, so the cores share out documents instead.
    threads = max((pool["num_threads"] for pool in _BLAS.info()), default=1)
    with _BLAS.limit(limits=1), ThreadPoolExecutor(threads) as workers:
        list(workers.map(fit, np.array_split(np.arange(len(uses)), threads)))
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
    system = gram.copy()
    system.flat[: -1 : len(system) + 1] += alpha
    factor = get_lapack_funcs("potrf", [system])(system.T, lower=True, overwrite_a=True, clean=False)[0]
    divide = get_blas_funcs("trsv", [system])
    return divide(factor, divide(factor, target, lower=True), lower=True, trans=True)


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
        entered, left, inside = (slack > 0) & ~inside, (slack <= 0) & inside, slack > 0
        if entered.sum() + left.sum() > inside.sum():
            gram = _gram(rows[inside])
        else:
            gram += _gram(rows[entered]) - _gram(rows[left])
        step = _solve(gram, 0.5, (margin * inside) @ rows) - b
        change = rows @ step
        if ((slack - change > 0) == inside).all() or np.abs(step).max() < 1e-11:
            return b + step, inside
        length = _line_search(slack, change, b[:-1] @ step[:-1] / 2, step[:-1] @ step[:-1] / 2)
        b, slack = b + length * step, slack - length * change
    return np.full(len(b), np.nan), np.ones_like(inside)


def _line_search(slack: np.ndarray, change: np.ndarray, slope: float, curvature: float) -> float:
    """The step length at which the piecewise quadratic loss is least."""
    length = 1.0
    for _ in range(20):
        moved = change * (slack > length * change)
        previous, length = length, (moved @ slack - slope) / (moved @ change + curvature)
        if abs(length - previous) < 1e-3 * length:
            break
    return length
