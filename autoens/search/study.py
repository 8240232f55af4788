"""One learner's part in a search: its Optuna study, and what its fits have cost."""

from __future__ import annotations

import math
import statistics
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from autoens.core.learner import Learner, Params
from autoens.core.rows import Array
from autoens.engine.fit import Candidate
from autoens.engine.trial import Trial

if TYPE_CHECKING:
    import optuna
    from optuna import Study

RANDOM_TRIALS = 4
# A few trials cannot map ten parameters, and most random points are poor. So a trial varies only some of the best's.
VARIED_SHARE, FEWEST_VARIED = 0.35, 2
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
    judged: int = 0  # finished or pruned
    failures: int = 0
    best: tuple[float, Trial] | None = None
    fit_seconds: list[float] = field(default_factory=list)
    paces: list[float] = field(default_factory=list)
    _asked: dict[str, optuna.Trial] = field(default_factory=dict)
    _untold: list[tuple[Candidate, Array | None]] = field(default_factory=list)
    _leader: tuple[float, Params] = (math.inf, {})  # by its help to the ensemble

    @property
    def next_name(self) -> str:
        return f"{self.learner.name}-{self.proposed + 1}"

    @property
    def usable(self) -> bool:
        return self.failures < MOST_FAILURES + self.judged

    @property
    def pace(self) -> float:
        """How many real seconds a second of effort takes here. Fits that need less say nothing about that."""
        return max(1.0, statistics.median(self.paces[-RECENT_PACES:])) if self.paces else 1.0

    def expected_seconds(self, allowed: float) -> float:
        """Estimate the seconds of its next fit, if it uses the share of its effort that the latest fits did."""
        return allowed * min(statistics.mean(self.paces[-RECENT_FITS:]), 1) if self.paces else allowed

    def grown(self, trial: Trial) -> Params:
        """Give the parameters with which a trial's configuration can use more effort."""
        params, grow = trial.candidate.params, self.learner.grow
        return params | (grow({**self.learner.defaults, **params}, trial.chosen()) if grow else {}) | self.fixed

    @cached_property
    def _study(self) -> Study:
        return quiet_study(self.seed)

    def _suggest(self, given: Params) -> tuple[optuna.Trial, Params]:
        """Optuna chooses the parameters that are not given."""
        assert self.learner.space
        with warnings.catch_warnings(action="ignore"):
            self._study.enqueue_trial(given)
            trial = self._study.ask()
            params = self.learner.space(trial)
            params = params | {name: trial.suggest_categorical(name, [False, True]) for name in self.switches}
        return trial, params

    def ask(self, judge: Callable[[str, Array | None], float]) -> Params:
        """Suggest parameters near the best so far, which is the trial that helps the ensemble most by `judge`.

        Earlier results reach Optuna only now, so a run that never tunes never imports it.
        """
        while self._untold:
            candidate, predictions = self._untold.pop(0)
            with suppress(ValueError):  # a point outside the search space
                asked = self._asked.pop(candidate.name, None)
                asked = asked or self._suggest({**self.learner.defaults, **candidate.params})[0]
                if not math.isnan(loss := judge(self.learner.name, predictions)):
                    self._study.tell(asked, loss)
                    self._leader = min(self._leader, (loss, asked.params), key=itemgetter(0))
        names = [key for key in self._leader[1] if key not in self.fixed]
        order = np.random.default_rng([self.seed, self.proposed]).permutation(len(names))
        kept = [names[at] for at in order[max(FEWEST_VARIED, round(VARIED_SHARE * len(names))) :]]
        self._asked[self.next_name], params = self._suggest({key: self._leader[1][key] for key in kept})
        return params | self.fixed

    def tell(self, trial: Trial, loss: float | None, predictions: Array) -> None:
        """Take note of an ended trial. `loss` is None for a failure, and an estimate for a pruned trial."""
        if trial.fits:
            typical = statistics.median(fit.seconds for fit in trial.fits.values())
            self.fit_seconds.append(typical)
            if trial.candidate.effort:
                self.paces.append(typical / trial.candidate.effort)
        if trial.status == "failed":
            self.failures += MOST_FAILURES if trial.hung else 1
        elif trial.status == "finished" and loss is not None:
            self.best = min(self.best or (loss, trial), (loss, trial), key=itemgetter(0))
        if loss is not None:
            self.judged += 1
            self._untold.append((trial.candidate, predictions))

    def recall(self, candidate: Candidate) -> None:
        """Take note of a finished trial of an earlier run that earned no weight."""
        self.judged += 1
        self._untold.append((candidate, None))
