"""A candidate's progress through its fits, and the level-one matrix of those that got through."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from autoens.core.combiner import LevelOne
from autoens.core.ensemble import Member, bytes_of, cost_of
from autoens.core.metric import Metric
from autoens.core.model import Model
from autoens.core.rows import Array
from autoens.core.run import Status
from autoens.core.task import some_of
from autoens.engine.fit import Candidate, Fit
from autoens.plans.plan import Plan

CHECKED_ROWS = 1000


@dataclass(eq=False)
class Trial:
    """A candidate and its fits. Once it is proposed, only the engine changes it."""

    candidate: Candidate
    plan: Plan
    allowance: float = math.inf  # the seconds after which a fit is asked to stop
    warmup_folds: int = 0  # after this many, it is pruned or its other fits start
    refit_waits: bool = True  # to learn what the folds chose
    fits: dict[int, Fit] = field(default_factory=dict)
    requested: set[int] = field(default_factory=set)
    status: Status | None = None  # None until it ends
    cause: str = ""
    traceback: str = ""
    hung: bool = False
    _held_out: tuple[int, Array] | None = None

    @property
    def name(self) -> str:
        return self.candidate.name

    @property
    def seconds(self) -> float:
        return sum(fit.seconds for fit in self.fits.values())

    @property
    def folds(self) -> list[int]:
        """Those that have been fitted."""
        return sorted(fit for fit in self.fits if fit < self.plan.n_folds)

    @property
    def has_fold_models(self) -> bool:
        """A member that was read from a model file has only the models that ship."""
        return bool(self.folds) and self.fits[self.folds[0]].model is not None

    def next_fit(self) -> int | None:
        """The next fit that can start now."""
        if self.cause:
            return None
        refit_ready = not self.refit_waits or len(self.folds) == self.plan.n_folds
        cleared = self.warmup_folds or (self.plan.n_fits if refit_ready else self.plan.n_folds)
        return next((fit for fit in range(cleared) if fit not in self.requested and fit not in self.fits), None)

    def chosen(self) -> dict[str, float]:
        """The medians of what the folds chose."""
        each = [self.fits[fold].chosen for fold in self.folds]
        return {key: float(np.median([one[key] for one in each if key in one])) for key in set().union(*each)}

    def used(self) -> dict[str, float]:
        """The parameters that the final models were really given: those of the refit, or the folds' middle values."""
        refit = self.fits.get(self.plan.n_folds)
        each = [fit.used for fit in ([refit] if refit else self.fits.values())]
        return {key: statistics.median_low(one[key] for one in each if key in one) for key in set().union(*each)}

    def valid_rows(self, fold: int) -> Array:
        return self.plan.splits(self.candidate.repeat)[fold].valid

    @property
    def held_out(self) -> Array:
        """Predictions for `plan.predicted`: averaged where folds overlap, NaN where no fold has been fitted."""
        if self._held_out is None or self._held_out[0] != len(self.folds):
            rows = self.plan.predicted
            total, count = np.zeros((len(rows), self.plan.task.width)), np.zeros((len(rows), 1))
            for fold in self.folds:
                valid = self.valid_rows(fold)
                at = valid if len(rows) == len(self.plan.task) else np.searchsorted(rows, valid)
                total[at] += self.fits[fold].held_out
                count[at] += 1
            self._held_out = len(self.folds), total / np.where(count > 0, count, np.nan)
        return self._held_out[1]

    @property
    def models(self) -> tuple[Model, ...]:
        """What ships: the refit, or else the fold models."""
        refit = self.fits.get(self.plan.n_folds)
        if refit and refit.model is not None and not (refit.stop and self.has_fold_models and self._refit_fell_short):
            return (refit.model,)
        return tuple(self.fits[fold].model for fold in self.folds)

    @cached_property
    def _refit_fell_short(self) -> bool:
        """Whether a refit that was cut short does worse on its own rows than the folds did on held-out ones."""
        among = some_of(len(self.plan.predicted), CHECKED_ROWS)
        task = self.plan.task.take(self.plan.predicted[among])
        own = self.fits[self.plan.n_folds].model.predict(task.rows)
        return bool(task.losses(own).mean() > task.losses(self.held_out[among]).mean())

    def member(self) -> Member:
        return Member(self.name, self.models)

    def replayable(self) -> Candidate:
        """The candidate that gives these very models again, whatever the time allowed."""
        stops = tuple(self.fits[fit].stop if fit in self.fits else 0 for fit in range(self.plan.n_fits))
        return replace(self.candidate, stops=stops if any(stops) else ())

    def release(self) -> None:
        """Free the models and predictions of a candidate that will not be used."""
        self.fits, self._held_out = {}, None


def level_one_of(
    trials: Sequence[Trial], metric: Metric, options: dict[str, Any], among: Array | None = None
) -> LevelOne:
    """The matrix over all predicted rows, or over those at the positions `among` them."""
    plan, index = trials[0].plan, slice(None) if among is None else among
    rows = plan.predicted[index]
    task = plan.task if len(rows) == len(plan.task) else plan.task.take(rows)
    costs = np.array([cost_of(trial.models) for trial in trials])
    sizes = np.array([bytes_of(trial.models) for trial in trials])
    learners = np.array([trial.candidate.learner for trial in trials])
    return LevelOne(
        np.array([trial.held_out[index] for trial in trials]), task, metric, options, costs, sizes, learners
    )
