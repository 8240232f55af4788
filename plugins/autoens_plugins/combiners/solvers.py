"""Least squares and maximum likelihood, for weights that are free, non-negative or convex."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from autoens.plugin import Array, Likelihood, Multiclass

type LeastSquares = Callable[[Array, Array], Array]

SMALLEST_EIGENVALUE = 1e-12  # of the largest; directions flatter than this are left where they are
STEPS_PER_WEIGHT = 100  # the iteration limit of the non-negative solver


def unconstrained(matrix: Array, target: Array) -> Array:
    """Solve ordinary least squares."""
    return np.linalg.lstsq(matrix, target)[0]


def nonnegative(matrix: Array, target: Array) -> Array:
    """Solve least squares with weights of at least 0."""
    return nnls(matrix, target, maxiter=STEPS_PER_WEIGHT * matrix.shape[1])[0]


def convex(matrix: Array, target: Array) -> Array:
    """Solve least squares with weights of at least 0 that sum to 1.

    The residual is then the same mixture of the columns' own residuals. Minimising that, with an extra row that
    pulls the sum towards 1, gives a multiple of the answer.
    """
    errors = matrix - target[:, None]
    errors /= np.linalg.norm(errors, axis=0).min() or 1.0
    weights = nonnegative(np.vstack([errors, np.ones(matrix.shape[1])]), np.append(np.zeros(len(errors)), 1))
    return weights / weights.sum()


def most_likely(terms: Array, targets: Array, weight: Array, solve: LeastSquares) -> tuple[Array, bool]:
    """The coefficients of terms x rows x classes whose softmax has the least log loss, and whether they converged."""

    def minimiser(hessian: Array, right_side: Array) -> Array | None:
        values, vectors = np.linalg.eigh(hessian)
        if not (kept := values > SMALLEST_EIGENVALUE * max(values[-1], 1e-6)).any():
            return None
        roots, vectors = np.sqrt(values[kept]), vectors[:, kept].T
        return solve(roots[:, None] * vectors, vectors @ right_side / roots)

    likelihood = Likelihood(Multiclass(tuple(range(targets.shape[1]))), terms, targets, weight)
    found = likelihood.minimise(np.full(len(terms), 1 / len(terms)), minimiser)
    return found.coefficients, found.converged
