"""Sets the engine to work on a recipe's candidates, and keeps the record of each."""

from __future__ import annotations

import hashlib
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from time import time

from autoens.assess.score import at_best_threshold
from autoens.core.errors import AutoEnsError
from autoens.core.learner import Deferred
from autoens.core.run import Outcome, Run
from autoens.engine.attempt import Attempt
from autoens.engine.engine import Engine, Source, Timetable
from autoens.engine.fit import LOG_TARGET, Candidate, Shared
from autoens.engine.workers import Workers
from autoens.metrics import METRICS, Metric
from autoens.pipeline.candidates import candidates_of
from autoens.pipeline.settings import Settings
from autoens.plans.choose import seconds_per_row
from autoens.plans.plan import Plan
from autoens.search.menu import Menu
from autoens.search.portfolio import Entry
from autoens.search.search import Search
from autoens.store.journal import Journal

STRICT_FROM_SECONDS = 5  # a shorter budget is stretched until there is a model


def timetable_for(run: Run, plan: Plan, share: float = 1.0) -> Timetable:
    """The search ends early enough for the blend and its assessment to fit in the budget."""
    if run.budget is None:
        return Timetable()
    finishing = 0.15 + 0.012 * run.budget + 1.5e-6 * min(len(plan.predicted) * plan.task.width, 400_000)
    end = run.started + share * run.budget - min(finishing, 0.3 * run.budget)
    last_chance = run.deadline - finishing - 0.2 if run.budget >= STRICT_FROM_SECONDS else end + 60
    return Timetable(end, end + 0.1 + 0.01 * run.budget, last_chance, patience=max(0.2 * run.budget, 3.5))


@dataclass
class Training:
    plan: Plan
    metric: Metric
    settings: Settings
    run: Run
    share: float = 1.0  # of the budget
    menu: type[Menu] = Menu  # shares the time among the candidates of a recipe with no search
    outcomes: dict[Attempt, Outcome] = field(default_factory=dict)
    late: bool = False  # whether no fit had ended by the deadline

    def __post_init__(self) -> None:
        self.pairs = self.settings.learners(self.plan.task.kind)
        self.learners = {learner.name: learner for _, learner in self.pairs}
        if self.settings.recipe.search and not self.plan.n_folds:
            raise AutoEnsError("a search needs folds or a hold-out to judge its candidates")
        self.journal = self.settings.journal and Journal(self.settings.journal, self._identity(), self.settings.resume)

    def _identity(self) -> dict[str, str]:
        folds = hashlib.sha256(b"".join(split.valid.tobytes() for split in self.plan.first)).hexdigest()
        settings = f"{self.run.recipe} {self.metric.name} {self.settings.seed}"
        return {"data": self.plan.task.fingerprint, "folds": folds, "recipe, metric or seed": settings}

    def attempts(self, workers: Workers, announce: Callable[[Outcome], object] = id) -> list[Attempt]:
        """Run the fits. Returns the candidates that are fit to be blended, in the order proposed."""
        workers.share(Shared(self.plan, self.learners, self.metric.loss))
        timetable = timetable_for(self.run, self.plan, self.share)
        self._source = self._make_source(timetable, workers.slots)
        averaged = self.settings.averages_parameters  # which wraps the learner's own fit
        engine = Engine(
            workers,
            self._source,
            timetable,
            on_fit=self._on_fit,
            on_end=lambda ended: announce(self._record(ended)),
            fault_of=self._fault_of,
            interrupted=lambda: self.run.interrupted,
            deferred={name for name, one in self.learners.items() if averaged or isinstance(one.fit, Deferred)},
        )
        engine.run()
        attempts, self.late = engine.attempts, engine.late
        self.outcomes = {attempt: self.outcomes[attempt] for attempt in attempts if attempt in self.outcomes}
        finished = [attempt for attempt in attempts if len(attempt.fits) == self.plan.n_fits and not attempt.cause]
        return finished or [self._furthest(attempts)]

    def _fault_of(self, attempt: Attempt) -> str:
        """A metric of the user's may refuse some predictions, as the Poisson deviance refuses those below zero."""
        if self.metric.name in METRICS or not self.plan.n_folds:
            return ""
        task = self.plan.task.without_columns().take(self.plan.predicted)
        unscored = math.isnan(self.metric(task, attempt.held_out))
        if unscored and not math.isnan(self.metric(task, 0.9 * task.targets + 0.1 * task.base_rate)):
            return f"the metric {self.metric.name} is not defined for its predictions"
        return ""

    def _furthest(self, attempts: list[Attempt]) -> Attempt:
        """With no candidate whole, the fold models of the one that came nearest are still a model."""
        if partial := [attempt for attempt in attempts if attempt.folds and attempt.status != "failed"]:
            return max(partial, key=lambda attempt: len(attempt.folds))
        if self.run.interrupted:
            raise KeyboardInterrupt
        if attempts and all(attempt.status == "failed" for attempt in attempts):
            causes = {attempt.candidate.learner: attempt.cause for attempt in attempts}
            raise AutoEnsError("every learner failed: " + "; ".join(f"{name}: {why}" for name, why in causes.items()))
        rough = 3 * len(self.plan.task) * seconds_per_row(self.plan.task)
        enough = math.ceil(max(4 * (time() - self.run.started), rough) / 10) * 10
        raise AutoEnsError(f"no model could be fitted to this table in {self.run.budget:g} s; try a budget of {enough}")

    def _make_source(self, timetable: Timetable, slots: int) -> Source:
        resumed: dict[str, Attempt] = {}
        for candidate, fit, result in self.journal.entries if self.journal else []:
            attempt = resumed.setdefault(candidate.name, Attempt(candidate, self.plan))
            attempt.fits[fit] = result
            attempt.ordered.add(fit)
        settings = self.settings
        if settings.recipe.search is None:
            fresh = [
                resumed.get(candidate.name) or Attempt(candidate, self.plan, refit_waits=self._chooses(candidate))
                for candidate in candidates_of(self.pairs, self.plan, settings)
            ]
            return self.menu(deque(fresh), timetable, slots)
        return Search(
            plan=self.plan,
            metric=self.metric,
            spec=settings.recipe.search,
            wanted=[Entry(learner.name, spec.params) for spec, learner in self.pairs],
            learners=self.learners,
            timetable=timetable,
            slots=slots,
            seed=settings.seed,
            stop_early=settings.stop_early or settings.budget is None,
            resumed=deque(resumed.values()),
            on_release=self._release,
        )

    def _chooses(self, candidate: Candidate) -> bool:
        return self.learners[candidate.learner].chooses or LOG_TARGET in candidate.params

    def _on_fit(self, attempt: Attempt, fit: int) -> None:
        if self.journal:
            self.journal.record(attempt.candidate, fit, attempt.fits[fit])

    def _release(self, attempt: Attempt) -> None:
        attempt.release()
        if self.journal and self.run.budget is not None:
            self.journal.forget(attempt.candidate)

    def _record(self, attempt: Attempt) -> Outcome:
        assert attempt.status
        task, candidate = self.plan.task.without_columns(), attempt.candidate
        by_fold = [
            self.metric(task.take(attempt.valid_rows(fold)), attempt.fits[fold].held_out) for fold in attempt.folds
        ]
        whole = attempt.status == "finished"
        score = at_best_threshold(task.take(self.plan.predicted), attempt.held_out, self.metric) if whole else math.nan
        seconds, used = attempt.seconds, attempt.used()
        self._source.ended(attempt)
        self.outcomes[attempt] = Outcome(
            name=candidate.name,
            learner=candidate.learner,
            params={
                key: _plain(value)
                for key, value in {**self.learners[candidate.learner].defaults, **candidate.params, **used}.items()
            },
            status=attempt.status,
            metric=self.metric.name,
            score=score,
            fold_scores=tuple(by_fold),
            seconds=seconds,
            elapsed=time() - self.run.started,
            ensemble_score=self._source.ensemble_score,
            cause=attempt.cause,
        )
        return self.outcomes[attempt]


def _plain(value: object) -> object:
    return value if value is None or isinstance(value, str | int | float) else repr(value)
