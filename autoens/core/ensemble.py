"""Members and their blend: the fitted ensemble, which predicts in bounded memory on all cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, is_dataclass

import numpy as np

from autoens.core.blend import Blend
from autoens.core.machine import usable_cores
from autoens.core.model import Model, storable
from autoens.core.objective import Objective
from autoens.core.rows import Array, Rows

CHUNK_ROWS = 4096
CHUNK_CELLS = 4_000_000
NANOSECONDS_WORTH_A_THREAD = 2e6
UNKNOWN_COST = 2000.0  # nanoseconds for a row, of a model that does not state its own
FEWEST_THREADED_ROWS, SMALLEST_CHUNK = 64, 32


def cost_of(models: Sequence[Model]) -> float:
    """About how many nanoseconds of one core these models take for a row of a batch."""
    return sum(getattr(model, "cost", UNKNOWN_COST) for model in models)


def bytes_of(part: object) -> int:
    """Of the arrays in a plain model, or in a tuple of them."""
    if is_dataclass(part):
        part = tuple(getattr(part, field.name) for field in fields(part))
    return sum(map(bytes_of, part)) if isinstance(part, tuple) else part.nbytes if isinstance(part, np.ndarray) else 0


@storable("member")
@dataclass(frozen=True, eq=False)
class Member:
    """A candidate in the ensemble: its refit, or its fold models averaged."""

    name: str
    models: tuple[Model, ...]

    def predict(self, rows: Rows, objective: Objective) -> Array:
        if len(self.models) == 1:
            return self.models[0].predict(rows)
        return objective.average(np.array([model.predict(rows) for model in self.models], np.float64))


@storable("ensemble")
@dataclass(frozen=True, eq=False)
class Ensemble:
    members: tuple[Member, ...]
    blend: Blend
    objective: Objective

    @property
    def cost(self) -> float:
        return sum(cost_of(member.models) for member in self.members)

    def predict(self, rows: Rows) -> Array:
        return self.by_chunks(rows, lambda chunk: self.blend.combine(self.level_one(chunk), chunk))

    def level_one(self, rows: Rows) -> Array:
        """Members x rows x width."""
        return np.array([member.predict(rows, self.objective) for member in self.members], np.float64)

    def by_chunks(self, rows: Rows, predict: Callable[[Rows], Array]) -> Array:
        size = min(CHUNK_ROWS, max(FEWEST_THREADED_ROWS, CHUNK_CELLS // max(rows.layout.dense_width, 1)))
        threads = 1
        if len(rows) >= FEWEST_THREADED_ROWS:
            threads = max(1, min(usable_cores(), int(len(rows) * self.cost / NANOSECONDS_WORTH_A_THREAD)))
        size = min(size, max(SMALLEST_CHUNK, -(-len(rows) // threads)))
        if len(rows) <= size:
            return predict(rows)
        starts = range(0, len(rows), size)
        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate(list(pool.map(lambda at: predict(rows.take(slice(at, at + size))), starts)))
