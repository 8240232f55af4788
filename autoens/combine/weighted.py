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
    weights: Array
    intercept: Array | None = None  # per column, added to the sum
    in_logs: bool = False  # sum log probabilities, then normalise
    least: float | None = None  # a predicted number is raised to this
    bends: Array | None = None  # per candidate, from -1 to 1: the signed share of its weight that goes to `root_of`

    @cached_property
    def _used(self) -> Array:
        return self.weights[self.weights != 0]

    def combine(self, predictions: Array, rows: Rows) -> Array:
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
