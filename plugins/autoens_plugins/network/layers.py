"""The network as it is trained: its forward and backward passes."""

from __future__ import annotations

import itertools
from dataclasses import replace
from typing import Any

import numpy as np

from autoens import Array, Embedding, Rows, embed
from autoens_plugins.network.optimiser import F, Parameter, compiled

KNOTS = 24
MOST_LEVELS = 2000
MOST_INPUTS = 320
MASK_OFFSETS = 257  # dropout masks are windows on one random block, which is far cheaper than drawing each


@compiled
def _activate(signal: Array, bias: Array, kept: Array) -> None:
    for row in range(len(signal)):
        for j in range(len(bias)):
            signal[row, j] = max(signal[row, j] + bias[j], F(0)) * kept[row, j]


@compiled
def _pass_back(delta: Array, signal: Array, factor: float) -> Array:
    """Take the delta back through the activation, in place. Returns the bias's gradient."""
    total = np.zeros(delta.shape[1], np.float32)
    for row in range(len(delta)):
        for j in range(len(total)):
            delta[row, j] *= F(factor) if signal[row, j] > 0 else F(0)
            total[j] += delta[row, j]
    return total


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


def blank_embedding(rows: Rows, size: int) -> Embedding:
    """Knots at the quantiles of each number with several values, and a row for each category that is not rare."""
    sample = np.sort(rows.numbers[:: len(rows) // 5000 + 1], axis=0)
    varied = np.flatnonzero((np.diff(sample, axis=0) > 0).sum(axis=0) >= 2)
    if not size or len(varied) > MOST_INPUTS / 2:
        varied = varied[:0]
    knots = np.array([_knots(sample[:, column]) for column in varied], F).reshape(-1, KNOTS)
    levels = [np.flatnonzero(np.bincount(codes[codes >= 0]) >= 3).max(initial=0) + 1 for codes in rows.codes.T]
    heights = [KNOTS + 1] * len(varied) + [min(count, MOST_LEVELS) + 1 for count in levels]
    columns = np.append(varied, np.arange(rows.numbers.shape[1], rows.values.shape[1]))
    size = max(1, min(size or 4, (MOST_INPUTS - rows.scaled.shape[1]) // max(len(columns), 1)))
    return Embedding(columns, knots, np.append(0, np.cumsum(heights, dtype=int)), np.zeros((sum(heights) + 1, size), F))


class Layers:
    def __init__(self, rows: Rows, outputs: int, params: dict[str, Any], rng: np.random.Generator) -> None:
        self.rng, self.embedding = rng, blank_embedding(rows, params["embedding"])
        table, self.curves = self.embedding.table, len(self.embedding.knots)
        self.plain_width = rows.scaled.shape[1]
        self.sizes = [self.plain_width + len(self.embedding.columns) * table.shape[1]]
        self.sizes += [params["width"]] * params["depth"] + [outputs]
        self.weights = [
            Parameter(
                rng.normal(size=(a, b)) / np.sqrt(a) * (0.1 if at == params["depth"] else 1),
                rotated=True,
            )
            for at, (a, b) in enumerate(itertools.pairwise(self.sizes))
        ]
        self.biases = [Parameter(np.zeros(size)) for size in self.sizes[1:]]
        # A number's curve is a sum of waves whose heights fall with their frequency, so that it starts out smooth.
        frequency = np.arange(1, KNOTS + 1)
        self.waves = np.eye(KNOTS + 1, dtype=F)
        self.waves[1:, 1:] = np.cos(np.pi * np.outer(np.linspace(0, 1, KNOTS), frequency)) / np.hypot(
            1, frequency / (3 * params["roughness"])
        )
        self.table = Parameter(rng.normal(size=table.shape) * 0.1)
        self.params = params

    def regularise(self, strength: float, batch: int) -> None:
        self.keep = 1 - strength * self.params["dropout"]
        self.masks = ((self.rng.random((batch + MASK_OFFSETS, self.params["width"])) < self.keep) / self.keep).astype(F)
        for parameter in (*self.weights, self.table):
            parameter.decay = strength * self.params["weight_decay"]

    def _through_waves(self, table: Array, waves: Array) -> Array:
        table, height = table.copy(), self.curves * len(waves)
        table[:height] = (waves @ table[:height].reshape(self.curves, len(waves), table.shape[1])).reshape(
            height, table.shape[1]
        )
        return table

    def forward(self, plain: Array, places: Array) -> list[Array]:
        """Each layer's input, then the scores, with dropout."""
        signals = [embed(plain, places, self._through_waves(self.table.value, self.waves))]
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            signals.append(signals[-1] @ weights.value)
            _activate(signals[-1], bias.value, self.masks[self.rng.integers(MASK_OFFSETS) :])
        return [*signals, signals[-1] @ self.weights[-1].value + self.biases[-1].value]

    def backward(self, signals: list[Array], places: Array, delta: Array, *schedule: Any) -> None:
        """Update every parameter, given the loss's gradient by the scores."""
        self.biases[-1].update(delta.sum(axis=0), *schedule)
        for layer in reversed(range(len(self.weights))):
            weights, gradient = self.weights[layer], signals[layer].T @ delta
            if layer:
                delta = delta @ weights.value.T
                self.biases[layer - 1].update(_pass_back(delta, signals[layer], 1 / self.keep), *schedule)
            elif places.shape[1]:
                by_row = _table_gradient(delta @ weights.value[self.plain_width :].T, places, len(self.table.value))
                self.table.update(self._through_waves(by_row, self.waves.T), *schedule)
            weights.update(gradient, *schedule)

    def averaged(self) -> tuple[Embedding, tuple[Array, ...], tuple[Array, ...]]:
        embedding = replace(self.embedding, table=self._through_waves(self.table.average, self.waves))
        weights, biases = (tuple(part.average.copy() for part in parts) for parts in (self.weights, self.biases))
        return embedding, weights, biases
