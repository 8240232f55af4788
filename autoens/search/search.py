"""Decides which trial of a search is next.

The portfolio comes first. Later its entries take turns with two other kinds of trial: a heavy member again, with more
effort; and a suggestion of Optuna, whose studies are asked in proportion to the weight that each learner has earned.
Every trial has its own random folds, so a longer run also averages over more splits.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from autoens.core.learner import Learner, Params
from autoens.core.metric import Metric
from autoens.core.rows import Array
from autoens.core.run import Outcome
from autoens.core.schedule import LEAST_EFFORT, Schedule
from autoens.core.task import Task
from autoens.engine.engine import Proposer
from autoens.engine.fit import Candidate
from autoens.engine.transforms import COMMON_PARAMS, LOG_TARGET, TREND
from autoens.engine.trial import Trial
from autoens.plans.choose import seconds_per_row
from autoens.plans.plan import Plan
from autoens.recipe import SearchSpec
from autoens.search.interim import InterimBlend
from autoens.search.portfolio import Entry, opening
from autoens.search.study import LearnerStudy

# With no deadline a proposal ignores some before it, so that it cannot depend on who finished first. That many trials
# can run at once: this many of the portfolio's, and later half of all so far.
OPENING_LAG, LEAST_LAG = 12, 3
OPENING_CORE_SECONDS = 40  # in which the portfolio has every turn
ENTRY, AGAIN, SUGGESTION = TURNS = range(3)
DEAR_FROM = 0.2  # the share of its effort that a member must have used, for more effort to be worth offering
MOST_SLOTS_KEPT_WAITING = 4  # for the interim blend; with so few, it would take a worker's core anyway
WARMUP_FOLDS = 2
PRUNING_MARGIN = 0.08  # the share by which a trial's loss must exceed that of its learner's best
EXPLORATION = 0.03  # the weight credited to a learner that has earned none
UNTRIED_SHARE = 0.2  # and to one that has not been tried
LONGEST_WAIT = 4  # an untried learner counts as no further down the portfolio than this
FEWEST_TO_STEER = 3  # finished trials, before their weights reorder the portfolio
TRIES_WITHOUT_WEIGHT = 2  # after which a learner's other entries in the portfolio are skipped
REPEATS_WITHOUT_SPACE = 3
MOST_OVERRUN = 20  # a learner whose quickest fit took this many times the seconds on offer is not started
PRICE_OF_A_TURN = 0.5  # in planned fits; without it the quickest learner would fill the pool with near copies
FEWEST_ROWS, ROWS_SLACK = 20_000, 3  # a fit gets this many times the rows that a decent booster could afford
SKEWED_FROM = 1.2
# The least and the greatest share of the trials that have a switch on, and the weight it is credited with at first.
SWITCH_SHARES = {LOG_TARGET: (0.2, 0.7, 0.5), TREND: (0.1, 0.9, 0.75)}


def is_skewed(task: Task) -> bool:
    """Whether a log scale is worth trying for the target."""
    if not task.objective.allows_log_scale(task):
        return False
    standard = (task.y - task.y.mean()) / task.y.std()
    return bool((standard**3).mean() > SKEWED_FROM)


@dataclass
class Search(Proposer):
    """Proposes the portfolio's configurations, and then those of the studies."""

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
        task, has_trend = self.plan.task, self.plan.trend_column is not None
        may_grow = has_trend and task.objective.allows_log_scale(task)  # by a share, and not by an amount
        switches = (LOG_TARGET,) * (is_skewed(task) or may_grow) + (TREND,) * has_trend
        self._studies = {name: LearnerStudy(self.learners[name], own, self.seed, switches) for name, own in self.wanted}
        self._opening = opening(self.wanted, self.learners, task, self.spec.portfolio)
        self._blend = InterimBlend(self.plan, self.metric, self.schedule.clock)
        spent, decent_fit = (
            sum(one.seconds for one in self.earlier.values()),
            ROWS_SLACK * len(task) * seconds_per_row(task),
        )
        self._ramp = self.schedule.ramp(self.slots, self.plan.n_fits, decent_fit, spent)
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
            count = len(self._proposed)
            while self._told < count - (OPENING_LAG if self._opening else max(LEAST_LAG, count // 2)):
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
        choice = self._choose(seconds) if seconds >= LEAST_EFFORT else None
        return choice and self._admit(self._trial(*choice, seconds))

    def _is_over(self) -> bool:
        if self.spec.trials is not None:
            return len(self._proposed) - len(self.earlier) >= self.spec.trials
        return self.stop_early and not self._opening and self._blend.has_levelled_off

    def _seconds_per_fit(self, open_trials: Sequence[Trial]) -> float:
        if not self.schedule.is_timed:
            return math.inf
        # A fit that is under way counts as half done, and half a fit is added for the gaps between fits.
        still_needed = sum(
            self._studies[trial.candidate.learner].expected_seconds(self._planned.get(trial, 0))
            * (self.plan.n_fits - (len(trial.fits) + len(trial.requested.union(trial.fits)) - 1) / 2)
            for trial in open_trials
        )
        idle, plan = not (self._blend.weights or open_trials), self.plan
        each = self._ramp.seconds_per_fit
        return self.schedule.next_in_search(each, still_needed, plan.n_folds, plan.refit, self.slots, idle)

    def _choose(self, seconds: float) -> tuple[LearnerStudy, Params | None] | None:
        """A study, with the portfolio's parameters, or with None to ask it for some."""
        shares = self._blend.shares()
        in_time = {
            name: study
            for name, study in self._studies.items()
            if study.usable and min(study.fit_seconds, default=0) < MOST_OVERRUN * seconds
        }

        def entry_priority(position: int) -> float:
            study = self._studies[self._opening[position].learner]
            earned = shares[study.learner.name] if study.finished else UNTRIED_SHARE
            wait = position if study.proposed else min(position, LONGEST_WAIT)
            return (earned + UNTRIED_SHARE / 2) / (1 + study.proposed) ** 0.5 / (1 + wait / 2)

        def study_priority(study: LearnerStudy) -> float:
            price = study.expected_seconds(seconds) + PRICE_OF_A_TURN * seconds if self.schedule.is_timed else 1
            return (shares[study.learner.name] + EXPLORATION) / ((study.proposed + 1) * price)

        worth_trying = {
            name for name, study in in_time.items() if study.finished < TRIES_WITHOUT_WEIGHT or shares[name] > 0
        }
        self._opening = [entry for entry in self._opening if entry.learner in worth_trying]
        turn = TURNS[len(self._proposed) % len(TURNS)] if self._ramp.spent > OPENING_CORE_SECONDS else ENTRY
        if turn == AGAIN and (member := self._worth_more_effort(in_time)):
            return in_time[member.learner], member.params
        suggests = (
            turn != ENTRY
            and len(self._blend.weights) >= FEWEST_TO_STEER
            and any(one.learner.space for one in in_time.values())
        )
        if self._opening and not suggests:
            steered = len(self._blend.weights) >= FEWEST_TO_STEER
            name, params = self._opening.pop(max(range(len(self._opening)), key=entry_priority) if steered else 0)
            return self._studies[name], params
        tunable = [
            study
            for study in in_time.values()
            if study.learner.space or self.spec.trials or study.proposed < REPEATS_WITHOUT_SPACE
        ]
        if not tunable:
            return None
        study = max(tunable, key=study_priority)
        if self.spec.tune and study.learner.space and study.proposed:
            return study, None
        return study, study.best[1].candidate.params if study.best else study.fixed

    def _worth_more_effort(self, in_time: Container[str]) -> Candidate | None:
        """The configuration with the most weight for each trial that it has had."""

        def configuration(trial: Trial) -> str:
            return f"{trial.candidate.learner} {trial.candidate.params}"

        tried, earned = Counter(map(configuration, self._proposed)), defaultdict[str, float](float)
        for trial, weight in self._blend.weights.items():
            earned[configuration(trial)] += weight
        dear = [
            trial
            for trial, weight in self._blend.weights.items()
            if weight and trial.candidate.learner in in_time
            if trial.seconds > DEAR_FROM * len(trial.fits) * (trial.candidate.effort or math.inf)
        ]
        best = max(dear, key=lambda trial: earned[configuration(trial)] / tried[configuration(trial)], default=None)
        return best.candidate if best else None

    def _trial(self, study: LearnerStudy, params: Params | None, seconds: float) -> Trial:
        number, task, learner = len(self._proposed), self.plan.task, study.learner.name
        name, tuned = f"{learner}-{study.proposed + 1}", params is None
        if params is None:
            params = study.ask(name, self._blend.loss_with)
        else:
            params = params | {name: self._wants(name) for name in study.switches if name not in params}
        effort, allowance = self.schedule.for_search(seconds, study.pace)
        affordable = max(int(ROWS_SLACK * effort / seconds_per_row(task)), FEWEST_ROWS) if effort else len(task)
        rows = affordable if affordable < len(task) else None
        candidate = Candidate(name, learner, params, self.seed + number, effort, rows, number, exact=tuple(study.fixed))
        best = study.best[1] if study.best and study.best[1] in self._blend.weights else None
        if self.resumed and self.resumed[0].candidate == candidate:
            trial = self.resumed.popleft()
        elif tuned and best and self.plan.n_folds > WARMUP_FOLDS + 1:
            trial = Trial(candidate, self.plan, allowance, WARMUP_FOLDS)
            self._best_losses[trial] = self._blend.row_losses(best)
        else:
            trial = Trial(candidate, self.plan, allowance)
        self._planned[trial] = seconds
        return trial

    def _wants(self, switch: str) -> bool:
        """Both sides of a switch are tried, the one that earns more weight more often."""
        tried, (least, most, first) = (
            [one.candidate.params.get(switch) for one in self._proposed],
            SWITCH_SHARES[switch],
        )
        earned = self._blend.shares(switch)[True] if len(self._blend.weights) > FEWEST_TO_STEER else first
        return bool(tried.count(True) + 0.5 < (least + earned * (most - least)) * (len(tried) + 1))

    def _admit(self, trial: Trial) -> Trial:
        """Count a trial as proposed. A resumed one also takes its entry out of the portfolio."""
        candidate = trial.candidate
        own = {key: value for key, value in candidate.params.items() if key not in COMMON_PARAMS}
        is_old = trial in self.earlier or (trial.fits and self.schedule.is_timed)
        if is_old and Entry(candidate.learner, own) in self._opening:
            self._opening.remove(Entry(candidate.learner, own))
        study = self._studies[candidate.learner]
        study.proposed = max(study.proposed + 1, int(candidate.name.rpartition("-")[2]))
        self._proposed.append(trial)
        return trial

    def should_prune(self, trial: Trial) -> bool:
        """Say whether it is clearly worse than its learner's best, on the same rows."""
        own, best = self._blend.row_losses(trial), self._best_losses.pop(trial)
        seen = ~np.isnan(own)
        excess = own[seen] - best[seen]
        if len(excess) < 2:
            return False
        return bool(excess.mean() - excess.std() / math.sqrt(len(excess)) > PRUNING_MARGIN * abs(best[seen].mean()))

    def tell(self, trial: Trial) -> None:
        if trial in self.earlier or (self.schedule.is_timed and trial.status != "unfinished"):
            self._learn_from(trial)

    def _update_blend(self) -> None:
        can_wait = self.slots <= MOST_SLOTS_KEPT_WAITING or not self._blend.weights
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
