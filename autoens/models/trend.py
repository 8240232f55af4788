"""A straight line in time, which carries on past the training rows where trees and kernels would level off."""

from dataclasses import dataclass

import numpy as np

from autoens.core.ensemble import cost_of
from autoens.core.model import Model, storable
from autoens.core.rows import Array, Rows


@storable("trend")
@dataclass(frozen=True, eq=False)
class Trend:
    """The slope is common to all rows, plus a departure for each value of some columns, such as each store."""

    column: int  # of `rows.values`, the time
    origin: float
    slope: float
    departures: tuple[tuple[int, Array, Array], ...] = ()  # each a column, its sorted values, and their slopes

    def at(self, rows: Rows) -> Array:
        """Give its height at each row, as one column."""
        slopes = np.full(len(rows), self.slope)
        for column, values, own in self.departures:
            places = np.searchsorted(values, rows.values[:, column]).clip(max=len(values) - 1)
            slopes += np.where(values[places] == rows.values[:, column], own[places], 0)
        return (slopes * np.nan_to_num(rows.values[:, self.column].astype(np.float64) - self.origin))[:, None]


@storable("trended")
@dataclass(frozen=True, eq=False)
class Trended:
    """A model of what a trend leaves, with the trend added back."""

    model: Model
    trend: Trend

    @property
    def cost(self) -> float:
        return cost_of([self.model])

    def predict(self, rows: Rows) -> Array:
        return self.model.predict(rows) + self.trend.at(rows)
