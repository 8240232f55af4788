"""Exact least squares under the constraints that blends have, and the most likely weights under them."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from autoens.plugin import Array, Likelihood, Multiclass

type LeastSquares = Callable[[Array, Array], Array]

SMALLEST_EIGENVALUE = 1e-12  # of the largest; directions flatter than this are left where they are


def unconstrained(matrix: Array, target: Array) -> Array:
    return np.linalg.lstsq(matrix, target)[0]


def nonnegative(matrix: Array, target: Array) -> Array:
    return nnls(matrix, target, maxiter=100 * matrix.shape[1])[0]


def convex(matrix: Array, target: Array) -> Array:
    """Weights that sum to 1 mix the columns' errors, and the best mix lies along a non-negative solution."""
    errors = matrix - target[:, None]
    errors /= np.linalg.norm(errors, axis=0).min() or 1.0
    weights = nonnegative(np.vstack([errors, np.ones(matrix.shape[1])]), np.append(np.zeros(len(errors)), 1))
    return weights / weights.sum()


def most_likely(terms: Array, targets: Array, weight: Array, solve: LeastSquares) -> tuple[Array, bool]:
    """The coefficients of terms x rows x classes whose softmax has the least log loss, and whether they settled."""

    def minimiser(curvature: Array, pull: Array) -> Array | None:
        values, vectors = np.linalg.eigh(curvature)
        if not (firm := values > SMALLEST_EIGENVALUE * max(values[-1], 1e-6)).any():
            return None
        roots, vectors = np.sqrt(values[firm]), vectors[:, firm].T
        return solve(roots[:, None] * vectors, vectors @ pull / roots)

    likelihood = Likelihood(Multiclass(tuple(range(targets.shape[1]))), terms, targets, weight)
    found = likelihood.minimise(np.full(len(terms), 1 / len(terms)), minimiser)
    return found.coefficients, found.converged
