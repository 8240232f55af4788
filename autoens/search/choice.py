"""Chooses the configuration that a search tries next.

The portfolio comes first. Later its entries take turns with two other kinds of trial: a heavy member again, with more
effort; and a suggestion of Optuna, whose studies are asked in proportion to the weight that each learner has earned.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from autoens.core.learner import Params
from autoens.core.task import Task
from autoens.engine.fit import Candidate
from autoens.engine.transforms import COMMON_PARAMS, LOG_TARGET, TREND
from autoens.plans.plan import Plan
from autoens.recipe import SearchSpec
from autoens.search.interim import InterimBlend
from autoens.search.portfolio import Entry
from autoens.search.study import LearnerStudy

OPENING_CORE_SECONDS = 40  # in which the portfolio has every turn
ENTRY, AGAIN, SUGGESTION = TURNS = range(3)
DEAR_FROM = 0.2  # the share of its effort that a member must have used, for more effort to be worth offering
AGAIN_SIZE = 3.0
EXPLORATION = 0.05  # the weight credited to a learner that has earned none
UNTRIED_SHARE = 0.2  # and to one that has not been tried
LONGEST_WAIT = 12  # an untried learner counts as no further down the portfolio than this
FEWEST_TO_STEER = 3  # finished trials, before their weights decide anything
TRIES_WITHOUT_WEIGHT = 2  # after which a learner's other entries in the portfolio are skipped
REPEATS_WITHOUT_SPACE = 3
MOST_OVERRUN = 20  # a learner whose quickest fit took this many times the seconds on offer is not started
PRICE_OF_A_TURN = 0.5  # in planned fits; without it the quickest learner would fill the pool with near copies
SKEWED_FROM = 1.2
# The least and the greatest share of the trials that have a switch on, and the weight it is credited with at first.
SWITCH_SHARES = {LOG_TARGET: (0.2, 0.7, 0.5), TREND: (0.1, 0.9, 0.75)}

type Studies = dict[str, LearnerStudy]


def is_skewed(task: Task) -> bool:
    """Whether a log scale is worth trying for the target."""
    if not task.objective.allows_log_scale(task):
        return False
    standard = (task.y - task.y.mean()) / task.y.std()
    return bool((standard**3).mean() > SKEWED_FROM)


def switches_for(plan: Plan) -> tuple[str, ...]:
    """The transforms of the target that are worth trying."""
    task, has_trend = plan.task, plan.trend_column is not None
    may_grow = has_trend and task.objective.allows_log_scale(task)  # by a share, and not by an amount
    return (LOG_TARGET,) * (is_skewed(task) or may_grow) + (TREND,) * has_trend


class Choice(NamedTuple):
    """A learner's study, and the parameters to try."""

    study: LearnerStudy
    params: Params
    is_tuned: bool = False
    size: float = 1.0  # as a multiple of a usual fit at this point of the search


@dataclass
class Chooser:
    """Steers by the interim blend."""

    spec: SearchSpec
    studies: Studies
    opening: list[Entry]  # what is left of the portfolio
    blend: InterimBlend
    tried: list[Candidate] = field(default_factory=list)

    @property
    def can_steer(self) -> bool:
        """Whether the blend has enough trials for its weights to mean something."""
        return len(self.blend.weights) >= FEWEST_TO_STEER

    def choose(self, seconds: float, spent: float) -> Choice | None:
        """Choose for fits of this many seconds, after `spent` core seconds. None if nothing is left to try."""
        shares = self.blend.shares()
        studies = {
            name: study
            for name, study in self.studies.items()
            if study.usable and min(study.fit_seconds, default=0) < MOST_OVERRUN * seconds
        }
        hopeful = {name for name, study in studies.items() if study.judged < TRIES_WITHOUT_WEIGHT or shares[name] > 0}
        self.opening = [entry for entry in self.opening if entry.learner in hopeful]
        turn = TURNS[len(self.tried) % len(TURNS)] if spent > OPENING_CORE_SECONDS and self.can_steer else ENTRY
        choice = self._entry() if turn == ENTRY else self._again(studies, seconds) if turn == AGAIN else None
        return choice or self._suggestion(studies, seconds) or self._entry()

    def note(self, candidate: Candidate, is_old: bool) -> None:
        """Count a candidate as tried. One from an earlier run also takes its entry out of the portfolio."""
        own = {key: value for key, value in candidate.params.items() if key not in COMMON_PARAMS}
        if is_old and Entry(candidate.learner, own) in self.opening:
            self.opening.remove(Entry(candidate.learner, own))
        study = self.studies[candidate.learner]
        study.proposed = max(study.proposed + 1, int(candidate.name.rpartition("-")[2]))
        self.tried.append(candidate)

    def _entry(self) -> Choice | None:
        """The portfolio's next, where the entries of learners that earn weight move up."""
        shares = self.blend.shares()

        def priority(position: int) -> float:
            study = self.studies[self.opening[position].learner]
            earned = shares[study.learner.name] if study.judged else UNTRIED_SHARE
            wait = position if study.proposed else min(position, LONGEST_WAIT)
            return (earned + UNTRIED_SHARE / 2) / (1 + study.proposed) ** 0.5 / (1 + wait / 2)

        if not self.opening:
            return None
        name, params = self.opening.pop(max(range(len(self.opening)), key=priority) if self.can_steer else 0)
        return self._with_switches(self.studies[name], params)

    def _again(self, studies: Studies, seconds: float) -> Choice | None:
        """The configuration with the most weight for each trial that it has had; larger, if its learner says so."""
        trials = Counter(_configuration(one.learner, one.params) for one in self.tried)
        earned, choices = defaultdict[str, float](float), {}
        for trial, weight in self.blend.weights.items():
            learner, params, effort = trial.candidate.learner, trial.candidate.params, trial.candidate.effort
            earned[own := _configuration(learner, params)] += weight
            if weight and learner in studies and trial.seconds > DEAR_FROM * len(trial.fits) * (effort or math.inf):
                has_room = trial.seconds <= seconds * len(trial.fits)  # a larger model on too little effort is worse
                params = studies[learner].grown(trial) if has_room else params
                choices[own] = Choice(studies[learner], params, size=AGAIN_SIZE)

        def priority(own: str) -> float:
            study, params, *_ = choices[own]
            return earned[own] / sum(trials[one] for one in {own, _configuration(study.learner.name, params)})

        return choices[max(choices, key=priority)] if choices else None

    def _suggestion(self, studies: Studies, seconds: float) -> Choice | None:
        """From the learner with the most weight for the time that it has had."""
        shares = self.blend.shares()

        def priority(study: LearnerStudy) -> float:
            price = study.expected_seconds(seconds) + PRICE_OF_A_TURN * seconds if math.isfinite(seconds) else 1
            return (shares[study.learner.name] + EXPLORATION) ** 2 / (study.proposed * price)

        tunable = [
            study
            for study in studies.values()
            if study.proposed and (study.learner.space or self.spec.trials or study.proposed < REPEATS_WITHOUT_SPACE)
        ]
        if (study := max(tunable, key=priority, default=None)) is None:
            return None
        if self.spec.tune and study.learner.space:
            return Choice(study, study.ask(self.blend.loss_with), is_tuned=True)
        return self._with_switches(study, study.best[1].candidate.params if study.best else study.fixed)

    def _with_switches(self, study: LearnerStudy, params: Params) -> Choice:
        return Choice(study, params | {name: self._wants(name) for name in study.switches if name not in params})

    def _wants(self, switch: str) -> bool:
        """Both sides of a switch are tried, the one that earns more weight more often."""
        least, most, first = SWITCH_SHARES[switch]
        earned = self.blend.shares(switch)[True] if len(self.blend.weights) > FEWEST_TO_STEER else first
        count = sum(bool(candidate.params.get(switch)) for candidate in self.tried)
        return bool(count + 0.5 < (least + earned * (most - least)) * (len(self.tried) + 1))


def _configuration(learner: str, params: Params) -> str:
    return f"{learner} {sorted(params.items())}"
