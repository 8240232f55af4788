"""Trees with something more than their sum: a median, or what bagging found out along the way."""

from dataclasses import dataclass

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import Array, Rows
from autoens.models.trees import Trees


@storable("median-of-trees")
@dataclass(frozen=True, eq=False)
class MedianOfTrees:
    """A `Model` that predicts the weighted median of its trees, as AdaBoost.R2 does.

    Parameters
    ----------
    trees : Trees
        Each tree writes to a score of its own.
    weights : ndarray of shape (trees,)
    """

    trees: Trees
    weights: Array

    @property
    def cost(self) -> float:
        """About how many nanoseconds of one core a row takes."""
        return self.trees.cost + 30 * len(self.weights)

    def predict(self, rows: Rows) -> Array:
        """Predict rows x width; see `Model.predict`."""
        each = self.trees.predict(rows)
        order = np.argsort(each, axis=1, kind="stable")
        passed = np.cumsum(self.weights[order], axis=1)
        middle = (passed >= passed[:, -1:] / 2).argmax(axis=1, keepdims=True)
        return np.take_along_axis(each, np.take_along_axis(order, middle, axis=1), axis=1)


@storable("bagged")
@dataclass(frozen=True, eq=False)
class Bagged:
    """A `Model` of bagged trees, with their out-of-bag score and importances.

    Parameters
    ----------
    trees : Trees
    oob_score : float
        Accuracy or R², with each row predicted by the trees that did not see it; NaN if there are none.
    importances : ndarray
        For each column of the user's table, its share of the fall in impurity.
    """

    trees: Trees
    oob_score: float
    importances: Array

    @property
    def cost(self) -> float:
        """About how many nanoseconds of one core a row takes."""
        return self.trees.cost

    def predict(self, rows: Rows) -> Array:
        """Predict rows x width; see `Model.predict`."""
        return self.trees.predict(rows)
