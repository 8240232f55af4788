"""Learners that read the level-one matrix: a metalearner, or the later layers of a blend."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autoens.combine.blends import Layer, as_columns
from autoens.combine.weighted import Weighted
from autoens.core.blend import Blend, LevelOne
from autoens.core.errors import AutoEnsError
from autoens.core.rows import Rows
from autoens.engine.attempt import Attempt, level_one
from autoens.engine.engine import Engine, Timetable
from autoens.engine.fit import Shared
from autoens.engine.local import InlineFirst
from autoens.pipeline.candidates import candidates_of
from autoens.pipeline.settings import Settings
from autoens.plans import splits
from autoens.plans.plan import Plan
from autoens.recipe import LearnerSpec, Recipe
from autoens.search.menu import Menu

DEFAULT_METALEARNER = "linear"


def layer_settings(learners: Any) -> Settings:
    return Settings(Recipe(learners=[LearnerSpec(name=DEFAULT_METALEARNER)]), "layer").with_learners(learners)


def stack(level: LevelOne) -> Layer:
    """The option `learner` is fitted to all of the level-one matrix."""
    learner = level.options.get("learner", DEFAULT_METALEARNER)
    return _layer(level, [learner], [], lambda _: Weighted(np.ones(1)))


def in_layers(level: LevelOne, layers: Sequence[Any], finish: Callable[[LevelOne], Blend]) -> Blend:
    """Each layer, and then the blender, learns from an equal part of the rows, which no earlier layer has seen."""
    task = level.task
    if not layers or (task.time is not None and task.time.min() == task.time.max()):
        return finish(level)
    parts = splits.holdout(task, len(layers) / (len(layers) + 1), seed=len(layers))
    if not parts or not all(map(len, parts[0])):  # too few rows or groups are left for another layer
        return finish(level)
    return _layer(level, layers[0], parts, lambda later: in_layers(later, layers[1:], finish))


def _layer(level: LevelOne, learners: Any, parts: list[splits.Split], finish: Callable[[LevelOne], Blend]) -> Layer:
    table, count = Rows.of_numbers(as_columns(level.predictions)), len(level.predictions)
    plan = Plan(replace(level.task, rows=table), parts, "", refit=not parts)
    fitted = _fit_all(plan, layer_settings(learners), level)
    later = level_one(fitted, level.metric, level.options)
    blend = finish(replace(later, task=level.task.take(plan.predicted)))
    models = tuple(fitted[index].models[0] for index in np.flatnonzero(blend.weights))
    return Layer(np.full(count, 1 / count), table.layout, models, blend)


def _fit_all(plan: Plan, settings: Settings, level: LevelOne) -> list[Attempt]:
    pairs, workers, timetable = settings.learners(plan.task.kind), InlineFirst(1), Timetable()
    workers.share(Shared(plan, {learner.name: learner for _, learner in pairs}, level.metric.loss))
    attempts = [Attempt(candidate, plan) for candidate in candidates_of(pairs, plan, settings)]
    Engine(workers, Menu(deque(attempts), timetable, 1), timetable).run()
    if finished := [attempt for attempt in attempts if attempt.status == "finished"]:
        return finished
    raise AutoEnsError(f"{attempts[0].name} failed on the other learners' predictions: {attempts[0].cause}")
