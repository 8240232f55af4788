"""Blends other than a weighted sum, as the plain data that an archive holds."""

from dataclasses import dataclass

import numpy as np

from autoens.core.blend import Blend
from autoens.core.link import softmax
from autoens.core.model import Model, storable
from autoens.core.rows import Array, Layout, Rows

TRIM = 0.001  # how far probabilities are kept from 0 and 1 before their log odds are taken


def two_sided(values: Array) -> Array:
    """Turn a last axis of one fraction p into the probabilities 1 - p and p. A wider one is left as it is."""
    return values if values.shape[-1] > 1 else np.concatenate([1 - values, values], axis=-1)


def as_columns(predictions: Array) -> Array:
    """Turn candidates x rows x width into a table to learn from. Of two classes, only the second is kept."""
    return np.hstack(list(predictions[:, :, 1:] if predictions.shape[2] == 2 else predictions))


def _weighted_sum(weights: Array, terms: Array) -> Array:
    return np.einsum("m,mrk->rk", weights[weights != 0], terms)


@storable("log-odds")
@dataclass(frozen=True, eq=False)
class LogOdds:
    """A `Blend` that is a weighted sum of the log odds of classes, or of an outcome in [0, 1].

    Parameters
    ----------
    weights : ndarray of shape (candidates,)
    """

    weights: Array

    @staticmethod
    def terms(predictions: Array) -> Array:
        """Give what is summed: the logarithms of the probabilities, clipped to stay finite."""
        return np.log(np.clip(two_sided(predictions), TRIM, 1 - TRIM))

    def combine(self, predictions: Array, rows: Rows) -> Array:
        """Turn members x rows x width into rows x width; see `Blend.combine`."""
        return softmax(_weighted_sum(self.weights, self.terms(predictions)))[:, -predictions.shape[2] :]


@storable("logistic-blend")
@dataclass(frozen=True, eq=False)
class Logistic:
    """A `Blend` that is a logistic regression on the members' probabilities.

    Parameters
    ----------
    weights : ndarray of shape (candidates,)
    intercept : ndarray of shape (classes,)
    """

    weights: Array
    intercept: Array

    @staticmethod
    def terms(predictions: Array) -> Array:
        """Give what is summed. The first of two classes is zeroed, so that a weight is the usual coefficient."""
        return predictions * [0, 1] if predictions.shape[2] == 2 else predictions

    def combine(self, predictions: Array, rows: Rows) -> Array:
        """Turn members x rows x width into rows x width; see `Blend.combine`."""
        return softmax(_weighted_sum(self.weights, self.terms(predictions)) + self.intercept)


@storable("votes")
@dataclass(frozen=True, eq=False)
class Votes:
    """A `Blend` that gives each class its share of the members' votes.

    Parameters
    ----------
    weights : ndarray of shape (candidates,)
        They sum to 1.
    """

    weights: Array

    def combine(self, predictions: Array, rows: Rows) -> Array:
        """Turn members x rows x width into rows x width; see `Blend.combine`."""
        votes = predictions.argmax(axis=2)[:, :, None] == np.arange(predictions.shape[2])
        return _weighted_sum(self.weights, votes)


@storable("clipped")
@dataclass(frozen=True, eq=False)
class Clipped:
    """Keeps the members' predictions, and their blend, within a range."""

    blend: Blend
    low: float
    high: float

    @property
    def weights(self) -> Array:
        return self.blend.weights

    def combine(self, predictions: Array, rows: Rows) -> Array:
        return self.blend.combine(predictions.clip(self.low, self.high), rows).clip(self.low, self.high)


@storable("by-leaf")
@dataclass(frozen=True, eq=False)
class ByLeaf:
    """A blend for each leaf of a tree."""

    partition: Model  # predicts each row's leaf
    blends: tuple[Blend, ...]
    leaf_weights: Array  # leaves x candidates; a leaf's blend may have been offered only some of them

    @property
    def weights(self) -> Array:
        return np.abs(self.leaf_weights).mean(axis=0)

    def combine(self, predictions: Array, rows: Rows) -> Array:
        leaves, members = self.partition.predict(rows)[:, 0], self.weights != 0
        combined = np.empty(predictions.shape[1:])
        for leaf, blend in enumerate(self.blends):
            if (here := np.flatnonzero(leaves == leaf)).size:
                read = self.leaf_weights[leaf, members] != 0
                combined[here] = blend.combine(predictions[read][:, here], rows.take(here))
        return combined


@storable("layer")
@dataclass(frozen=True, eq=False)
class Layer:
    """Models that read the members' predictions, and a blend of their outputs."""

    weights: Array  # each member's share of the influence on the result, never 0
    layout: Layout
    models: tuple[Model, ...]
    blend: Blend

    def combine(self, predictions: Array, rows: Rows) -> Array:
        table = Rows.of_numbers(as_columns(predictions), self.layout)
        return self.blend.combine(np.array([model.predict(table) for model in self.models], np.float64), rows)
