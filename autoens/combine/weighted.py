"""A blend that is a weighted sum, of predictions or of their logarithms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoens.core.link import log_of, softmax
from autoens.core.model import storable
from autoens.core.rows import Array, Rows

ROOT_SCALE = 3  # so that roots of probabilities vary about as much as their logarithms do


def root_of(probabilities: Array) -> Array:
    """The second term of a blend of three classes or more."""
    return ROOT_SCALE * np.sqrt(np.abs(probabilities))


@storable("weighted")
@dataclass(frozen=True, eq=False)
class Weighted:
    """A `Blend` that is a weighted sum of the members' predictions, or of their logarithms.

    Parameters
    ----------
    weights : ndarray of shape (candidates,)
        A candidate of weight 0 is left out of the ensemble.
    intercept : ndarray of shape (width,), optional
        Added to the sum.
    in_logs : bool, default=False
        Whether to sum log probabilities and then normalise.
    least : float, optional
        A floor for a predicted number.
    bends : ndarray of shape (candidates,), optional
        From -1 to 1: the signed share of each weight that goes to the scaled square root of the probabilities.
    """

    weights: Array
    intercept: Array | None = None
    in_logs: bool = False
    least: float | None = None
    bends: Array | None = None

    @cached_property
    def _used(self) -> Array:
        return self.weights[self.weights != 0]

    def combine(self, predictions: Array, rows: Rows) -> Array:
        """Turn members x rows x width into rows x width; see `Blend.combine`."""
        terms = log_of(predictions) if self.in_logs else predictions
        if self.bends is not None:
            bends = self.bends[self.weights != 0, None, None]
            terms = (1 - np.abs(bends)) * terms + bends * root_of(predictions)
        total = np.einsum("m,mrk->rk", self._used, terms)
        if self.intercept is not None:
            total += self.intercept
        if self.least is not None:
            total = np.maximum(total, self.least)
        return softmax(total) if self.in_logs else total
