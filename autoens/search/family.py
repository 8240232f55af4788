"""One learner's part in a search: its Optuna study, and what its fits have cost."""

from __future__ import annotations

import statistics
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from autoens.core.learner import Learner, Params
from autoens.engine.attempt import Attempt
from autoens.engine.fit import LOG_TARGET

if TYPE_CHECKING:
    from optuna import Study, Trial

RANDOM_TRIALS = 4
MOST_FAILURES = 2


def quiet_study(seed: int) -> Study:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        return optuna.create_study(sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed))
    finally:
        optuna.logging.set_verbosity(verbosity)


@dataclass(eq=False)
class Family:
    learner: Learner
    fixed: Params  # by the recipe
    seed: int
    skewed: bool  # whether a log scale is worth trying for the target
    proposed: int = 0
    finished: int = 0
    failures: int = 0
    seconds: float = 0.0
    best: tuple[float, Attempt] | None = None
    fit_seconds: list[float] = field(default_factory=list)
    paces: list[float] = field(default_factory=list)
    _trials: dict[str, Trial] = field(default_factory=dict)
    _untold: list[tuple[Params, float]] = field(default_factory=list)

    @property
    def usable(self) -> bool:
        return self.failures < MOST_FAILURES + self.finished

    @property
    def pace(self) -> float:
        """How many real seconds a second of effort takes here. Fits that need less say nothing about that."""
        return max(1.0, statistics.median(self.paces[-3:])) if self.paces else 1.0

    def expected_seconds(self, allowed: float) -> float:
        """Per fit."""
        return min(allowed, statistics.mean(self.fit_seconds[-4:])) if self.fit_seconds else allowed

    @cached_property
    def _study(self) -> Study:
        return quiet_study(self.seed)

    def _suggest(self) -> tuple[Trial, Params]:
        assert self.learner.space
        with warnings.catch_warnings(action="ignore"):
            trial = self._study.ask()
            params = self.learner.space(trial)
            if self.skewed:
                params = params | {LOG_TARGET: trial.suggest_categorical(LOG_TARGET, [False, True])}
        return trial, params

    def ask(self, name: str) -> Params:
        """The study's next point. It first hears of the portfolio's results, so short runs never import Optuna."""
        while self._untold:
            params, loss = self._untold.pop(0)
            self._study.enqueue_trial(params)
            try:
                self._study.tell(self._suggest()[0], loss)
            except ValueError:  # a point outside the search space
                continue
        self._trials[name], params = self._suggest()
        return params | self.fixed

    def tell(self, attempt: Attempt, loss: float | None) -> None:
        """`loss` is None for a failure, and an estimate for a pruned candidate."""
        self.seconds += attempt.seconds
        if attempt.fits:
            typical = statistics.median(fit.seconds for fit in attempt.fits.values())
            self.fit_seconds.append(typical)
            if attempt.candidate.effort:
                self.paces.append(typical / attempt.candidate.effort)
        if attempt.status == "failed":
            self.failures += MOST_FAILURES if attempt.hung else 1
        elif attempt.status == "finished" and loss is not None:
            self.finished += 1
            if self.best is None or loss < self.best[0]:
                self.best = loss, attempt
        if trial := self._trials.pop(attempt.name, None):
            from optuna.trial import TrialState

            self._study.tell(trial, loss, TrialState.FAIL if loss is None else TrialState.COMPLETE)
        elif loss is not None and (params := {**self.learner.defaults, **attempt.candidate.params}):
            self._untold.append((params, loss))
