"""Kernel machines: weighted similarities to stored centres, in a learned metric."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numba import njit

from autoens.core.link import Link, linked
from autoens.core.model import storable
from autoens.core.rows import Array, Rows
from autoens.models.compiled import affine, compiled, require
from autoens.models.network import Embedding, embed

# Of the distance d: exp(-d), (1 + d) exp(-d), exp(-d^2), and exp(-d) of the city-block distance.
type Shape = Literal["laplace", "matern", "gaussian", "manhattan"]
SHAPES: tuple[Shape, ...] = get_args(Shape.__value__)
LAPLACE, MATERN, GAUSSIAN, MANHATTAN = range(4)
F: Any = np.float32


@compiled
def _decay(x: float) -> float:
    """exp(-x) to within 1e-6, in a form that the compiler can vectorise."""
    t = min(x, F(60)) * F(1 / 8)
    grown = F(1) + t * (F(1) + t * (F(1 / 2) + t * (F(1 / 6) + t * (F(1 / 24) + t * (F(1 / 120) + t * F(1 / 720))))))
    grown *= grown
    grown *= grown
    return F(1) / (grown * grown)


@compiled
def _similarities(point: Array, centers: Array, shape: int, out: Array) -> None:
    """Fill `out` for the first centres. They are columns, and their dimensions are a multiple of four."""
    count = len(out)
    for j in range(count):
        out[j] = 0
    for k in range(0, len(point), 4):
        p0, p1, p2, p3 = point[k], point[k + 1], point[k + 2], point[k + 3]
        if shape == MANHATTAN:
            for j in range(count):
                near = abs(centers[k, j] - p0) + abs(centers[k + 1, j] - p1)
                out[j] += near + abs(centers[k + 2, j] - p2) + abs(centers[k + 3, j] - p3)
        else:
            for j in range(count):
                a, b, c, d = centers[k, j] - p0, centers[k + 1, j] - p1, centers[k + 2, j] - p2, centers[k + 3, j] - p3
                out[j] = out[j] + a * a + b * b + c * c + d * d
    if shape == LAPLACE:
        for j in range(count):
            out[j] = _decay(np.sqrt(out[j]))
    elif shape == MATERN:
        for j in range(count):
            distance = np.sqrt(out[j])
            out[j] = (F(1) + distance) * _decay(distance)
    else:
        for j in range(count):
            out[j] = _decay(out[j])


@compiled
def _summed(point: Array, centers: Array, shape: int, heights: Array, out: Array, spare: Array) -> None:
    """As `_similarities`, for a sum of kernels, each of which has an equal share of the dimensions."""
    size = len(point) // (len(heights) + 1)
    _similarities(point[:size], centers, shape, out)
    for part in range(len(heights)):
        start, height = (part + 1) * size, heights[part]
        _similarities(point[start : start + size], centers[start:], shape, spare[: len(out)])
        for j in range(len(out)):
            out[j] += height * spare[j]


@compiled
def _gram(points: Array, centers: Array, shape: int, heights: Array, lower: bool) -> Array:
    out, spare = np.zeros((len(points), centers.shape[1]), np.float32), np.empty(centers.shape[1], np.float32)
    for row in range(len(points)):
        _summed(points[row], centers, shape, heights, out[row, : row + 1 if lower else len(spare)], spare)
    return out


@njit(cache=True, nogil=True, fastmath=True)
def _dot(a: Array, b: Array) -> float:
    total = F(0)
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@compiled
def _score(points: Array, cuts: Array, centers: Array, coefficients: Array, heights: Array, shape: int) -> Array:
    scores, near = np.empty((len(points), coefficients.shape[1])), np.empty(centers.shape[2], np.float32)
    cells, spare = np.zeros(len(points), np.int64), np.empty_like(near)
    for row in range(len(points)):
        while cells[row] < len(cuts):
            cut = cuts[cells[row]]
            cells[row] = 2 * cells[row] + (2 if _dot(points[row], cut) > cut[-1] else 1)
    for cell in range(len(centers)):  # cell by cell, so that its centres stay in cache
        for row in range(len(points)):
            if cells[row] - len(cuts) == cell:
                _summed(points[row], centers[cell], shape, heights, near, spare)
                for j in range(coefficients.shape[1]):
                    scores[row, j] = _dot(near, coefficients[cell, j])
    return scores


def padded(matrix: Array) -> Array:
    """As float32, with zero columns up to a multiple of four."""
    out = np.zeros((*matrix.shape[:-1], -(-matrix.shape[-1] // 4) * 4), np.float32)
    out[..., : matrix.shape[-1]] = matrix
    return out


def gram(points: Array, centers: Array | None, shape: Shape, heights: tuple[float, ...] = ()) -> Array:
    """Compute the kernel's similarities between points and centres.

    Parameters
    ----------
    points : ndarray of shape (points, dimensions)
    centers : ndarray of shape (centres, dimensions) or None
        None compares the points with each other, and fills only the lower triangle.
    shape, heights
        As in `Kernel`.

    Returns
    -------
    float32 ndarray of shape (points, centres)
    """
    columns = np.ascontiguousarray(padded(points if centers is None else centers).T)
    return _gram(padded(points), columns, SHAPES.index(shape), np.array(heights, F), centers is None)


@storable("kernel")
@dataclass(frozen=True, eq=False)
class Kernel:
    """A `Model` that adds up weighted similarities to stored centres.

    Hyperplanes divide the projected space into cells, each with its own centres. With no cuts there is one cell.

    Parameters
    ----------
    projection : ndarray of shape (inputs, dimensions) or (inputs,)
        A matrix, or one factor for each input. It includes the bandwidth.
    cuts : ndarray of shape (cells - 1, dimensions + 1)
        A complete binary tree in level order. Each row is a normal, then its offset.
    centers : ndarray of shape (cells, centres, dimensions)
    coefficients : ndarray of shape (cells, centres, n_scores)
    bias : ndarray of shape (n_scores,)
    shape : {"laplace", "matern", "gaussian", "manhattan"}
        Of the distance d: exp(-d), (1 + d) exp(-d), exp(-d^2), and exp(-d) of the city-block distance.
    link : str or OwnLink
        From scores to predictions; see `linked`.
    heights : tuple of float, default=()
        The weights of further kernels, added to the first. Each kernel then has an equal run of the dimensions, a
        multiple of four.
    curves : Embedding, optional
        Further inputs, after `rows.dense`.
    """

    projection: Array
    cuts: Array
    centers: Array
    coefficients: Array
    bias: Array
    shape: Shape
    link: Link
    heights: tuple[float, ...] = ()
    curves: Embedding | None = None

    @property
    def cost(self) -> float:
        """About how many nanoseconds of one core a row takes."""
        _, count, dimensions = self.centers.shape
        return (
            count * (0.6 * (1 + len(self.heights)) + 0.07 * dimensions + 0.05 * len(self.bias))
            + 0.05 * self.projection.size
        )

    @cached_property
    def _packed(self) -> tuple[Array, tuple[Array, ...]]:
        cells, count, dimensions = self.centers.shape
        require(self.cuts.shape == (cells - 1, dimensions + 1) and self.projection.shape[-1] == dimensions, "kernel")
        require(self.coefficients.shape[:2] == (cells, count), "kernel")
        require(not self.heights or dimensions % (4 * len(self.heights) + 4) == 0, "kernel")
        cuts = np.hstack([padded(self.cuts[:, :-1]), self.cuts[:, -1:]], dtype=np.float32)
        by_cell = (padded(self.centers), self.coefficients)
        by_column = (np.array(part.swapaxes(1, 2), F, order="C") for part in by_cell)
        return padded(self.projection), (cuts, *by_column, np.array(self.heights, F))

    def predict(self, rows: Rows) -> Array:
        """Predict rows x width; see `Model.predict`."""
        projection, arrays = self._packed
        inputs = rows.dense if self.curves is None else embed(rows.dense, self.curves.places(rows), self.curves.table)
        require(len(self.projection) == inputs.shape[1], "kernel")
        if projection.ndim == 1:
            points = padded(inputs) * projection
        else:
            points = affine(inputs, projection, np.zeros(projection.shape[1], np.float32))
        return linked(_score(points, *arrays, SHAPES.index(self.shape)) + self.bias, self.link)
