"""Exact least squares under the constraints that blends have, and Newton's method on top of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.optimize import nnls

from autoens import Array, softmax

LeastSquares: TypeAlias = Callable[[Array, Array], Array]

MOST_STEPS = 30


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

    def chances(coefficients: Array) -> Array:
        return softmax(np.tensordot(coefficients, terms, 1))

    def loss(coefficients: Array) -> float:
        return -weight @ (targets * np.log(chances(coefficients) + 1e-300)).sum(axis=1)

    found = np.full(len(terms), 1 / len(terms))
    for _ in range(MOST_STEPS):
        chance = chances(found)
        centered = terms - np.einsum("trk,rk->tr", terms, chance)[:, :, None]
        rooted = (centered * np.sqrt(weight[:, None] * chance)).reshape(len(terms), -1)
        curvature = rooted @ rooted.T
        pull = curvature @ found + np.tensordot(terms, weight[:, None] * (targets - chance), 2)
        values, vectors = np.linalg.eigh(curvature)
        if not (firm := values > 1e-12 * max(values[-1], 1e-6)).any():
            return found, False
        roots, vectors = np.sqrt(values[firm]), vectors[:, firm].T
        step, before = solve(roots[:, None] * vectors, vectors @ pull / roots) - found, loss(found)
        if np.abs(step).max() < 1e-6:
            return found + step, True
        while loss(found + step) > before and np.abs(step).max() > 1e-9:
            step /= 2
        found = found + step
    return found, False
