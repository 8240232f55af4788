"""An embedding table as it is learned: smooth curves for numbers, and look-ups for categories."""

from dataclasses import replace

import numpy as np

from autoens.plugin import Array, Embedding, Rows
from autoens_plugins.descent import F, compiled

KNOTS = 24
MOST_LEVELS = 2000
MOST_INPUTS = 320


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
    """Knots at the quantiles of each number with several values, and a row for each category that is not rare."""
    sample = np.sort(rows.numbers[:: len(rows) // 5000 + 1], axis=0)
    varied = np.flatnonzero((np.diff(sample, axis=0) > 0).sum(axis=0) >= 2)
    if not size or len(varied) > MOST_INPUTS / 2:
        varied = varied[:0]
    knots = np.array([_knots(sample[:, column]) for column in varied], F).reshape(-1, KNOTS)
    coded = rows.codes.T[: None if categories else 0]
    levels = [np.flatnonzero(np.bincount(codes[codes >= 0]) >= 3).max(initial=0) + 1 for codes in coded]
    lengths = [KNOTS + 1] * len(varied) + [min(int(count), MOST_LEVELS) + 1 for count in levels]
    columns = np.append(varied, rows.numbers.shape[1] + np.arange(len(levels)))
    size = max(1, min(size or 4, (MOST_INPUTS - rows.scaled.shape[1]) // max(len(columns), 1)))
    return Embedding(columns, knots, np.append(0, np.cumsum(lengths, dtype=int)), np.zeros((sum(lengths) + 1, size), F))


class Waves:
    """A number's curve is learned as a sum of waves whose heights fall with their frequency, so it starts smooth."""

    def __init__(self, blank: Embedding, roughness: float) -> None:
        self.blank, frequency = blank, np.arange(1, KNOTS + 1)
        self._basis = np.eye(KNOTS + 1, dtype=F)
        self._basis[1:, 1:] = np.cos(np.pi * np.outer(np.linspace(0, 1, KNOTS), frequency))
        self._basis[1:, 1:] /= np.hypot(1, frequency / (3 * roughness))

    def _through(self, basis: Array, table: Array) -> Array:
        table, curves, size = table.copy(), len(self.blank.knots), table.shape[1]
        of_numbers = table[: curves * len(basis)].reshape(curves, len(basis), size)
        of_numbers[:] = basis @ of_numbers
        return table

    def table(self, learned: Array) -> Array:
        return self._through(self._basis, learned)

    def embedding(self, learned: Array) -> Embedding:
        return replace(self.blank, table=self.table(learned))

    def gradient(self, delta: Array, places: Array) -> Array:
        """By what is learned, from that by the embedded values at these places."""
        return self._through(self._basis.T, _table_gradient(np.ascontiguousarray(delta), places, len(self.blank.table)))
