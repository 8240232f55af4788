"""Recipe + table -> fitted model: the whole story on one screen."""

from __future__ import annotations

import math
import platform
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from numbers import Integral

import numpy as np

from autoens import __version__
from autoens.core.errors import AutoEnsError
from autoens.core.run import Run, Summary
from autoens.core.task import Task
from autoens.engine.local import InlineFirst, LocalWorkers, thread_pools
from autoens.engine.workers import Workers
from autoens.metrics import resolve_metric
from autoens.pipeline.conclusion import Conclusion, conclude
from autoens.pipeline.listeners import Listeners
from autoens.pipeline.replay import replay_recipe
from autoens.pipeline.settings import Settings
from autoens.pipeline.training import Training
from autoens.plans.choose import choose_plan
from autoens.predictor import Predictor
from autoens.registry import registry
from autoens.table.leaks import copies, giveaways
from autoens.table.prepare import Prepared

FEWEST_DISTINCT_ROWS = 20
LIBRARIES = ("numpy", "pandas", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu", "catboost", "numba", "optuna")


@dataclass(frozen=True)
class Result:
    predictor: Predictor
    run: Run
    training: Training
    conclusion: Conclusion


def fit(prepare: Callable[[bool], Prepared], settings: Settings, announce: Callable[[Prepared], object] = id) -> Result:
    """`prepare` is told whether any learner wants the caller's own table. Its time counts against the budget.

    `announce` is called once the table and the settings have been found sound.
    """
    run = _new_run(settings)
    wants_source = any(learner.wants_source for _, learner in settings.learners())
    with closing(_workers(settings)) as workers:  # they start up while the table is prepared
        prepared = prepare(wants_source)
        task, notes = _with_copies_together(prepared, settings)
        metric = resolve_metric(settings.metric or settings.recipe.metric, task, prepared.target.classes)
        core_seconds = (settings.budget or math.inf) * workers.slots
        plan = choose_plan(task, settings.recipe.plan, settings.cv, core_seconds, settings.seed)
        settings.combiner(task.kind)
        training = Training(plan, metric, settings, run)
        announce(prepared)
        listeners, predictor = Listeners(run, settings.listeners), None
        try:
            if settings.assess:
                _warm_up()
                notes += giveaways(prepared)
            attempts = training.attempts(workers, listeners.fit_finished)
            workers.close()
            with thread_pools().limit(limits=1):
                found = conclude(training, attempts, list(prepared.schema.names), settings.cores)
            predictor = Predictor(
                schema=prepared.schema,
                target=prepared.target,
                ensemble=found.ensemble,
                summary=_summary(training, found, notes),
                wants_source=any(training.learners[member.candidate.learner].wants_source for member in found.members),
                class_factors=found.class_factors,
                conformal=found.conformal,
                insights=found.insights,
            )
        finally:
            listeners.run_finished(predictor)
    return Result(predictor, run, training, found)


def _new_run(settings: Settings) -> Run:
    started = time.time()
    name = f"{settings.data_name} {settings.recipe_name}" + (f" {settings.budget:g}s" if settings.budget else "")
    recipe = settings.recipe.to_toml()
    return Run(name, settings.recipe_name, recipe, settings.budget, settings.seed, settings.tracking, started)


def _with_copies_together(prepared: Prepared, settings: Settings) -> tuple[Task, list[str]]:
    """A time order or the caller's own splits already say what counts as a new row."""
    task, notes = prepared.task, list(prepared.notes)
    own_folds = task.time is None and (settings.cv is None or isinstance(settings.cv, Integral))
    twins = copies(task) if own_folds else None
    if twins is None or twins.max() < FEWEST_DISTINCT_ROWS:
        return task, notes
    notes.append("Some rows are copies of others. Copies share a fold, so that they do not flatter the score.")
    return replace(task, groups=twins), notes


def _workers(settings: Settings) -> Workers:
    if settings.cluster is not None:
        if workers := registry().manager.hook.autoens_executor(cluster=settings.cluster):
            return workers
        raise AutoEnsError(f"no installed plugin can use the cluster {settings.cluster!r}")
    if settings.budget is None and settings.recipe.search is None:
        return InlineFirst(settings.cores)
    return LocalWorkers(settings.cores)


@cache
def _warm_up() -> None:
    threading.Thread(target=lambda: import_module("autoens.models.warm_up").warm_up()).start()


@cache
def _versions() -> dict[str, str]:
    found = {"autoens": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found


def _summary(training: Training, found: Conclusion, notes: list[str]) -> Summary:
    task, weights = training.plan.task, found.blend.weights
    if task.weight is not None and (deaf := [name for name, one in training.learners.items() if not one.weighted]):
        notes = [*notes, f"These learners cannot use sample weights: {', '.join(deaf)}."]
    shares = weights[weights != 0] / np.abs(weights).sum()
    return Summary(
        name=training.run.name,
        task=task.kind,
        rows=len(task),
        fingerprint=task.fingerprint,
        metric=training.metric.name,
        higher_is_better=training.metric.higher_is_better,
        validation=training.plan.description,
        score=found.score,
        interval=found.interval,
        baseline=found.baseline,
        outcomes=tuple(training.outcomes.values()),
        weights={member.name: float(share) for member, share in zip(found.members, shares, strict=True)},
        recipe=replay_recipe(training.settings, training.metric, found.members),
        seconds=time.time() - training.run.started,
        versions=_versions(),
        notes=(*notes, *found.notes),
        interrupted=training.interrupted,
    )
