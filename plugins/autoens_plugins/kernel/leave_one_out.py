"""The leave-one-out error of a sum of kernels, which has a closed form (Sundararajan and Keerthi 2001)."""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from autoens.plugin import Array
from autoens_plugins.descent import F, softened

SHAPES = ("laplace", "matern")
OFFSET = 0.3  # a constant kernel, which takes up a batch's own mean


def _similarities(points: Array, shape: str) -> tuple[Array, Array]:
    """Between all the points; and how fast each falls with half the squared distance."""
    distance = points @ (-2 * points).T
    norms = distance.diagonal() / -2
    distance += norms
    distance += norms[:, None]
    distance = np.sqrt(np.maximum(distance, 0, out=distance), out=distance)
    decay = np.exp(-np.minimum(distance, 40))
    if shape == "matern":
        return decay * (1 + distance), decay
    return decay, decay * distance / np.square(distance + F(3e-3))


class LeaveOneOut:
    """A batch's summed error, over the mean error of recent batches, so that its gradients keep one scale."""

    def __init__(self, shape: str, robust: bool) -> None:
        self.shape, self.robust, self._usual = shape, robust, 0.0

    def gradients(
        self, points: Array, heights: Array, ridge: float, targets: Array, weight: Array
    ) -> tuple[Array, Array, float]:
        """By the kernels x rows x dimensions points, and by the logs of the heights and the ridge."""
        points = points - points.mean(axis=1, keepdims=True)
        similar, falling = zip(*(_similarities(own, self.shape) for own in points), strict=True)
        matrix: Any = sum((height * own for height, own in zip(heights, similar, strict=True)), F(OFFSET))
        ridges = np.minimum(ridge / weight, 1e6)
        matrix[np.diag_indices_from(matrix)] += ridges
        by_matrix = self._by_matrix(matrix, targets, weight[:, None])
        by_points = np.empty_like(points)
        for kernel, (own, pull) in enumerate(zip(points, falling, strict=True)):
            pull *= by_matrix
            by_points[kernel] = 2 * heights[kernel] * (pull @ own - pull.sum(axis=1, keepdims=True) * own)
        return by_points, heights * [np.vdot(by_matrix, own) for own in similar], float(by_matrix.diagonal() @ ridges)

    def _by_matrix(self, matrix: Array, targets: Array, weight: Array) -> Array:
        factor, failed = lapack.spotrf(matrix.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError
        inverse = lapack.spotri(factor, overwrite_c=True)[0]
        inverse = inverse + inverse.T
        inverse[np.diag_indices_from(inverse)] /= 2
        coefficients, precision = inverse @ targets, inverse.diagonal()[:, None]
        errors = coefficients / precision
        by_errors = weight * (softened(errors) if self.robust else errors)
        loss = float(np.vdot(by_errors, errors)) / len(errors) + 1e-12
        self._usual = 0.8 * self._usual + 0.2 * loss if self._usual else loss
        by_coefficients = by_errors / precision / F(self._usual)
        rooted = inverse * np.sqrt((by_coefficients * errors).sum(axis=1))
        mixed = inverse @ by_coefficients
        return 2 * (rooted @ rooted.T) - np.hstack([mixed, coefficients]) @ np.hstack([coefficients, mixed]).T
