"""The leave-one-out error of a sum of kernels, which has a closed form (Sundararajan and Keerthi 2001).

A name such as `d_points` is the loss's gradient with respect to `points`.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from autoens.plugin import Array
from autoens_plugins.descent import F, softened
from autoens_plugins.kernel.cells import LARGEST_RIDGE

SHAPES = ("laplace", "matern")
OFFSET = 0.3  # a constant kernel, which takes up a batch's own mean
FARTHEST = 40  # distances are capped, to keep their exponentials out of the slow, denormal range
SMOOTHING = 3e-3  # a distance; the Laplace kernel's gradient is damped within it, since it has none at 0
LOSS_MEMORY, LOSS_RATE = 0.8, 0.2  # the weights of the old and the new in the moving average of the loss


def _similarities(points: Array, shape: str) -> tuple[Array, Array]:
    """The kernel matrix of the points, and minus its derivative with respect to half the squared distance."""
    distance = points @ (-2 * points).T
    norms = distance.diagonal() / -2
    distance += norms
    distance += norms[:, None]
    distance = np.sqrt(np.maximum(distance, 0, out=distance), out=distance)
    decay = np.exp(-np.minimum(distance, FARTHEST))
    if shape == "matern":
        return decay * (1 + distance), decay
    return decay, decay * distance / np.square(distance + F(SMOOTHING))


class LeaveOneOut:
    """A batch's summed error, divided by the mean error of recent batches, so that its gradients keep one scale."""

    def __init__(self, shape: str, robust: bool) -> None:
        self.shape, self.robust, self._mean_loss = shape, robust, 0.0

    def gradients(
        self, points: Array, heights: Array, ridge: float, targets: Array, weight: Array
    ) -> tuple[Array, Array, float]:
        """The gradients for the points (kernels x rows x dimensions), the log heights and the log ridge."""
        points = points - points.mean(axis=1, keepdims=True)
        similar, slopes = zip(*(_similarities(own, self.shape) for own in points), strict=True)
        matrix: Any = sum((height * own for height, own in zip(heights, similar, strict=True)), F(OFFSET))
        ridges = np.minimum(ridge / weight, LARGEST_RIDGE)
        matrix[np.diag_indices_from(matrix)] += ridges
        d_matrix = self._matrix_gradient(matrix, targets, weight[:, None])
        d_points = np.empty_like(points)
        for kernel, (own, slope) in enumerate(zip(points, slopes, strict=True)):
            slope *= d_matrix
            d_points[kernel] = 2 * heights[kernel] * (slope @ own - slope.sum(axis=1, keepdims=True) * own)
        return d_points, heights * [np.vdot(d_matrix, own) for own in similar], float(d_matrix.diagonal() @ ridges)

    def _matrix_gradient(self, matrix: Array, targets: Array, weight: Array) -> Array:
        factor, failed = lapack.spotrf(matrix.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError
        inverse = lapack.spotri(factor, overwrite_c=True)[0]
        inverse = inverse + inverse.T
        inverse[np.diag_indices_from(inverse)] /= 2
        coefficients, precision = inverse @ targets, inverse.diagonal()[:, None]
        errors = coefficients / precision
        d_errors = weight * (softened(errors) if self.robust else errors)
        loss = float(np.vdot(d_errors, errors)) / len(errors) + 1e-12
        self._mean_loss = LOSS_MEMORY * self._mean_loss + LOSS_RATE * loss if self._mean_loss else loss
        d_coefficients = d_errors / precision / F(self._mean_loss)
        rooted = inverse * np.sqrt((d_coefficients * errors).sum(axis=1))
        mixed = inverse @ d_coefficients
        return 2 * (rooted @ rooted.T) - np.hstack([mixed, coefficients]) @ np.hstack([coefficients, mixed]).T
