"""Trees with something more than their sum: a median, or what bagging found out along the way."""

from dataclasses import dataclass

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import Array, Rows
from autoens.models.trees import Trees


@storable("median-of-trees")
@dataclass(frozen=True, eq=False)
class MedianOfTrees:
    """AdaBoost.R2's weighted median. Each tree has a score of its own."""

    trees: Trees
    weights: Array

    @property
    def cost(self) -> float:
        return self.trees.cost + 30 * len(self.weights)

    def predict(self, rows: Rows) -> Array:
        each = self.trees.predict(rows)
        order = np.argsort(each, axis=1, kind="stable")
        passed = np.cumsum(self.weights[order], axis=1)
        middle = (passed >= passed[:, -1:] / 2).argmax(axis=1, keepdims=True)
        return np.take_along_axis(each, np.take_along_axis(order, middle, axis=1), axis=1)


@storable("bagged")
@dataclass(frozen=True, eq=False)
class Bagged:
    trees: Trees
    oob_score: float  # accuracy or R², each row judged by the trees that did not see it; NaN if there are none
    importances: Array  # per column of the user's table, its share of the fall in impurity

    @property
    def cost(self) -> float:
        return self.trees.cost

    def predict(self, rows: Rows) -> Array:
        return self.trees.predict(rows)
