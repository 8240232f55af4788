"""A line in time with its seasons, which carries on past the training rows where trees and kernels would level off."""

from dataclasses import dataclass

import numpy as np

from autoens.core.ensemble import cost_of
from autoens.core.model import Model, storable
from autoens.core.rows import Array, Rows

DAYS_IN_A_YEAR = 365.25


def annual_waves(days: Array, harmonics: int) -> Array:
    """Give the sines, then the cosines, of the year and its first overtones."""
    angles = np.outer(days, np.arange(1, harmonics + 1)) * (2 * np.pi / DAYS_IN_A_YEAR)
    return np.hstack([np.sin(angles), np.cos(angles)])


@storable("trend")
@dataclass(frozen=True, eq=False)
class Trend:
    """A slope and annual waves that all rows share, and a level and a slope for each value of some columns."""

    column: int  # of `rows.values`, the time
    origin: float
    slope: float
    waves: Array  # the heights of `annual_waves`; empty unless the time is a date
    effects: tuple[tuple[int, Array, Array, Array], ...] = ()  # a column, its sorted values, their levels and slopes

    def at(self, rows: Rows) -> Array:
        """Give its height at each row, as one column."""
        time = np.nan_to_num(rows.values[:, self.column].astype(np.float64) - self.origin)
        height = self.slope * time + np.einsum("rw,w->r", annual_waves(time, len(self.waves) // 2), self.waves)
        for column, values, levels, slopes in self.effects:
            places = np.searchsorted(values, rows.values[:, column]).clip(max=len(values) - 1)
            height += np.where(values[places] == rows.values[:, column], levels[places] + slopes[places] * time, 0)
        return height[:, None]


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
