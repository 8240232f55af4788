"""The level-one matrix, and what a combiner makes of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

import numpy as np

from autoens.core.rows import Array, Rows
from autoens.core.task import TASK_KINDS, Task, TaskKind, some_of

if TYPE_CHECKING:
    from autoens.metrics import Metric

# Checked before any fit. "fractions" are classes or a target in [0, 1]; "parameters" are those of a linear model.
Need: TypeAlias = Literal["held-out rows", "probabilities", "fractions", "parameters"]


@dataclass(frozen=True, eq=False)
class LevelOne:
    """Every candidate's predictions for rows that it did not learn from. It has no rows if the plan has no folds."""

    predictions: Array  # candidates x rows x task.width
    task: Task  # those rows
    metric: Metric
    options: dict[str, Any] = field(default_factory=dict)  # from the recipe's [combiner] table
    costs: Array | None = None  # per candidate, the nanoseconds of one core that predicting a row takes
    sizes: Array | None = None  # per candidate, in bytes

    def take(self, index: Array | slice) -> LevelOne:
        return replace(self, predictions=self.predictions[:, index], task=self.task.take(index))

    def sample(self, size: int) -> LevelOne:
        """At most `size` random rows, always the same."""
        count = len(self.task)
        return self if count <= size else self.take(some_of(count, size))

    def of(self, candidates: Array) -> LevelOne:
        costs, sizes = (None if each is None else each[candidates] for each in (self.costs, self.sizes))
        return replace(self, predictions=self.predictions[candidates], costs=costs, sizes=sizes)

    def blended(self, blend: Blend) -> Array:
        return blend.combine(self.predictions[np.flatnonzero(blend.weights)], self.task.rows)


class Blend(Protocol):
    @property
    def weights(self) -> Array:
        """One per candidate. A candidate of weight 0 is left out of the ensemble."""

    def combine(self, predictions: Array, rows: Rows) -> Array:
        """One prediction from those of the candidates whose weight is not 0, stacked in order."""


@dataclass(frozen=True)
class Combiner:
    name: str
    fit: Callable[[LevelOne], Blend]
    tasks: tuple[TaskKind, ...] = TASK_KINDS
    description: str = ""
    options: tuple[str, ...] = ()  # the fields that it reads from the recipe's [combiner] table
    needs: tuple[Need, ...] = ()
