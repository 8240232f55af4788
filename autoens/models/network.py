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
    """The plain inputs, then each place's row of the table, interpolated."""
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


@storable("embedding")
@dataclass(frozen=True, eq=False)
class Embedding:
    """Piecewise-linear curves for numbers (Gorishniy et al. 2022) and look-ups for categories, in one table."""

    columns: Array  # int64 columns of `rows.values`: numbers first, one per row of `knots`
    knots: Array  # float32, ascending; a number has a row of the table for each
    starts: Array  # int64: each column's first row of the table, then the end
    table: Array  # float32, with one spare row at the end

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
        require(self._width <= rows.values.shape[1], "network")
        return locate(rows.values, self.columns, self.knots, self.starts)


@storable("network")
@dataclass(frozen=True, eq=False)
class Network:
    """ReLU layers on `rows.scaled` and the embeddings, or on `rows.dense` where there is no embedding."""

    embedding: Embedding | None
    weights: tuple[Array, ...]  # float32, inputs x outputs
    biases: tuple[Array, ...]
    link: Link
    scale: float = 1.0  # the last layer's output is multiplied by this
    offset: float = 0.0  # and this is added

    @cached_property
    def cost(self) -> float:
        return 100 + sum(0.04 * weights.size + 2 * len(weights) for weights in self.weights)

    def predict(self, rows: Rows) -> Array:
        if self.embedding is None:
            signal = rows.dense
        else:
            signal = embed(rows.scaled, self.embedding.places(rows), self.embedding.table)
        for layer, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if layer:
                np.maximum(signal, 0, out=signal)
            require(weights.shape == (signal.shape[1], len(bias)), "network")
            signal = affine(signal, weights, bias)
        return linked(signal.astype(np.float64) * self.scale + self.offset, self.link)
