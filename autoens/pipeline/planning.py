"""The plan of a run, and every reason to refuse it that can be known before the first fit."""

import numbers
from dataclasses import replace
from typing import Any

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.learner import Learner
from autoens.core.task import Task
from autoens.pipeline.candidates import candidates_of
from autoens.pipeline.settings import Settings
from autoens.pipeline.stacking import layer_settings
from autoens.plans.choose import choose_plan
from autoens.plans.plan import Plan
from autoens.plans.splits import among
from autoens.plans.subsets import with_given_subsets
from autoens.table.prepare import Prepared


def sound_plan(task: Task, prepared: Prepared, settings: Settings, core_seconds: float) -> Plan:
    recipe = settings.recipe
    if recipe.search and (recipe.plan.subsets or settings.subsets is not None):
        raise AutoEnsError("a recipe cannot have both subsets and a search")
    plan = choose_plan(task, recipe.plan, among(settings.cv, prepared.kept), core_seconds, settings.seed)
    if settings.subsets is not None:
        labels = settings.subsets if prepared.kept is None else settings.subsets[prepared.kept]
        plan = with_given_subsets(plan, labels, prepared.task.groups)
    check_plan(plan, settings)
    # Students are scored on a fold that all members must share.
    return replace(plan, repeatable=False) if recipe.distil else plan


def check_plan(plan: Plan, settings: Settings) -> None:
    if settings.recipe.search and not plan.n_folds:
        raise AutoEnsError("a search needs folds or a hold-out to judge its candidates")
    if settings.recipe.plan.subsample and plan.subsets is None:
        raise AutoEnsError("plan.subsample is a share of each subset; set plan.subsets")
    _check_combiner(plan, settings)
    if settings.recipe.distil and (not plan.n_folds or any(one.wants_source for _, one in settings.learners())):
        raise AutoEnsError("distilling needs folds or a hold-out, and learners that are plugins")


def _check_combiner(plan: Plan, settings: Settings) -> None:
    task, options = plan.task, settings.recipe.combiner.options
    combiner, pairs = settings.combiner(task.objective), settings.learners(task.objective)
    combiner.check(plan, len(pairs), options)
    count = len(candidates_of(pairs, plan, settings))
    layers = options.get("layers", [])
    if not isinstance(layers, list):
        raise AutoEnsError(f"layers must be a list of lists of learners, not {layers!r}")
    for layer in layers:
        pairs = layer_settings(layer).learners(task.objective)
    if "learner" in options:
        layer_settings([options["learner"]]).learners(task.objective)
    if (layers or "held-out rows" in combiner.needs) and not plan.n_folds:
        raise AutoEnsError(f"the {combiner.name} combiner learns from folds or a hold-out, and the plan has neither")
    if "fractions" in combiner.needs and not 0 <= task.targets.min() <= task.targets.max() <= 1:
        raise AutoEnsError(f"the {combiner.name} combiner needs classes, or a target between 0 and 1")
    if "probabilities" in combiner.needs and task.n_classes:
        _check_probabilities([learner for _, learner in pairs])
    if "weights" in options:
        if settings.recipe.search or layers:
            raise AutoEnsError("weights cannot be set by hand for a search or for later layers")
        _check_weights(options["weights"], count)


def _check_probabilities(learners: list[Learner]) -> None:
    if mute := [learner.name for learner in learners if not learner.probabilities]:
        raise AutoEnsError(f"a soft vote needs probabilities, and {', '.join(mute)} gives none; use a hard vote")


def _check_weights(weights: Any, count: int) -> None:
    if not isinstance(weights, list) or not all(isinstance(weight, numbers.Real) for weight in weights):
        raise AutoEnsError(f"weights must be a list of numbers, not {weights!r}")
    if len(weights) != count:
        raise AutoEnsError(f"there are {len(weights)} weights for {count} learners")
    if not (np.isfinite(weights).all() and min(weights) >= 0 and max(weights) > 0):
        raise AutoEnsError(f"weights must be finite, not negative and not all zero, unlike {weights}")
