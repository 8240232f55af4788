"""Kernel ridge regression on the cells of a partition, and the metric that its gradients suggest."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import lapack

from autoens import Array, gram

OVERLAP = 0.06  # each side of a cut also learns from this share of the rows beyond it
GRADIENT_ROWS = 700
MOST_DIMENSIONS = 48
F = np.float32


def solve(points: Array, targets: Array, ridges: Array, shape: Any) -> Array:
    """The coefficients. Single precision may fail to factorise, and then the ridge is raised."""
    for boost in (1, 10, 100, 1e4):
        lower = gram(points, None, shape)
        lower[np.diag_indices_from(lower)] += boost * ridges
        factor, failed = lapack.spotrf(lower.T, lower=False, overwrite_a=True, clean=False)
        if not failed:
            return lapack.spotrs(factor, targets, lower=False)[0]
    return np.zeros_like(targets)


def partition(points: Array, depth: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Halve the rows `depth` times along their longest axis. Returns the cuts, and cells x rows."""
    cuts, cells = [], [np.arange(len(points))]
    for _ in range(depth):
        halves = []
        for cell in cells:
            sample = points[rng.choice(cell, 1000)]
            sample = sample - sample.mean(axis=0)
            normal = rng.standard_normal((points.shape[1],), F)
            for _ in range(4):  # left unconverged, so that folds cut in different places
                normal = sample.T @ (sample @ normal)
                normal /= np.linalg.norm(normal) + F(1e-30)
            heights = points[cell] @ normal
            order, size = np.argsort(heights), int(np.ceil(len(cell) * (0.5 + OVERLAP)))
            cuts.append(np.append(normal, np.median(heights)))
            halves += [cell[order[:size]], cell[order[-size:]]]
        cells = halves
    return np.array(cuts, F).reshape(len(cuts), points.shape[1] + 1), np.array(cells)


def gradients(points: Array, coefficients: Array, shape: Any, rng: np.random.Generator) -> Array:
    """The fitted function's gradients at some of its own points, for a few outputs, one above the other."""
    if coefficients.shape[1] > 6:  # random mixtures have the same outer product on average
        coefficients = coefficients @ rng.normal(size=(coefficients.shape[1], 6)).astype(F)
    probes = points[:GRADIENT_ROWS]
    near = gram(probes, points, "laplace" if shape == "matern" else shape)
    if shape == "manhattan":
        step = F(0.02 / np.sqrt(points.shape[1]))
        probes, near = probes[:200], near[:200]
        slopes = [
            (near * np.clip((column - probes[:, [at]]) / step, -1, 1)) @ coefficients
            for at, column in enumerate(points.T)
        ]
        return np.array(slopes).reshape(len(slopes), -1).T
    if shape == "laplace":
        distance = -np.log(near)
        near = np.divide(near, distance, out=np.zeros_like(near), where=distance > 2e-3)
    return np.vstack(
        [near @ (column[:, None] * points) - (near @ column)[:, None] * probes for column in coefficients.T]
    )


def next_projection(projection: Array, slopes: Array, power: float, diagonal: bool) -> Array:
    """A power of the average gradient outer product (Radhakrishnan et al. 2024), as a map from the inputs."""
    slopes = slopes * projection if projection.ndim == 1 else slopes @ projection.T
    slopes = slopes / (np.abs(slopes).max() + F(1e-30))
    if diagonal:
        return np.square(slopes).sum(axis=0) ** F(power)
    if slopes.shape[1] > 2 * MOST_DIMENSIONS:  # find the leading directions without the whole matrix
        basis = np.linalg.qr(slopes.T @ (slopes @ slopes[:: max(1, len(slopes) // 80)][:80].T))[0]
        slopes = slopes @ basis
    else:
        basis = np.eye(slopes.shape[1], dtype=F)
    values, vectors = np.linalg.eigh((slopes.T @ slopes).astype(float))
    lengths = np.maximum(values[::-1], 0) ** power
    kept = min(np.searchsorted(np.cumsum(lengths**2), 0.9995 * (lengths**2).sum()) + 1, MOST_DIMENSIONS)
    return (basis @ vectors[:, ::-1][:, :kept] * lengths[:kept]).astype(F)
