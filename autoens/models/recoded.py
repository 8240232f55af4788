"""A fold's own codes for the categories, learned from its training rows alone.

The table's codes rank each level by its count over all rows, held-out ones included. A model that used them would
know how often a held-out row's level recurs, which it cannot know of a new row.
"""

from dataclasses import dataclass

import numpy as np

from autoens.core.ensemble import cost_of
from autoens.core.model import Model, storable
from autoens.core.rows import Array, Rows


@storable("level-codes")
@dataclass(frozen=True, eq=False)
class LevelCodes:
    """For each category in turn, -1 for the unknown and then the fold's code of each of the table's levels."""

    codes: Array

    @classmethod
    def learn(cls, train: Rows, keeps_singles: Array) -> LevelCodes | None:
        """Rank levels by their count in these rows. None if that changes no code.

        `keeps_singles` says for each category whether a level that occurs only once gets a code.
        """
        parts, lots = [], np.random.default_rng(0).random(len(train))
        for column, levels, keeps in zip(train.codes.T + 1, train.layout.levels, keeps_singles, strict=True):
            counts, lot = np.bincount(column, minlength=levels + 1)[1:], np.zeros(levels + 1)
            lot[column] = lots  # break ties at random: the order of the table's codes reveals held-out counts
            ranks = np.argsort(np.lexsort((lot[1:], -counts)))
            parts.append(np.append(-1, np.where(counts > (not keeps), ranks, -1)))
        if all(np.array_equal(part[1:], np.arange(len(part) - 1)) for part in parts):
            return None
        return cls(np.concatenate(parts).astype(np.min_scalar_type(-train.layout.levels.max() - 1)))

    def apply(self, rows: Rows) -> Rows:
        """The same rows with the fold's codes."""
        return rows.with_codes(self.codes.take(rows.level_places))


@storable("recoded")
@dataclass(frozen=True, eq=False)
class Recoded:
    """A model that was fitted to a fold's own codes."""

    model: Model
    level_codes: LevelCodes

    @property
    def cost(self) -> float:
        return cost_of([self.model])

    def predict(self, rows: Rows) -> Array:
        return self.model.predict(self.level_codes.apply(rows))
