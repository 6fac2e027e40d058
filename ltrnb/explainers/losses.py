"""The surrogates' linear fits, for many documents at once.

A loss takes the shared ``basis`` (samples, columns), which columns each document ``uses`` (documents, columns),
and ``labels`` and ``weights`` (documents, samples). It returns (documents, columns) coefficients. Every fit has
an intercept, which is not penalised.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import ceil

import numpy as np

from ltrnb.explainers.blas import BLAS, one_blas_thread
from ltrnb.explainers.solvers import factor, fit_hinge, fit_ridge
from ltrnb.rankers.trees.threads import thread_count

FEWEST = 16  # documents in a chunk
Loss = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _in_chunks(
    fit: Loss, most: int, basis: np.ndarray, uses: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Share equal chunks of at most so many documents out between the cores, whose number changes no chunk."""
    n_chunks = 2 * ceil(len(uses) / (2 * most)) or 1
    size = max(FEWEST, ceil(len(uses) / n_chunks))
    coefficients = np.zeros(uses.shape)

    def fit_chunk(first: int) -> None:
        at = slice(first, first + size)
        coefficients[at] = fit(basis, uses[at], labels[at], weights[at])

    threads = min([thread_count(), *(pool["num_threads"] for pool in BLAS.info())])
    with one_blas_thread(), ThreadPoolExecutor(threads) as workers:
        list(workers.map(fit_chunk, range(0, len(uses), size)))
    return coefficients


def ridge(
    basis: np.ndarray, uses: np.ndarray, labels: np.ndarray, weights: np.ndarray, alpha: float = 1
) -> np.ndarray:
    """Minimise the weighted squared error plus ``alpha`` times the sum of the squared coefficients.

    Parameters
    ----------
    basis : (samples, columns) array
        The design matrix, which all documents share.
    uses : (documents, columns) bool array
        The columns that each document's surrogate sees.
    labels : (documents, samples) array
        What each surrogate is to predict.
    weights : (documents, samples) array
        The kernel's weights.
    alpha : float
        The penalty. The intercept has none.

    Returns
    -------
    (documents, columns) array
        The coefficients, with 0 for a column that a document does not use.
    """
    return _in_chunks(partial(fit_ridge, factor(basis), alpha), 128, basis, uses, labels, weights)


def squared_epsilon(
    basis: np.ndarray, uses: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """A linear support vector regression. With epsilon = 0 and C = 1 it is :func:`ridge` with alpha = 1/2.

    Returns
    -------
    (documents, columns) array
        The coefficients, as from :func:`ridge`, whose parameters it has.
    """
    return ridge(basis, uses, labels, weights, alpha=0.5)


def squared_hinge(basis: np.ndarray, uses: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A linear support vector classifier with C = 1, for labels above 0 against the rest.

    Returns
    -------
    (documents, columns) array
        The coefficients, as from :func:`ridge`, whose parameters it has.
    """
    centred = np.asfortranarray(basis - basis.mean(axis=0))  # the intercept absorbs the means
    return _in_chunks(fit_hinge, 32, centred, uses, labels, weights)
