"""One learner's part in a search: its Optuna study, and what its fits have cost."""

from __future__ import annotations

import statistics
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from autoens.core.learner import Learner, Params
from autoens.engine.trial import Trial

if TYPE_CHECKING:
    import optuna
    from optuna import Study

RANDOM_TRIALS = 4
MOST_FAILURES = 2  # more than its successes, after which a learner is given up
RECENT_PACES, RECENT_FITS = 3, 4  # how many of the latest trials the estimates go by


def quiet_study(seed: int) -> Study:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        return optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed))
    finally:
        optuna.logging.set_verbosity(verbosity)


@dataclass(eq=False)
class LearnerStudy:
    """Suggests a learner's parameters, and keeps count of its trials."""

    learner: Learner
    fixed: Params  # by the recipe
    seed: int
    switches: tuple[str, ...]  # the transforms of the target that are worth trying
    proposed: int = 0
    finished: int = 0
    failures: int = 0
    best: tuple[float, Trial] | None = None
    fit_seconds: list[float] = field(default_factory=list)
    paces: list[float] = field(default_factory=list)
    _asked: dict[str, optuna.Trial] = field(default_factory=dict)
    _untold: list[tuple[Params, float]] = field(default_factory=list)

    @property
    def usable(self) -> bool:
        return self.failures < MOST_FAILURES + self.finished

    @property
    def pace(self) -> float:
        """How many real seconds a second of effort takes here. Fits that need less say nothing about that."""
        return max(1.0, statistics.median(self.paces[-RECENT_PACES:])) if self.paces else 1.0

    def expected_seconds(self, allowed: float) -> float:
        """Estimate the seconds of its next fit."""
        return min(allowed, statistics.mean(self.fit_seconds[-RECENT_FITS:])) if self.fit_seconds else allowed

    @cached_property
    def _study(self) -> Study:
        return quiet_study(self.seed)

    def _suggest(self) -> tuple[optuna.Trial, Params]:
        assert self.learner.space
        with warnings.catch_warnings(action="ignore"):
            trial = self._study.ask()
            params = self.learner.space(trial)
            params = params | {name: trial.suggest_categorical(name, [False, True]) for name in self.switches}
        return trial, params

    def ask(self, name: str) -> Params:
        """Suggest parameters. Earlier results reach Optuna only now, so a run that never tunes never imports it."""
        while self._untold:
            params, loss = self._untold.pop(0)
            self._study.enqueue_trial(params)
            try:
                self._study.tell(self._suggest()[0], loss)
            except ValueError:  # a point outside the search space
                continue
        self._asked[name], params = self._suggest()
        return params | self.fixed

    def tell(self, trial: Trial, loss: float | None) -> None:
        """Take note of an ended trial. `loss` is None for a failure, and an estimate for a pruned trial."""
        if trial.fits:
            typical = statistics.median(fit.seconds for fit in trial.fits.values())
            self.fit_seconds.append(typical)
            if trial.candidate.effort:
                self.paces.append(typical / trial.candidate.effort)
        if trial.status == "failed":
            self.failures += MOST_FAILURES if trial.hung else 1
        elif trial.status == "finished" and loss is not None:
            self.finished += 1
            if self.best is None or loss < self.best[0]:
                self.best = loss, trial
        if asked := self._asked.pop(trial.name, None):
            from optuna.trial import TrialState

            self._study.tell(asked, loss, TrialState.FAIL if loss is None else TrialState.COMPLETE)
        elif loss is not None and (params := {**self.learner.defaults, **trial.candidate.params}):
            self._untold.append((params, loss))
