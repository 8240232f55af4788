"""Recipe + table -> fitted model: the whole story on one screen."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from numbers import Integral
from typing import NamedTuple

from autoens.core.errors import AutoEnsError
from autoens.core.run import Run
from autoens.core.task import Task
from autoens.engine.attempt import Attempt
from autoens.engine.local import InlineFirst, LocalWorkers, one_thread
from autoens.engine.workers import Workers
from autoens.metrics import resolve_metric
from autoens.pipeline.conclusion import Conclusion, conclude
from autoens.pipeline.distil import TEACHER_SHARE, distil
from autoens.pipeline.interrupts import noting_interrupts
from autoens.pipeline.listeners import Listeners
from autoens.pipeline.planning import sound_plan
from autoens.pipeline.settings import Settings
from autoens.pipeline.summary import lateness, summarise
from autoens.pipeline.training import Training
from autoens.plans.plan import Plan
from autoens.predictor import Predictor
from autoens.registry import registry
from autoens.search.menu import Menu
from autoens.table.leaks import copies, giveaways
from autoens.table.prepare import Prepared

FEWEST_DISTINCT_ROWS = 20


@dataclass(frozen=True)
class Result:
    predictor: Predictor
    run: Run
    training: Training
    conclusion: Conclusion
    warnings: list[str]  # those of the notes that call for action


class Planned(NamedTuple):
    prepared: Prepared
    plan: Plan
    menu: type[Menu] = Menu


def fit(prepare: Callable[[bool], Prepared], settings: Settings, announce: Callable[[Prepared], object] = id) -> Result:
    """`prepare` is told whether any learner wants the caller's own table. Its time counts against the budget.

    `announce` is called once the table and the settings have been found sound.
    """

    def plan_in_memory(workers: Workers, wants_source: bool) -> Planned:
        prepared = prepare(wants_source)
        task = with_copies_together(prepared, settings.cv)
        if task is not prepared.task:
            note = "Some rows are copies of others. Copies share a fold, so that they do not flatter the score."
            prepared = replace(prepared, ledger=replace(prepared.ledger, remarks=[*prepared.ledger.remarks, note]))
        plan = sound_plan(task, prepared, settings, (settings.budget or math.inf) * workers.slots)
        return Planned(prepared, plan)

    return carry_out(plan_in_memory, settings, announce)


def carry_out(
    planner: Callable[[Workers, bool], Planned], settings: Settings, announce: Callable[[Prepared], object]
) -> Result:
    run = _new_run(settings)
    wants_source = any(learner.wants_source for _, learner in settings.learners())
    with closing(_workers(settings)) as workers, ExitStack() as later:  # workers start while the table is prepared
        prepared, plan, menu = planner(workers, wants_source)
        suspicions: list[str] = []
        metric = resolve_metric(settings.metric or settings.recipe.metric, plan.task, prepared.target.classes)
        if settings.recipe.distil:  # the students are scored on a fold that all members must share
            plan = replace(plan, repeatable=False)
        training = Training(plan, metric, settings, run, TEACHER_SHARE if settings.recipe.distil else 1.0, menu)
        announce(prepared)
        later.enter_context(noting_interrupts(run))
        listeners, predictor = Listeners(run, settings.listeners), None
        try:
            if settings.assess:
                _warm_up()
                suspicions = giveaways(prepared)
            attempts = training.attempts(workers, listeners.fit_finished)
            workers.close()
            with one_thread():
                found = conclude(training, attempts, prepared.schema)
            if settings.recipe.distil and not run.interrupted:
                with closing(_workers(settings)) as school:
                    found = distil(training, found, school)
            found = replace(found, warnings=[*found.warnings, *lateness(training)])
            predictor = Predictor(
                schema=prepared.schema,
                target=prepared.target,
                ensemble=found.ensemble,
                summary=summarise(training, found, [*prepared.ledger.notes(), *suspicions]),
                wants_source=any(_reads_source(member, training) for member in found.members),
                class_factors=found.class_factors,
                conformal=found.conformal,
                insights=found.insights,
                ledger=prepared.ledger,
            )
        finally:
            listeners.run_finished(predictor)
    return Result(predictor, run, training, found, [*prepared.ledger.warnings(), *suspicions, *found.warnings])


def _reads_source(member: Attempt, training: Training) -> bool:
    """An estimator that refused the caller's own table has no more use for it."""
    took_it = any(getattr(model, "inputs", "source") == "source" for model in member.models)
    return took_it and training.learners[member.candidate.learner].wants_source


def _new_run(settings: Settings) -> Run:
    started = time.time()
    name = f"{settings.data_name} {settings.recipe_name}" + (f" {settings.budget:g}s" if settings.budget else "")
    recipe = settings.recipe.to_toml()
    return Run(name, settings.recipe_name, recipe, settings.budget, settings.seed, settings.tracking, started)


def with_copies_together(prepared: Prepared, cv: object) -> Task:
    """A time order or the caller's own splits already say what counts as a new row."""
    task = prepared.task
    own_folds = task.time is None and (cv is None or isinstance(cv, Integral))
    twins = copies(task) if own_folds else None
    return task if twins is None or twins.max() < FEWEST_DISTINCT_ROWS else replace(task, groups=twins)


def _workers(settings: Settings) -> Workers:
    if settings.cluster is not None:
        if workers := registry().manager.hook.autoens_executor(cluster=settings.cluster, cores=settings.cores):
            return workers
        raise AutoEnsError(f"no installed plugin can use the cluster {settings.cluster!r}")
    if settings.budget is None and settings.recipe.search is None:
        return InlineFirst(settings.cores)
    return LocalWorkers(settings.cores)


@cache
def _warm_up() -> None:
    threading.Thread(target=lambda: import_module("autoens.models.warm_up").warm_up()).start()
