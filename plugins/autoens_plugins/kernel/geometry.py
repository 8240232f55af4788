"""What a sum of kernels learns: a curve for each number, and for each kernel a distance metric and a height.

A *height* is a kernel's weight in the sum. A name such as `d_points` is the loss's gradient with respect to `points`.
"""

from typing import Any

import numpy as np

from autoens.plugin import Array, Embedding, Rows, embed
from autoens_plugins.descent import F
from autoens_plugins.descent.embedding import Waves, blank_embedding
from autoens_plugins.descent.optimisers import Scales
from autoens_plugins.kernel.axes import MOST_DIMENSIONS, leading_axes

WIDEST_MIXED, MIXING_ENTRIES_PER_ROW = 100, 3  # a matrix that mixes more columns, or has more entries, is not learned
FIRST_RIDGE, LEAST_RIDGE = 0.05, 3e-4
MIXING_PRIOR, CURVE_PRIOR = 0.3, 60.0  # L2 penalties, as multiples of the penalty on the columns' scales
CURVE_RATE, MIXING_RATE = 0.12, 0.45  # learning rates, as multiples of the parameter `learning_rate`
HEIGHT_RATE, RIDGE_RATE = 0.2, 0.3  # fixed learning rates
CURVE_ROUGHNESS = 0.3  # see `Waves`
DISTANCE_ROWS = 2000  # to estimate the typical distance between rows
LAPLACE_REACH, MATERN_REACH = 2.0, 0.8  # the first kernel's starting bandwidth, in typical distances
# At the start, in logs: how far bandwidth and height fall from the first kernel to the last; and the scales' noise.
REACH_FALL, HEIGHT_FALL, JITTER = 1.6, 1.5, 0.3


class Geometry:
    """Maps rows to one set of points per kernel. The kernels start with bandwidths from wide to narrow."""

    def __init__(self, rows: Rows, params: dict[str, Any], rng: np.random.Generator) -> None:
        count, width, rate = params["kernels"], rows.dense.shape[1], params["learning_rate"]
        self.waves = Waves(blank_embedding(rows, int(params["curves"]), categories=False), CURVE_ROUGHNESS)
        self._curved = self.waves.blank.columns
        self._curves = Scales(self.waves.blank.table[:, :1], CURVE_RATE * rate, shared=1)
        widths = np.append(np.ones(rows.scaled.shape[1], int), rows.layout.one_hot_widths)
        self._column = np.repeat(np.arange(len(widths)), widths)  # the levels of a category share one scale
        typical = np.sqrt(2 * rows.dense[:DISTANCE_ROWS].var(axis=0).sum()) or 1.0
        shorter = np.linspace(0, 1, count)[:, None]
        jitter = JITTER * rng.normal(size=(count, self._column[-1] + 1))
        self._scales = Scales(jitter, rate)
        reach = LAPLACE_REACH if params["shape"] == "laplace" else MATERN_REACH
        self._sizes = Scales(REACH_FALL * shorter - np.log(reach * typical), rate / 2)
        self._heights = Scales(-HEIGHT_FALL * shorter[:, 0], HEIGHT_RATE)
        self._ridge = Scales([np.log(FIRST_RIDGE)], RIDGE_RATE)
        self._scaled = np.empty(0, F)  # of the latest `points`, for `update`
        self._mixing = None
        if params["turned"] and width <= min(WIDEST_MIXED, np.sqrt(MIXING_ENTRIES_PER_ROW * len(rows))):
            self._mixing = Scales(np.zeros((count, width, width)), MIXING_RATE * rate / np.sqrt(width), shared=1)

    @property
    def heights(self) -> Array:
        """Each kernel's weight, relative to the first."""
        return np.exp(self._heights.value - self._heights.value[0])

    @property
    def ridge(self) -> float:
        """The penalty added to the kernel matrix's diagonal."""
        return float(np.exp(self._ridge.value[0])) + LEAST_RIDGE

    def raise_ridge(self) -> None:
        """Multiply the ridge by e, after a failed factorisation."""
        self._ridge.value += 1

    @property
    def _factors(self) -> Array:
        return np.exp(self._scales.value[:, self._column] + self._sizes.value)[:, None]

    def _inputs(self, dense: Array, places: Array) -> Array:
        inputs = dense.copy()
        inputs[:, self._curved] += embed(dense[:, :0].copy(), places, self.waves.table(self._curves.value))
        return inputs

    def points(self, dense: Array, places: Array) -> Array:
        """Map rows to an array of kernels x rows x dimensions."""
        self._scaled = scaled = self._inputs(dense, places) * self._factors
        return scaled if self._mixing is None else scaled + scaled @ self._mixing.value

    def distances(self, dense: Array) -> Array:
        """Approximate squared distances from the first of these rows, by the columns' scales alone."""
        return np.square(dense - dense[0]) @ np.square(self._factors).sum(axis=0)[0]

    def update(
        self,
        d_points: Array,
        d_heights: Array,
        d_ridge: float,
        places: Array,
        prior: float,
        step: int,
        rate_factor: float,
    ) -> None:
        """Take one step, given the gradients for the latest `points` and for the logs of the heights and the ridge."""
        if mixing := self._mixing:
            d_mixing = self._scaled.swapaxes(1, 2) @ d_points
            d_points = d_points + d_points @ mixing.value.swapaxes(1, 2)
            mixing.update(d_mixing + prior * MIXING_PRIOR * d_points.shape[2] * mixing.value, step, rate_factor)
        if len(self._curved):
            d_inputs = (d_points[:, :, self._curved] * self._factors[:, :, self._curved]).sum(axis=0)
            d_penalty = prior * CURVE_PRIOR * self._curves.value
            self._curves.update(self.waves.gradient(d_inputs, places) + d_penalty, step, rate_factor)
        d_factors = np.einsum("krd,krd->kd", d_points, self._scaled)
        d_scales = np.array([np.bincount(self._column, one) for one in d_factors])
        spread = self._scales.value - self._scales.value.mean(axis=1, keepdims=True)
        self._scales.update(d_scales + prior * spread, step, rate_factor)
        self._sizes.update(d_factors.sum(axis=1, keepdims=True), step, rate_factor)
        self._heights.update(np.append(0, d_heights[1:]), step, rate_factor)
        self._ridge.update(np.array([d_ridge]), step, rate_factor)

    def projection(self, dense: Array, places: Array) -> tuple[Embedding, Array]:
        """The same map for a `Kernel`, on each kernel's leading axes among these rows."""
        maps = []
        for kernel, points in enumerate(self.points(dense, places)):
            axes = leading_axes(points - points.mean(axis=0))[1][:, :MOST_DIMENSIONS]
            if self._mixing:
                axes = axes + self._mixing.value[kernel] @ axes
            maps.append(np.pad(self._factors[kernel].T * axes, ((0, 0), (0, -axes.shape[1] % 4))))
        joined = np.hstack(maps).astype(F)
        return self.waves.embedding(self._curves.value), np.vstack([joined, joined[self._curved]])
