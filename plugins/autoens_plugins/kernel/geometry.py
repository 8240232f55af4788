"""What a sum of kernels learns: a curve for each number, and for each kernel a metric and a height."""

from typing import Any

import numpy as np

from autoens.plugin import Array, Embedding, Rows, embed
from autoens_plugins.descent import F
from autoens_plugins.descent.embedding import Waves, blank_embedding
from autoens_plugins.descent.optimisers import Scales
from autoens_plugins.kernel.axes import MOST_DIMENSIONS, leading_axes

WIDEST_TURNED = 100
LEAST_RIDGE = 3e-4
TURN_PRIOR, CURVE_PRIOR = 0.3, 60.0  # how firmly these are held to their start, where the scales have 1


class Geometry:
    """Maps rows to one set of points per kernel. The kernels start at reaches from long to short."""

    def __init__(self, rows: Rows, params: dict[str, Any], rng: np.random.Generator) -> None:
        count, width, rate = params["kernels"], rows.dense.shape[1], params["learning_rate"]
        self.waves = Waves(blank_embedding(rows, int(params["curves"]), categories=False), roughness=0.3)
        self._curved = self.waves.blank.columns
        self._curves = Scales(self.waves.blank.table[:, :1], 0.12 * rate, shared=1)
        widths = np.append(np.ones(rows.scaled.shape[1], int), rows.layout.one_hot_widths)
        self._column = np.repeat(np.arange(len(widths)), widths)  # the levels of a category share one scale
        typical = np.sqrt(2 * rows.dense[:2000].var(axis=0).sum()) or 1.0
        shorter = np.linspace(0, 1, count)[:, None]
        jitter = 0.3 * rng.normal(size=(count, self._column[-1] + 1))
        self._scales = Scales(jitter, rate)
        reach = 2.0 if params["shape"] == "laplace" else 0.8
        self._sizes = Scales(1.6 * shorter - np.log(reach * typical), rate / 2)
        self._heights, self._ridge = Scales(-1.5 * shorter[:, 0], 0.2), Scales([np.log(0.05)], 0.3)
        self._scaled = np.empty(0, F)  # of the latest `points`, for `update`
        self._turns = None
        if params["turned"] and width <= min(WIDEST_TURNED, np.sqrt(3 * len(rows))):  # few rows would be overfitted
            self._turns = Scales(np.zeros((count, width, width)), 0.45 * rate / np.sqrt(width), shared=1)

    @property
    def heights(self) -> Array:
        return np.exp(self._heights.value - self._heights.value[0])

    @property
    def ridge(self) -> float:
        return float(np.exp(self._ridge.value[0])) + LEAST_RIDGE

    def raise_ridge(self) -> None:
        self._ridge.value += 1

    @property
    def _factors(self) -> Array:
        return np.exp(self._scales.value[:, self._column] + self._sizes.value)[:, None]

    def _inputs(self, dense: Array, places: Array) -> Array:
        inputs = dense.copy()
        inputs[:, self._curved] += embed(dense[:, :0].copy(), places, self.waves.table(self._curves.value))
        return inputs

    def points(self, dense: Array, places: Array) -> Array:
        """Kernels x rows x dimensions."""
        self._scaled = scaled = self._inputs(dense, places) * self._factors
        return scaled if self._turns is None else scaled + scaled @ self._turns.value

    def distances(self, dense: Array) -> Array:
        """Roughly, and squared, from the first of these rows."""
        return np.square(dense - dense[0]) @ np.square(self._factors).sum(axis=0)[0]

    def update(
        self, by_points: Array, by_heights: Array, by_ridge: float, places: Array, prior: float, step: int, pace: float
    ) -> None:
        """Descend the loss's gradients by the latest `points`, and by the logs of the heights and the ridge."""
        if turns := self._turns:
            by_turns = self._scaled.swapaxes(1, 2) @ by_points
            by_points = by_points + by_points @ turns.value.swapaxes(1, 2)
            turns.update(by_turns + prior * TURN_PRIOR * by_points.shape[2] * turns.value, step, pace)
        if len(self._curved):
            by_inputs = (by_points[:, :, self._curved] * self._factors[:, :, self._curved]).sum(axis=0)
            pull = prior * CURVE_PRIOR * self._curves.value
            self._curves.update(self.waves.gradient(by_inputs, places) + pull, step, pace)
        by_factors = np.einsum("krd,krd->kd", by_points, self._scaled)
        by_scales = np.array([np.bincount(self._column, one) for one in by_factors])
        spread = self._scales.value - self._scales.value.mean(axis=1, keepdims=True)
        self._scales.update(by_scales + prior * spread, step, pace)
        self._sizes.update(by_factors.sum(axis=1, keepdims=True), step, pace)
        self._heights.update(np.append(0, by_heights[1:]), step, pace)
        self._ridge.update(np.array([by_ridge]), step, pace)

    def projection(self, dense: Array, places: Array) -> tuple[Embedding, Array]:
        """The same map for a `Kernel`, on each kernel's leading axes among these rows."""
        maps = []
        for kernel, points in enumerate(self.points(dense, places)):
            axes = leading_axes(points - points.mean(axis=0))[1][:, :MOST_DIMENSIONS]
            if self._turns:
                axes = axes + self._turns.value[kernel] @ axes
            maps.append(np.pad(self._factors[kernel].T * axes, ((0, 0), (0, -axes.shape[1] % 4))))
        joined = np.hstack(maps).astype(F)
        return self.waves.embedding(self._curves.value), np.vstack([joined, joined[self._curved]])
