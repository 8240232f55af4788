"""The plan of a run, derived once from its task."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task, some_of
from autoens.plans import splits
from autoens.plans.splits import Split

if TYPE_CHECKING:
    from autoens.models.trees import Trees

TIME_SAMPLE, FEWEST_RISES = 2000, 4


@dataclass(frozen=True, eq=False)
class Plan:
    """Which rows each fit of a candidate learns from, and which it predicts.

    Parameters
    ----------
    task : Task
    first : list of Split
        The folds of the first repeat, as (train, valid) positions. Empty where nothing is validated.
    description : str
        Such as "5 folds".
    refit : bool
        Whether members are fitted again on all rows, or are the mean of their fold models.
    seed : int, default=0
    repeatable : bool, default=False
        Whether later repeats may draw other random folds.
    holdout : float, optional
        The share of rows that is held out, in place of folds.
    subsets : ndarray of shape (rows,), optional
        Each row's subset, for Subsemble and the average mixtures.
    subsample : bool ndarray of shape (rows,), optional
        Whether each row is also in its subset's subsample, for SAVGM.
    partition : Trees, optional
        The tree whose leaves gave the subsets.
    is_given : bool, default=False
        Whether the user said which rows are validated on, and so what a new row is.
    """

    reads_shards: ClassVar[bool] = False  # whether the rows to learn from are read from files, and are not in `task`

    task: Task
    first: list[Split]
    description: str
    refit: bool
    seed: int = 0
    repeatable: bool = False
    holdout: float | None = None
    subsets: Array | None = None
    subsample: Array | None = None
    partition: Trees | None = None
    is_given: bool = False
    _recent: dict[int, list[Split]] = field(default_factory=dict, init=False, repr=False)

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.task)

    @property
    def n_folds(self) -> int:
        """The number of folds: 1 for a hold-out, and 0 where nothing is validated."""
        return len(self.first)

    @property
    def n_fits(self) -> int:
        """The number of fits for each candidate. The refit, if any, is the last."""
        return self.n_folds + self.refit

    @cached_property
    def n_subsets(self) -> int:
        """The number of subsets; 1 if the rows are not divided."""
        return 1 if self.subsets is None else int(self.subsets.max()) + 1

    @property
    def has_subsamples(self) -> bool:
        """Whether each subset also has a subsample."""
        return self.subsets is not None and len(self.sizes) > self.n_subsets

    @property
    def held_out_cells(self) -> int:
        """The size of one candidate's held-out predictions."""
        return len(self.predicted) * self.task.width

    @cached_property
    def trend_column(self) -> int | None:
        """The column along which a trend can be carried forward, if there is a time order and the target allows it."""
        return next(iter(columns_in_time_order(self.task)), None) if self.task.objective.allows_trend else None

    @cached_property
    def keeps_single_levels(self) -> Array:
        """For each category, whether the table gave codes to the levels that occur only once."""
        counts = (np.bincount(codes + 1) for codes in self.task.rows.codes.T)
        return np.array([not count[0] or 1 in count[1:] for count in counts], bool)

    @cached_property
    def sizes(self) -> Array:
        """The count of rows in each subset, and then in each subsample."""
        assert self.subsets is not None
        parts = [self.subsets] if self.subsample is None else [self.subsets, self.subsets[self.subsample]]
        return np.concatenate([np.bincount(part, minlength=self.n_subsets) for part in parts])

    @cached_property
    def predicted(self) -> Array:
        """The rows that some fold predicts: those of the level-one matrix."""
        chosen = np.zeros(len(self.task), bool)
        for split in self.first:
            chosen[split.valid] = True
        return np.flatnonzero(chosen)

    def splits(self, repeat: int = 0) -> list[Split]:
        """Give the folds of one repeat. They are always `first`, unless the plan is `repeatable`."""
        if not (repeat and self.repeatable):
            return self.first
        if (drawn := self._recent.get(repeat)) is None:
            for stale in list(self._recent)[:-3]:
                self._recent.pop(stale, None)  # the threads of a cluster's worker share one plan
            drawn = self._recent[repeat] = splits.folds(self.task, self.n_folds, (self.seed, repeat), self.subsets)
        return drawn

    def rows(self, fit: int, repeat: int = 0, subset: int | None = None) -> tuple[Array, Array | None]:
        """Give the positions to learn from and to predict.

        Parameters
        ----------
        fit : int
            A fold, or `n_folds` for the refit.
        repeat : int, default=0
        subset : int, optional
            Learn only from this subset; the whole fold is still predicted. `n_subsets + k` is subset k's subsample.

        Returns
        -------
        train : ndarray
        valid : ndarray or None
            None for the refit.
        """
        train, valid = self.splits(repeat)[fit] if fit < self.n_folds else (np.arange(len(self.task)), None)
        if subset is not None and self.subsets is not None:
            train = train[self.subsets[train] == subset % self.n_subsets]
            if self.subsample is not None and subset >= self.n_subsets:
                train = train[self.subsample[train]]
        return train, valid

    def tasks(self, fit: int, repeat: int, subset: int | None, most: int | None, seed: int) -> tuple[Task, Task | None]:
        """As `rows`, but give tasks, with a random sample of at most `most` rows to learn from."""
        train, valid = self.rows(fit, repeat, subset)
        if most is not None and most < len(train):
            train = np.sort(train[some_of(len(train), most, seed)])
        return self.task.take(train), None if valid is None else self.task.take(valid)


def columns_in_time_order(task: Task) -> list[int]:
    """Find the numbers that never fall as time goes on, the one most like the time itself first."""
    if task.time is None or not task.rows.numbers.size:
        return []
    rows = some_of(len(task), TIME_SAMPLE)
    numbers, time = task.rows.numbers[rows], task.time[rows]
    order = np.argsort(time)
    steps, moves_on = np.diff(numbers[order], axis=0), np.diff(time[order]) > 0
    rises = np.where((steps[moves_on] >= 0).all(axis=0), (steps[moves_on] > 0).sum(axis=0), 0)
    origins = task.rows.layout.origins
    is_date = np.bincount(origins)[origins[: len(rises)]] > 1
    ranked = np.lexsort((~is_date, -rises, steps[~moves_on].any(axis=0)))
    return [int(column) for column in ranked if rises[column] >= FEWEST_RISES]
