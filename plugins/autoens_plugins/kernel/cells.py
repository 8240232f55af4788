"""Kernel ridge regression on the cells of a partition, as in xRFM (Beaglehole et al. 2025).

Time then grows with the rows, and not with their cube.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from autoens.plugin import Array, Kernel, gram
from autoens_plugins.descent import F

OVERLAP = 0.06  # each side of a cut also learns from this share of the rows beyond it
LARGEST_CELL, SMALLEST_CELL, HALVING_MARGIN = 4500, 700, 1.8  # rows; only a cell of 1.8 times the smallest is halved
FEWEST_ROWS, MOST_ROWS = 500, 100_000  # up to the fewest are solved whole, whatever the effort
SHRINK = 0.85  # the factor on the rows, when no partition of them is affordable
CUT_ROWS, POWER_STEPS = 1000, 4  # to estimate a cell's longest axis
LARGEST_RIDGE = 1e6  # keeps the ridge finite for a row of almost no weight
RIDGE_FACTORS = (1, 10, 100, 1e4)  # tried in turn, since the factorisation may fail in single precision
# The cost model, in seconds of one typical core: per rows cubed, per pair of rows, and per dimension of each pair.
SECONDS_PER_CUBE, SECONDS_PER_PAIR, SECONDS_PER_DIMENSION = 4.8e-12, 1.0e-9, 3e-11


def seconds_to_solve(count: float, width: int) -> float:
    """Estimate the cost of building and factorising the kernel matrix of `count` rows."""
    return SECONDS_PER_CUBE * count**3 + count**2 * (SECONDS_PER_PAIR + SECONDS_PER_DIMENSION * width)


def affordable_cells(count: int, width: int, seconds: float) -> tuple[int, int]:
    """How many of the rows to use, and how often to halve them."""
    count, depth = min(count, MOST_ROWS), 0
    while True:
        cell = count * (0.5 + OVERLAP) ** depth
        if count <= FEWEST_ROWS or (cell <= LARGEST_CELL and 2**depth * seconds_to_solve(cell, width) <= seconds):
            return count, depth
        count, depth = (count, depth + 1) if cell > SMALLEST_CELL * HALVING_MARGIN else (int(SHRINK * count), 0)


def fit_cells(
    projection: Array,
    points: Array,
    targets: Array,
    ridges: Array,
    shape: Any,
    partition: tuple[Array, Array],
    expired: Callable[[], bool],
    heights: tuple[float, ...] = (),
) -> Kernel:
    """A model of the targets at the projected points. Raises TimeoutError if time is up between two cells."""
    (cuts, cells), ridges = partition, np.minimum(ridges, LARGEST_RIDGE).astype(F)
    coefficients = np.zeros((*cells.shape, targets.shape[1]), F)
    for index, cell in enumerate(cells):
        if index and expired():
            raise TimeoutError
        for boost in RIDGE_FACTORS:
            lower = gram(points[cell], None, shape, heights)
            lower[np.diag_indices_from(lower)] += boost * ridges[cell]
            factor, failed = lapack.spotrf(lower.T, lower=False, overwrite_a=True, clean=False)
            if not failed:
                coefficients[index] = lapack.spotrs(factor, targets[cell], lower=False)[0]
                break
    return Kernel(projection, cuts, points[cells], coefficients, np.zeros(targets.shape[1]), shape, "identity", heights)


def halved(points: Array, depth: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Halve the rows `depth` times along their longest axis. Returns the cuts, and cells x rows."""
    cuts, cells = [], [np.arange(len(points))]
    for _ in range(depth):
        halves = []
        for cell in cells:
            sample = points[rng.choice(cell, CUT_ROWS)]
            sample = sample - sample.mean(axis=0)
            normal = rng.standard_normal((points.shape[1],), F)
            for _ in range(POWER_STEPS):  # left unconverged, so that folds cut in different places
                normal = sample.T @ (sample @ normal)
                normal /= np.linalg.norm(normal) + F(1e-30)
            along = points[cell] @ normal
            order, size = np.argsort(along), int(np.ceil(len(cell) * (0.5 + OVERLAP)))
            cuts.append(np.append(normal, np.median(along)))
            halves += [cell[order[:size]], cell[order[-size:]]]
        cells = halves
    return np.array(cuts, F).reshape(len(cuts), points.shape[1] + 1), np.array(cells)
