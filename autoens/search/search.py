"""Decides which candidate is next, and how much time it gets.

The portfolio comes first. After it, each learner's Optuna study is asked in proportion to the weight that the learner
has earned. Every candidate has its own random folds, so a longer run also averages over more splits.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from autoens.core.learner import Learner, Params
from autoens.core.task import Task
from autoens.engine.attempt import Attempt
from autoens.engine.engine import Timetable
from autoens.engine.fit import LOG_TARGET, Candidate
from autoens.metrics import Metric
from autoens.plans.choose import seconds_per_row
from autoens.plans.plan import Plan
from autoens.recipe import SearchSpec
from autoens.search.family import Family
from autoens.search.portfolio import Entry, opening
from autoens.search.standings import Standings

LAG = 3  # with no deadline, a proposal ignores this many before it, so that it cannot depend on who finished first
PROBATION_FOLDS = 2
HOPELESS_MARGIN = 0.08
EXPLORATION = 0.03  # the weight credited to a learner that has earned none
UNTRIED_SHARE = 0.2  # and to one that has not been tried
LONGEST_WAIT = 4  # an untried learner counts as no further down the portfolio than this
FEWEST_TO_STEER = 3
SHORTEST_FIT = 0.02


def is_skewed(task: Task) -> bool:
    if task.n_classes or task.y.min() < 0:
        return False
    standard = (task.y - task.y.mean()) / task.y.std()
    return bool((standard**3).mean() > 1.2)


@dataclass
class Search:
    plan: Plan
    metric: Metric
    spec: SearchSpec
    wanted: list[Entry]
    learners: dict[str, Learner]
    timetable: Timetable
    slots: int
    seed: int
    stop_early: bool
    resumed: deque[Attempt]
    on_release: Callable[[Attempt], None]
    _proposed: list[Attempt] = field(default_factory=list)
    _heard: int = 0
    _planned: dict[Attempt, float] = field(default_factory=dict)  # seconds per fit
    _rivals: dict[Attempt, np.ndarray] = field(default_factory=dict)

    def __post_init__(self) -> None:
        skewed = is_skewed(self.plan.task)
        self._families = {name: Family(self.learners[name], fixed, self.seed, skewed) for name, fixed in self.wanted}
        self._opening = opening(self.wanted, len(self.plan.task), self.spec.portfolio)
        self._standings = Standings(self.plan, self.metric)
        self._timed = math.isfinite(self.timetable.end)
        core_seconds = max(self.timetable.left, 0.1) * self.slots
        # A longer run gives each candidate more time, and also has more of them.
        self._portion = core_seconds / (5 * (core_seconds / 30) ** 0.25) if self._timed else math.inf

    @property
    def ensemble_score(self) -> float:
        return self._standings.score

    @property
    def has_more(self) -> bool:
        return sum(family.usable for family in self._families.values()) > 1

    def propose(self, open_attempts: list[Attempt]) -> Attempt | None:
        if not self._timed:
            while self._heard < len(self._proposed) - LAG:
                if self._proposed[self._heard].status is None:
                    return None
                self._hear(self._proposed[self._heard])
        if self.resumed and self._timed:
            return self._admit(self.resumed.popleft())
        if self._is_over():
            return None
        seconds = self._seconds_per_fit(open_attempts)
        choice = self._choose(seconds) if seconds >= SHORTEST_FIT else None
        return choice and self._admit(self._attempt(*choice, seconds))

    def _is_over(self) -> bool:
        if self.spec.trials is not None:
            return len(self._proposed) >= self.spec.trials
        return self.stop_early and not self._opening and self._standings.has_levelled_off

    def _seconds_per_fit(self, open_attempts: list[Attempt]) -> float:
        if not self._timed:
            return math.inf
        if not self._standings.weights and not open_attempts and self.timetable.left < 0.5:
            return 0.1  # there must be something to return
        owed = sum(
            self._families[attempt.candidate.learner].expected_seconds(self._planned.get(attempt, 0))
            * (self.plan.n_fits - (len(attempt.fits) + len(attempt.ordered)) / 2 + 0.5)
            for attempt in open_attempts
        )
        waves = math.ceil(self.plan.n_folds / self.slots) + self.plan.refit
        longest = (self.timetable.left - owed / self.slots) / waves
        if self.plan.n_folds < self.slots:  # it starts at once, beside the others
            longest = self.timetable.left / waves * 0.9
        usual = self._portion / self.plan.n_fits
        return longest if longest < 1.4 * usual else usual

    def _choose(self, seconds: float) -> tuple[Family, Params | None] | None:
        """A family, with the portfolio's parameters, or None to ask its study."""
        shares = self._standings.shares()

        def in_time(family: Family) -> bool:
            """A learner that cannot be hurried is not started when its usual fit is too long."""
            return family.usable and (not family.fit_seconds or min(family.fit_seconds) < 20 * seconds)

        def promise(position: int) -> float:
            family = self._families[self._opening[position].learner]
            earned = shares[family.learner.name] if family.finished else UNTRIED_SHARE
            wait = position if family.proposed else min(position, LONGEST_WAIT)
            return (earned + UNTRIED_SHARE / 2) / (1 + family.proposed) ** 0.5 / (1 + wait / 2)

        self._opening = [
            entry
            for entry in self._opening
            if in_time(family := self._families[entry.learner]) and (family.finished < 2 or shares[entry.learner] > 0)
        ]
        if self._opening:
            steered = len(self._standings.weights) >= FEWEST_TO_STEER
            name, params = self._opening.pop(max(range(len(self._opening)), key=promise) if steered else 0)
            return self._families[name], params
        tunable = [
            family
            for family in self._families.values()
            if in_time(family) and (family.learner.space or self.spec.trials or family.proposed < 3)
        ]

        def claim(family: Family) -> float:
            # A turn has a price of its own, or the quickest learner would fill the pool with near copies.
            spent = family.proposed * (family.expected_seconds(seconds) + seconds / 4 if self._timed else 1)
            return (shares[family.learner.name] + EXPLORATION) / (spent + 1e-3)

        if not tunable:
            return None
        family = max(tunable, key=claim)
        if self.spec.tune and family.learner.space:
            return family, None
        return family, family.best[1].candidate.params if family.best else family.fixed

    def _attempt(self, family: Family, params: Params | None, seconds: float) -> Attempt:
        number, task = len(self._proposed), self.plan.task
        name = f"{family.learner.name}-{family.proposed + 1}"
        tuned = params is None
        if params is None:
            params = family.ask(name)
        elif family.skewed and LOG_TARGET not in params:
            params = params | {LOG_TARGET: self._wants_logs()}
        effort = rows = None
        if self._timed:
            effort = float(f"{seconds / family.pace:.3g}")
            affordable = max(int(3 * effort / seconds_per_row(task)), 20_000)
            rows = affordable if affordable < len(task) else None
        candidate = Candidate(name, family.learner.name, params, self.seed + number, effort, rows, repeat=number)
        candidate = replace(candidate, exact=tuple(family.fixed))
        attempt = Attempt(candidate, self.plan, allowance=1.6 * seconds + 0.1)
        if self.resumed and self.resumed[0].candidate == candidate:
            attempt = self.resumed.popleft()
        elif tuned and family.best and family.best[1].fits and self.plan.n_folds > PROBATION_FOLDS + 1:
            attempt.probation, self._rivals[attempt] = PROBATION_FOLDS, self._standings.row_losses(family.best[1])
        self._planned[attempt] = seconds
        return attempt

    def _wants_logs(self) -> bool:
        """Both scales are tried, the one that earns more weight more often."""
        tried = [attempt.candidate.params.get(LOG_TARGET) for attempt in self._proposed]
        earned = self._standings.shares(LOG_TARGET)[True] if len(self._standings.weights) > 3 else 0.5
        return bool(tried.count(True) + 0.5 < (0.2 + earned / 2) * (len(tried) + 1))

    def _admit(self, attempt: Attempt) -> Attempt:
        candidate = attempt.candidate
        own = {key: value for key, value in candidate.params.items() if key != LOG_TARGET}
        if attempt.fits and self._timed and Entry(candidate.learner, own) in self._opening:
            self._opening.remove(Entry(candidate.learner, own))
        family = self._families[candidate.learner]
        family.proposed = max(family.proposed + 1, int(candidate.name.rpartition("-")[2]))
        self._proposed.append(attempt)
        return attempt

    def hopeless(self, attempt: Attempt) -> bool:
        """Clearly worse than its family's best, on the same rows."""
        own, rival = self._standings.row_losses(attempt), self._rivals.pop(attempt)
        seen = ~np.isnan(own)
        excess = own[seen] - rival[seen]
        if len(excess) < 2:
            return False
        return bool(excess.mean() - excess.std() / math.sqrt(len(excess)) > HOPELESS_MARGIN * rival[seen].mean())

    def ended(self, attempt: Attempt) -> None:
        if self._timed and attempt.status != "unfinished":
            self._hear(attempt)

    def _hear(self, attempt: Attempt) -> None:
        self._heard += 1
        losses = self._standings.row_losses(attempt) if attempt.status != "failed" else np.array([np.nan])
        loss = None if np.isnan(losses).all() else float(np.nanmean(losses))
        self._families[attempt.candidate.learner].tell(attempt, loss)
        for spent in self._standings.add(attempt) if attempt.status == "finished" else [attempt]:
            self.on_release(spent)
