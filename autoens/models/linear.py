"""Linear models, and the plain models and wrappers that need only NumPy."""

from dataclasses import dataclass

import numpy as np

from autoens.core.ensemble import cost_of
from autoens.core.link import Link, linked
from autoens.core.model import Model, storable
from autoens.core.rows import Array, Rows


@storable("linear")
@dataclass(frozen=True, eq=False)
class Linear:
    """A linear `Model`.

    Parameters
    ----------
    weights : ndarray of shape (columns of `rows.dense`, n_scores)
    bias : ndarray of shape (n_scores,)
    link : str or OwnLink
        From scores to predictions; see `linked`.
    word_weights : ndarray of shape (columns of `rows.words`, n_scores), optional
    bounded : bool, default=True
        Whether it reads `rows.dense`, where numbers level off far from their centre, or else `rows.unbounded`.
    """

    weights: Array
    bias: Array
    link: Link
    word_weights: Array | None = None
    bounded: bool = True

    @property
    def cost(self) -> float:
        """About how many nanoseconds of one core a row takes."""
        return 20 + 0.5 * self.weights.size

    def predict(self, rows: Rows) -> Array:
        """Predict rows x width; see `Model.predict`."""
        inputs = rows.dense if self.bounded else rows.unbounded
        scores = np.einsum("rc,cs->rs", inputs, self.weights, dtype=np.float64) + self.bias
        if self.word_weights is not None:
            scores += rows.words @ self.word_weights
        return linked(scores, self.link)


@storable("constant")
@dataclass(frozen=True, eq=False)
class Constant:
    """A `Model` that gives every row the same prediction.

    Parameters
    ----------
    prediction : ndarray of shape (width,)
    """

    prediction: Array
    cost = 1.0

    def predict(self, rows: Rows) -> Array:
        """Predict rows x width; see `Model.predict`."""
        return np.tile(self.prediction, (len(rows), 1))


@storable("exponentiated")
@dataclass(frozen=True, eq=False)
class Exponentiated:
    """A model of log(y + shift), brought back to the scale of y."""

    model: Model
    shift: float
    correction: float  # added in log space: the mean of a skewed number lies above its median
    ceiling: float  # in log space, so that extrapolation cannot explode

    @property
    def cost(self) -> float:
        return cost_of([self.model])

    def restore(self, logs: Array) -> Array:
        return np.exp(np.minimum(logs + self.correction, self.ceiling)) - self.shift

    def predict(self, rows: Rows) -> Array:
        return self.restore(self.model.predict(rows).astype(np.float64))
