"""Classes as mixtures of heavy-tailed ellipsoids."""

from dataclasses import dataclass

import numpy as np

from autoens.core.link import softmax
from autoens.core.model import storable
from autoens.core.rows import Array, Rows
from autoens.models.compiled import affine, require

DEGREES_OF_FREEDOM = 30
FARTHEST = 60  # in log density, that a class can lie behind the likeliest


@storable("class-mixtures")
@dataclass(frozen=True, eq=False)
class ClassMixtures:
    """A `Model` in which each class is a mixture of Student's t distributions, with 30 degrees of freedom.

    Parameters
    ----------
    roots : float32 ndarray of shape (columns of `rows.dense`, components, dimensions)
    shifts : float32 ndarray of shape (components, dimensions)
        A row's distance from a component is the length of `row @ root + shift`.
    heights : ndarray of shape (components,)
        The log density at each centre, with the component's share of its class.
    starts : int ndarray of shape (classes,)
        Each class's first component.
    bias : ndarray of shape (classes,)
    sharpness : float, default=1.0
        The probabilities are the softmax of `sharpness * log densities + bias`.
    """

    roots: Array
    shifts: Array
    heights: Array
    starts: Array
    bias: Array
    sharpness: float = 1.0

    @property
    def cost(self) -> float:
        """About how many nanoseconds of one core a row takes."""
        return 0.04 * self.roots.size + self.shifts.size + 30 * len(self.heights)

    def log_densities(self, rows: Rows) -> Array:
        """Give rows x classes, less each row's largest."""
        require(self.roots.shape == (rows.dense.shape[1], *self.shifts.shape), "mixture")
        offsets = affine(rows.dense, self.roots.reshape(len(self.roots), -1), self.shifts.ravel())
        squares = np.square(offsets, out=offsets).reshape(len(rows), *self.shifts.shape).sum(axis=2, dtype=float)
        power = (DEGREES_OF_FREEDOM + self.shifts.shape[1]) / 2
        logs = np.logaddexp.reduceat(self.heights - power * np.log1p(squares / DEGREES_OF_FREEDOM), self.starts, axis=1)
        return np.maximum(logs - logs.max(axis=1, keepdims=True), -FARTHEST)

    def predict(self, rows: Rows) -> Array:
        """Predict rows x classes; see `Model.predict`."""
        return softmax(self.sharpness * self.log_densities(rows) + self.bias)
