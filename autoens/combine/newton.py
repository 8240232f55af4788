"""Newton's method for a sum of terms under any objective's loss. Every likelihood-based combiner uses it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from autoens.core.objective import Objective
from autoens.core.rows import Array

# From a curvature C and a pull p to the allowed w that minimises w'Cw / 2 - p'w; or None if C does not decide one.
type Minimiser = Callable[[Array, Array], Array | None]

MOST_STEPS = 30
JITTER = 1e-6  # of the diagonal, so that identical candidates can be factorised
NNLS_STEPS_PER_WEIGHT = 100


class Solution(NamedTuple):
    """Coefficients, with the loss and the curvature near them."""

    coefficients: Array
    loss: float
    curvature: Array
    converged: bool


@dataclass(frozen=True)
class Likelihood:
    """The penalised loss of `scores = offset + coefficients @ terms`.

    Parameters
    ----------
    objective : Objective
    terms : ndarray of shape (terms, rows, n_scores)
        Products are taken in its own precision.
    targets : ndarray of shape (rows, width)
    weight : ndarray of shape (rows,)
    offset : ndarray of shape (n_scores,) or float, default=0.0
    unit : float, default=1.0
        What the terms and the targets were divided by.
    penalties : ndarray of shape (terms,) or float, default=0.0
        On the square of each coefficient.
    coupling : ndarray of shape (terms, terms), optional
        A further penalty, `coefficients @ coupling @ coefficients`.
    """

    objective: Objective
    terms: Array
    targets: Array
    weight: Array
    offset: Array | float = 0.0
    unit: float = 1.0
    penalties: Array | float = 0.0
    coupling: Array | None = None

    @cached_property
    def _quadratic(self) -> Array:
        return self.penalties * np.eye(len(self.terms)) + (0 if self.coupling is None else self.coupling)

    def _scores(self, coefficients: Array) -> Array:
        return self.offset + np.tensordot(coefficients.astype(self.terms.dtype), self.terms, 1).astype(np.float64)

    def penalty(self, coefficients: Array) -> float:
        """Give the part of the loss that is due to the penalties."""
        return float(coefficients @ self._quadratic @ coefficients)

    def row_losses(self, coefficients: Array) -> Array:
        """Give each row's weighted loss."""
        return self.weight * self.objective.loss_of_scores(self.targets, self._scores(coefficients), self.unit)

    def loss(self, coefficients: Array) -> float:
        """Give the weighted sum of the rows' losses, with the penalty."""
        return self.row_losses(coefficients).sum() + self.penalty(coefficients)

    def derivatives(self, coefficients: Array) -> tuple[Array, Array]:
        """Give the gradient and the curvature of `loss`."""
        at, weight = (self.targets, self._scores(coefficients), self.unit), self.weight[:, None]
        slopes = (weight * self.objective.gradient(*at)).astype(self.terms.dtype)
        rooted = np.multiply(self.objective.whitened(self.terms, *at), np.sqrt(weight), dtype=np.float64)
        rooted = rooted.reshape(len(rooted), -1)
        gradient = np.tensordot(self.terms, slopes, 2) + 2 * self._quadratic @ coefficients
        return gradient, rooted @ rooted.T + 2 * self._quadratic

    def minimise(self, start: Array, minimiser: Minimiser, least_gain: float = 0, least_step: float = 1e-6) -> Solution:
        """Take Newton steps, each halved until the loss falls.

        Parameters
        ----------
        start : ndarray of shape (terms,)
        minimiser : callable
            From a curvature C and a vector p to the allowed w that minimises w'Cw / 2 - p'w, or None.
        least_gain, least_step : float
            It has converged once a step promises less than this fall in the loss, or is shorter than this.
        """
        found, loss = start, self.loss(start)
        for _ in range(MOST_STEPS):
            gradient, curvature = self.derivatives(found)
            if (aim := minimiser(curvature, curvature @ found - gradient)) is None:
                break
            step = aim - found
            if -gradient @ step < least_gain or np.abs(step).max() < least_step:
                return Solution(aim, loss, curvature, True)
            while (reached := self.loss(found + step)) > loss:
                step /= 2
                if np.abs(step).max() < least_step:
                    return Solution(found, loss, curvature, True)
            found, loss = found + step, reached
        return Solution(found, loss, curvature, False)


def bounded_minimum(curvature: Array, pull: Array, bounded: int) -> Array:
    """The w that minimises w'Cw / 2 - pull'w, where its last `bounded` entries may not be negative."""
    root = np.linalg.cholesky(curvature + JITTER * np.diag(curvature.diagonal()))
    aim, free = solve_triangular(root, pull, lower=True), len(pull) - bounded
    last = nnls(root.T[free:, free:], aim[free:], maxiter=NNLS_STEPS_PER_WEIGHT * len(pull))[0]
    return np.append(np.linalg.solve(root.T[:free, :free], aim[:free] - root.T[:free, free:] @ last), last)
