"""A fitted way to turn the members' predictions into one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from autoens.core.link import linked
from autoens.core.model import storable
from autoens.core.rows import Array, Rows

if TYPE_CHECKING:
    from autoens.core.objective import Objective


class Blend(Protocol):
    """What a combiner returns. Mark a dataclass `storable`, and it is saved without pickle."""

    @property
    def weights(self) -> Array:
        """One for each candidate. A candidate of weight 0 is left out of the ensemble."""

    def combine(self, predictions: Array, rows: Rows) -> Array:
        """Make one prediction for each row.

        Parameters
        ----------
        predictions : ndarray of shape (members, rows, width)
            Those of the candidates whose weight is not 0, in order.
        rows : Rows

        Returns
        -------
        ndarray of shape (rows, width)
        """


@storable("linked-sum")
@dataclass(frozen=True, eq=False)
class LinkedSum:
    """A `Blend` that is a weighted sum of the members' scores, under any objective's link.

    Parameters
    ----------
    weights : ndarray of shape (candidates,)
    intercept : ndarray of shape (n_scores,)
    objective : Objective
    """

    weights: Array
    intercept: Array
    objective: Objective

    def combine(self, predictions: Array, rows: Rows) -> Array:
        """See `Blend.combine`."""
        total = np.einsum("m,mrk->rk", self.weights[self.weights != 0], self.objective.scores_of(predictions))
        return linked(total + self.intercept, self.objective.link)
