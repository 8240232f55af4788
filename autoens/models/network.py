"""Feed-forward networks whose inputs include learned embeddings of numbers and categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoens.core.link import Link, linked
from autoens.core.model import storable
from autoens.core.rows import Array, Rows
from autoens.models.compiled import affine, compiled, require


@compiled
def locate(values: Array, columns: Array, knots: Array, starts: Array) -> Array:
    """Each value's fractional row in the embedding table. A column's rows there begin with one for the unknown."""
    places = np.empty((len(values), len(columns)), np.float32)
    for row in range(len(values)):
        for j in range(len(columns)):
            value, place = values[row, columns[j]], np.float32(0)
            if j >= len(knots):
                if 0 <= value < starts[j + 1] - starts[j] - 1:
                    place = np.float32(1) + value
            elif value == value:
                passed = 0
                for k in range(knots.shape[1]):
                    passed += knots[j, k] <= value
                place = np.float32(max(passed, 1))
                if 0 < passed < knots.shape[1]:
                    place += (value - knots[j, passed - 1]) / (knots[j, passed] - knots[j, passed - 1])
            places[row, j] = starts[j] + place
    return places


@compiled
def embed(plain: Array, places: Array, table: Array) -> Array:
    """Append embeddings to plain inputs.

    Parameters
    ----------
    plain : ndarray of shape (rows, inputs)
    places : ndarray of shape (rows, embedded columns)
        From `Embedding.places`. A fractional place interpolates between two rows of `table`.
    table : ndarray of shape (entries, size)

    Returns
    -------
    float32 ndarray of shape (rows, inputs + embedded columns * size)
    """
    width, size = plain.shape[1], table.shape[1]
    out = np.empty((len(plain), width + places.shape[1] * size), np.float32)
    for row in range(len(plain)):
        for j in range(width):
            out[row, j] = plain[row, j]
        for j in range(places.shape[1]):
            below = np.uint32(places[row, j])
            beyond, above = places[row, j] - np.float32(below), np.uint32(below + 1)
            for k in range(size):
                out[row, np.uint32(width + j * size + k)] = table[below, k] + beyond * (
                    table[above, k] - table[below, k]
                )
    return out


@compiled
def rectify(signal: Array, softness: float) -> None:
    """Apply a network's activation in place."""
    if softness:
        for at in range(len(signal)):
            x = signal[at]
            signal[at] = np.float32(0.5) * x * (np.float32(1) + x / np.sqrt(x * x + softness * softness))
    else:
        for at in range(len(signal)):
            signal[at] = max(signal[at], np.float32(0))


@storable("embedding")
@dataclass(frozen=True, eq=False)
class Embedding:
    """Piecewise-linear curves for numbers (Gorishniy et al. 2022) and look-ups for categories, in one table.

    Parameters
    ----------
    columns : int64 ndarray
        Columns of `rows.values`: first the numbers, one for each row of `knots`, then the categories.
    knots : float32 ndarray of shape (numbers, knots)
        Ascending. A number has a row of `table` for each knot.
    starts : int64 ndarray of shape (columns + 1,)
        Each column's first row of `table`, which is for a missing or unseen value; then the end.
    table : float32 ndarray of shape (entries, size)
        With one spare row at the end.
    """

    columns: Array
    knots: Array
    starts: Array
    table: Array

    @cached_property
    def _width(self) -> int:
        sizes = np.diff(self.starts)
        require(
            len(sizes) == len(self.columns) and self.starts[0] == 0 and self.starts[-1] < len(self.table), "network"
        )
        require((sizes > 0).all() and (sizes[: len(self.knots)] > self.knots.shape[1]).all(), "network")
        require((self.columns >= 0).all() and (self.knots[:, 1:] >= self.knots[:, :-1]).all(), "network")
        return int(self.columns.max(initial=-1)) + 1

    def places(self, rows: Rows) -> Array:
        """Give each value's fractional row in `table`, as rows x `columns`, for `embed`."""
        require(self._width <= rows.values.shape[1], "network")
        return locate(rows.values, self.columns, self.knots, self.starts)


@storable("network")
@dataclass(frozen=True, eq=False)
class Network:
    """A `Model` of dense layers, with an activation between them.

    Parameters
    ----------
    embedding : Embedding or None
        The inputs are `rows.scaled` and then the embeddings; with None, they are `rows.dense`.
    weights : tuple of float32 ndarray of shape (inputs, outputs)
    biases : tuple of ndarray of shape (outputs,)
    link : str or OwnLink
        From scores to predictions; see `linked`.
    scale, offset : float, default=1.0 and 0.0
        The scores are `scale * output + offset`, from the last layer's output.
    softness : float, default=0.0
        The activation is `x (1 + x / hypot(x, softness)) / 2`. At 0 that is ReLU, and at 1 it is close to GELU.
    """

    embedding: Embedding | None
    weights: tuple[Array, ...]
    biases: tuple[Array, ...]
    link: Link
    scale: float = 1.0
    offset: float = 0.0
    softness: float = 0.0

    @cached_property
    def cost(self) -> float:
        """About how many nanoseconds of one core a row takes."""
        return 100 + sum(0.04 * weights.size + 2 * len(weights) for weights in self.weights)

    def predict(self, rows: Rows) -> Array:
        """Predict rows x width; see `Model.predict`."""
        if self.embedding is None:
            signal = rows.dense
        else:
            signal = embed(rows.scaled, self.embedding.places(rows), self.embedding.table)
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer:
                rectify(signal.reshape(-1), np.float32(self.softness))
            require(weights.shape == (signal.shape[1], len(bias)), "network")
            signal = affine(signal, weights, bias)
        return linked(signal.astype(np.float64) * self.scale + self.offset, self.link)
