"""Turns a search's choices into trials: when each may start, how large it is, and whether it is pruned.

Every trial has its own random folds, so a longer run also averages over more splits.
"""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from autoens.core.learner import Learner
from autoens.core.metric import Metric
from autoens.core.rows import Array
from autoens.core.run import Outcome
from autoens.core.schedule import LEAST_EFFORT, Schedule
from autoens.engine.engine import Proposer
from autoens.engine.fit import Candidate
from autoens.engine.trial import Trial
from autoens.plans.choose import seconds_per_row
from autoens.plans.plan import Plan
from autoens.recipe import SearchSpec
from autoens.search.choice import Choice, Chooser, switches_for
from autoens.search.interim import InterimBlend, is_worse
from autoens.search.portfolio import Entry, opening
from autoens.search.study import LearnerStudy

# With no deadline a proposal ignores some before it, so that it cannot depend on who finished first. That many trials
# can run at once: as many as the portfolio has entries, within these bounds.
LEAST_LAG, LONGEST_LAG = 3, 16
FEW_SLOTS = 4  # with no more than these, it costs little to wait for the interim blend or for warm-up folds
WARMUP_FOLDS, WARMUP_ROOM = 2, 3  # the other folds wait for these, so time must be left for this many fits in a row
PRUNING_MARGIN = 0.08  # the share by which a trial's loss must exceed that of its learner's best
DECENT_SLACK = 1.5  # even the first fits get this many times what a decent booster needs, if the budget allows
FEWEST_ROWS, ROWS_SLACK = 20_000, 3  # a fit gets this many times the rows that a decent booster could afford


@dataclass
class Search(Proposer):
    """Proposes trials until the time is up, or until they gain nothing."""

    plan: Plan
    metric: Metric
    spec: SearchSpec
    wanted: list[Entry]  # each learner, with the parameters that the recipe fixes
    learners: dict[str, Learner]
    schedule: Schedule
    slots: int
    seed: int = 0
    stop_early: bool = False
    resumed: deque[Trial] = field(default_factory=deque)
    earlier: Mapping[Trial, Outcome] = field(default_factory=dict)  # of a finished search that this one goes on with
    _proposed: list[Trial] = field(default_factory=list)
    _told: int = 0
    _unwanted: list[Trial] = field(default_factory=list)
    _planned: dict[Trial, float] = field(default_factory=dict)  # seconds per fit
    _best_losses: dict[Trial, Array] = field(default_factory=dict)  # the row losses that it must come near

    def __post_init__(self) -> None:
        task, switches = self.plan.task, switches_for(self.plan)
        self._studies = {name: LearnerStudy(self.learners[name], own, self.seed, switches) for name, own in self.wanted}
        self._blend = InterimBlend(self.plan, self.metric, self.schedule.clock)
        entries = opening(self.wanted, self.learners, task, self.spec.portfolio)
        self._chooser = Chooser(self.spec, self._studies, entries, self._blend)
        self._lag = max(min(len(entries), LONGEST_LAG), LEAST_LAG)
        spent = sum(outcome.seconds for outcome in self.earlier.values())
        self._ramp = self.schedule.ramp(
            self.slots, self.plan.n_fits, DECENT_SLACK * len(task) * seconds_per_row(task), spent
        )
        self._members = deque(trial for trial in self.earlier if trial.fits)
        for trial, outcome in self.earlier.items():
            self._admit(trial)
            if outcome.status == "finished" and not trial.fits:
                self._studies[outcome.learner].recall(trial.candidate)
        self._told = len(self.earlier)

    @property
    def ensemble_score(self) -> float:
        return self._blend.score

    @property
    def has_more(self) -> bool:
        return sum(study.usable for study in self._studies.values()) > 1

    def propose(self, open_trials: Sequence[Trial]) -> Trial | None:
        if self._members:
            return self._members.popleft()
        if not self.schedule.is_timed:
            while self._told < len(self._proposed) - self._lag:
                if self._proposed[self._told].status is None:
                    return None
                self._learn_from(self._proposed[self._told])
                self._told += 1
        elif self.resumed:
            return self._admit(self.resumed.popleft())
        self._update_blend()
        if self._is_over():
            return None
        seconds = self._seconds_per_fit(open_trials)
        choice = self._chooser.choose(seconds, self._ramp.spent) if seconds >= LEAST_EFFORT else None
        return choice and self._admit(self._trial(choice, self._seconds_per_fit(open_trials, choice.size)))

    def _is_over(self) -> bool:
        if self.spec.trials is not None:
            return len(self._proposed) - len(self.earlier) >= self.spec.trials
        return self.stop_early and not self._chooser.opening and self._blend.has_levelled_off

    def _seconds_per_fit(self, open_trials: Sequence[Trial], size: float = 1.0) -> float:
        if not self.schedule.is_timed:
            return math.inf
        # A fit that is under way counts as half done, and half a fit is added for the gaps between fits.
        still_needed = sum(
            self._studies[trial.candidate.learner].expected_seconds(self._planned.get(trial, 0))
            * (self.plan.n_fits - (len(trial.fits) + len(trial.requested.union(trial.fits)) - 1) / 2)
            for trial in open_trials
        )
        idle, plan = not (self._blend.weights or open_trials), self.plan
        each = self._ramp.seconds_per_fit(size)
        return self.schedule.next_in_search(each, still_needed, plan.n_folds, plan.refit, self.slots, idle)

    def _trial(self, choice: Choice, seconds: float) -> Trial:
        (study, params, is_tuned, _), number, task = choice, len(self._proposed), self.plan.task
        effort, allowance = self.schedule.for_search(seconds, study.pace)
        affordable = max(int(ROWS_SLACK * effort / seconds_per_row(task)), FEWEST_ROWS) if effort else len(task)
        rows = affordable if affordable < len(task) else None
        names, exact = (study.next_name, study.learner.name), tuple(study.fixed)
        candidate = Candidate(*names, params, self.seed + number, effort, rows, number, exact=exact)
        if self.resumed and self.resumed[0].candidate == candidate:
            trial = self.resumed.popleft()
        else:
            trial = Trial(candidate, self.plan, allowance, WARMUP_FOLDS * self._may_be_pruned(choice, seconds))
        if is_tuned and trial.warmup_folds and study.best and study.best[1] in self._blend.weights:
            self._best_losses[trial] = self._blend.row_losses(study.best[1])
        self._planned[trial] = seconds
        return trial

    def _admit(self, trial: Trial) -> Trial:
        self._chooser.note(
            trial.candidate, is_old=trial in self.earlier or (bool(trial.fits) and self.schedule.is_timed)
        )
        self._proposed.append(trial)
        return trial

    def _may_be_pruned(self, choice: Choice, seconds: float) -> bool:
        if self.plan.n_folds <= WARMUP_FOLDS + 1 or self.schedule.left < WARMUP_ROOM * seconds:
            return False
        if choice.is_tuned and choice.study.best:
            return True
        # The blend that judges an entry depends on who finished first, which a run with no deadline must not.
        return self.schedule.is_timed and self.slots <= FEW_SLOTS and self._chooser.can_steer

    def should_prune(self, trial: Trial) -> bool:
        """Say whether it is of no use to the blend or, if tuned, clearly worse than its learner's best."""
        best = self._best_losses.pop(trial, None)
        if best is not None and is_worse(self._blend.row_losses(trial), best, PRUNING_MARGIN):
            return True
        return self.schedule.is_timed and self._chooser.can_steer and self._blend.is_useless(trial)

    def tell(self, trial: Trial) -> None:
        if trial in self.earlier or (self.schedule.is_timed and trial.status != "unfinished"):
            self._learn_from(trial)

    def _update_blend(self) -> None:
        can_wait = self.slots <= FEW_SLOTS or not self._blend.weights
        self._unwanted += self._blend.update(wait=can_wait or not self.schedule.is_timed)

    def _learn_from(self, trial: Trial) -> None:
        losses = self._blend.row_losses(trial) if trial.status != "failed" else np.array([np.nan])
        loss = None if np.isnan(losses).all() else float(np.nanmean(losses))
        self._studies[trial.candidate.learner].tell(trial, loss, self._blend.sampled(trial))
        if trial.status == "finished":
            self._blend.add(trial)
            self._update_blend()
        else:
            self._unwanted.append(trial)

    def take_unwanted(self) -> list[Trial]:
        unwanted, self._unwanted = self._unwanted, []
        return unwanted
