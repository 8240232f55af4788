"""Learners that read the level-one matrix: a metalearner, or the later layers of a blend."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autoens.combine.blends import Layer, as_columns
from autoens.combine.weighted import Weighted
from autoens.core.blend import Blend
from autoens.core.budget import Budget
from autoens.core.combiner import LevelOne
from autoens.core.errors import AutoEnsError
from autoens.core.rows import Rows
from autoens.engine.local import InlineFirst
from autoens.engine.trial import level_one_of
from autoens.pipeline.settings import Settings
from autoens.pipeline.setup import Setup
from autoens.pipeline.trials import run_trials
from autoens.plans import splits
from autoens.plans.plan import Plan
from autoens.recipe import Recipe


def layer_settings(learners: Any) -> Settings:
    """Make settings that fit just these learners."""
    return Settings(Recipe.model_construct(learners=[]), "layer").with_learners(learners)


def stack(usual: Any, level_one: LevelOne) -> Layer:
    """Fit a learner to the whole level-one matrix, as a blend.

    Parameters
    ----------
    usual : str, Learner or estimator
        The metalearner, unless the option `learner` names another.
    level_one : LevelOne
    """
    return _layer(level_one, [level_one.options.get("learner", usual)], [], lambda _: Weighted(np.ones(1)))


def in_layers(level_one: LevelOne, layers: Sequence[Any], finish: Callable[[LevelOne], Blend]) -> Blend:
    """Each layer, and then the blender, learns from an equal part of the rows, which no earlier layer has seen."""
    task = level_one.task
    if not layers or (task.time is not None and task.time.min() == task.time.max()):
        return finish(level_one)
    parts = splits.holdout(task, len(layers) / (len(layers) + 1), seed=len(layers))
    if not parts or not all(map(len, parts[0])):  # too few rows or groups are left for another layer
        return finish(level_one)
    return _layer(level_one, layers[0], parts, lambda later: in_layers(later, layers[1:], finish))


def _layer(level_one: LevelOne, learners: Any, parts: list[splits.Split], finish: Callable[[LevelOne], Blend]) -> Layer:
    table, count = Rows.of_numbers(as_columns(level_one.predictions)), len(level_one.predictions)
    plan = Plan(replace(level_one.task, rows=table), parts, "", refit=not parts)
    setup = Setup(plan, level_one.metric, layer_settings(learners), Budget(None, started=0))
    try:
        fitted = run_trials(setup, InlineFirst(1)).usable
    except AutoEnsError as error:
        raise AutoEnsError(f"on the other learners' predictions, {error}") from error
    later = level_one_of(fitted, level_one.metric, level_one.options)
    blend = finish(replace(later, task=level_one.task.take(plan.predicted)))
    models = tuple(fitted[index].models[0] for index in np.flatnonzero(blend.weights))
    return Layer(np.full(count, 1 / count), table.layout, models, blend)
