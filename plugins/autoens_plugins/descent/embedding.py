"""An embedding table as it is learned: smooth curves for numbers, and look-ups for categories.

A value's *place* is its fractional row in the table: its embedding is interpolated between the two rows around it.
"""

from dataclasses import replace

import numpy as np

from autoens.plugin import Array, Embedding, Rows
from autoens_plugins.descent import F, compiled

KNOTS, KNOT_ROWS = 24, 5000  # per curve, and the rows sampled to place them
MOST_LEVELS, FEWEST_PER_LEVEL = 2000, 3  # levels per category, and rows per level; rarer levels share one embedding
MOST_INPUTS = 320  # embeddings shrink to keep the network's input about this wide
CATEGORY_SIZE = 4  # of a category's embedding, when `size` is 0 and numbers get none
CUTOFF_FREQUENCY = 3  # at a roughness of 1; cosines of higher frequency are damped


@compiled
def _table_gradient(delta: Array, places: Array, height: int) -> Array:
    size = delta.shape[1] // places.shape[1]
    gradient = np.zeros((height, size), np.float32)
    for row in range(len(places)):
        for j in range(places.shape[1]):
            below = np.uint32(places[row, j])
            beyond, above = places[row, j] - F(below), np.uint32(below + 1)
            for k in range(size):
                slope = delta[row, np.uint32(j * size + k)]
                gradient[below, k] += slope - beyond * slope
                gradient[above, k] += beyond * slope
    return gradient


def _knots(values: Array) -> Array:
    """Quantiles, with repeats counting for less, so that one common value cannot take most of the knots."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    mass = np.sqrt(counts)
    middles = np.cumsum(mass) - mass / 2
    return np.interp(np.linspace(middles[0], middles[-1], KNOTS), middles, distinct)


def blank_embedding(rows: Rows, size: int, categories: bool = True) -> Embedding:
    """A table of zeros, with knots for each number of three or more values, and a row for each common category."""
    sample = np.sort(rows.numbers[:: len(rows) // KNOT_ROWS + 1], axis=0)
    varied = np.flatnonzero((np.diff(sample, axis=0) > 0).sum(axis=0) >= 2)
    if not size or len(varied) > MOST_INPUTS / 2:
        varied = varied[:0]
    knots = np.array([_knots(sample[:, column]) for column in varied], F).reshape(-1, KNOTS)
    coded = rows.codes.T[: None if categories else 0]
    levels = [np.flatnonzero(np.bincount(codes[codes >= 0]) >= FEWEST_PER_LEVEL).max(initial=0) + 1 for codes in coded]
    lengths = [KNOTS + 1] * len(varied) + [min(int(count), MOST_LEVELS) + 1 for count in levels]
    columns = np.append(varied, rows.numbers.shape[1] + np.arange(len(levels)))
    size = max(1, min(size or CATEGORY_SIZE, (MOST_INPUTS - rows.scaled.shape[1]) // max(len(columns), 1)))
    return Embedding(columns, knots, np.append(0, np.cumsum(lengths, dtype=int)), np.zeros((sum(lengths) + 1, size), F))


class Waves:
    """Learns each number's curve as a sum of cosines, damped at high frequencies, so that it starts smooth."""

    def __init__(self, blank: Embedding, roughness: float) -> None:
        self.blank, frequency = blank, np.arange(1, KNOTS + 1)
        self._basis = np.eye(KNOTS + 1, dtype=F)
        self._basis[1:, 1:] = np.cos(np.pi * np.outer(np.linspace(0, 1, KNOTS), frequency))
        self._basis[1:, 1:] /= np.hypot(1, frequency / (CUTOFF_FREQUENCY * roughness))

    def _transformed(self, basis: Array, table: Array) -> Array:
        table, curves, size = table.copy(), len(self.blank.knots), table.shape[1]
        of_numbers = table[: curves * len(basis)].reshape(curves, len(basis), size)
        of_numbers[:] = basis @ of_numbers
        return table

    def table(self, learned: Array) -> Array:
        """Convert the learned coefficients to the values at the knots."""
        return self._transformed(self._basis, learned)

    def embedding(self, learned: Array) -> Embedding:
        """The finished embedding for the learned coefficients."""
        return replace(self.blank, table=self.table(learned))

    def gradient(self, delta: Array, places: Array) -> Array:
        """Backpropagate `delta`, the gradient of the embedded values at these places, to the learned coefficients."""
        d_table = _table_gradient(np.ascontiguousarray(delta), places, len(self.blank.table))
        return self._transformed(self._basis.T, d_table)
