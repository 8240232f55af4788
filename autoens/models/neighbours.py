"""Nearest neighbours among stored rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import Array, Rows
from autoens.models.compiled import compiled, require


@compiled
def _nearest(queries: Array, columns: Array, count: int) -> tuple[Array, Array]:
    """Each query's nearest columns and their squared distances, nearest first. Ties go to the earlier column."""
    places, gaps = np.zeros((len(queries), count), np.int64), np.full((len(queries), count), np.inf)
    squares = np.empty(columns.shape[1], np.float32)
    for row in range(len(queries)):
        for j in range(len(squares)):
            squares[j] = 0
        for k in range(len(columns)):
            value = queries[row, k]
            for j in range(len(squares)):
                squares[j] += (columns[k, j] - value) * (columns[k, j] - value)
        for j in range(len(squares)):
            if squares[j] < gaps[row, count - 1]:
                at = count - 1
                while at and squares[j] < gaps[row, at - 1]:
                    places[row, at], gaps[row, at] = places[row, at - 1], gaps[row, at - 1]
                    at -= 1
                places[row, at], gaps[row, at] = j, squares[j]
    return places, gaps


@storable("neighbours")
@dataclass(frozen=True, eq=False)
class Neighbours:
    """A `Model` that averages the targets of the nearest stored rows.

    Parameters
    ----------
    points : ndarray of shape (points, columns)
        The stored rows, as in `rows.dense`.
    y : ndarray of shape (points,)
        Positions among the classes, or numbers.
    weight : ndarray of shape (points,)
    n_classes : int
        0 for numbers.
    count : int
        The number of neighbours.
    by_distance : bool
        Whether a neighbour's weight is divided by its distance.
    """

    points: Array
    y: Array
    weight: Array
    n_classes: int
    count: int
    by_distance: bool

    @property
    def cost(self) -> float:
        """About how many nanoseconds of one core a row takes."""
        return len(self.points) + 0.15 * self.points.size

    @cached_property
    def _columns(self) -> Array:
        require(0 < self.count <= len(self.points) == len(self.y) == len(self.weight), "neighbour")
        return np.ascontiguousarray(self.points.T, np.float32)

    def predict(self, rows: Rows) -> Array:
        """Predict rows x width; see `Model.predict`."""
        require(rows.dense.shape[1] == len(self._columns), "neighbour")
        places, gaps = _nearest(np.ascontiguousarray(rows.dense), self._columns, self.count)
        say = self.weight[places] / (np.sqrt(gaps + 1e-24) if self.by_distance else 1)
        say /= say.sum(axis=1, keepdims=True)
        if not self.n_classes:
            return (say * self.y[places]).sum(axis=1, keepdims=True)
        cells = np.arange(len(rows))[:, None] * self.n_classes + self.y[places]
        return np.bincount(cells.ravel(), say.ravel(), len(rows) * self.n_classes).reshape(len(rows), -1)
