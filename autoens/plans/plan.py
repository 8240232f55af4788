"""The plan of a run, derived once from its task."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.plans import splits
from autoens.plans.splits import Split


@dataclass(frozen=True, eq=False)
class Plan:
    task: Task
    first: list[Split]  # empty where nothing is validated
    description: str
    refit: bool  # whether members are fitted again on all rows, or are the mean of their fold models
    seed: int = 0
    repeatable: bool = False  # whether other random folds may be drawn
    holdout: float | None = None
    subsets: Array | None = None  # each row's subset, for Subsemble
    _recent: dict[int, list[Split]] = field(default_factory=dict, repr=False)

    @property
    def n_folds(self) -> int:
        return len(self.first)

    @property
    def n_fits(self) -> int:
        """Per candidate. The refit, if any, is the last."""
        return self.n_folds + self.refit

    @cached_property
    def predicted(self) -> Array:
        """The rows that some fold predicts: those of the level-one matrix."""
        chosen = np.zeros(len(self.task), bool)
        for split in self.first:
            chosen[split.valid] = True
        return np.flatnonzero(chosen)

    def splits(self, repeat: int = 0) -> list[Split]:
        if not (repeat and self.repeatable):
            return self.first
        if repeat not in self._recent:
            if len(self._recent) > 3:
                del self._recent[next(iter(self._recent))]
            self._recent[repeat] = splits.folds(self.task, self.n_folds, (self.seed, repeat), self.subsets)
        return self._recent[repeat]

    def rows(self, fit: int, repeat: int = 0, subset: int | None = None) -> tuple[Array, Array | None]:
        """The rows to learn from and to predict. A subset's model predicts the whole fold."""
        train, valid = self.splits(repeat)[fit] if fit < self.n_folds else (np.arange(len(self.task)), None)
        if subset is not None and self.subsets is not None:
            train = train[self.subsets[train] == subset]
        return train, valid
