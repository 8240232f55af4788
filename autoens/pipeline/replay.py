"""The recipe that retrains a run's final ensemble without a search."""

import math
from collections.abc import Sequence
from typing import Any

from autoens.core.metric import Metric
from autoens.engine.trial import Trial
from autoens.pipeline.settings import Settings
from autoens.recipe import RETRAINS, CombinerSpec, LearnerSpec, PlanSpec


def replay_recipe(settings: Settings, metric: Metric, members: Sequence[Trial]) -> str:
    recipe, plan = settings.recipe, members[0].plan
    changes: dict[str, Any] = {
        "seed": settings.seed,
        "metric": metric.name if isinstance(settings.metric, str) else recipe.metric,
    }
    if (positive := metric.class_named(plan.task)) is not None:
        changes["positive"] = positive
    replay_options = settings.combiner().replay_options
    if recipe.search is not None or (settings.budget and plan.subsets is None and replay_options is not None):
        split = {"folds": max(plan.n_folds, 2)} if plan.holdout is None else {"holdout": plan.holdout}
        options = recipe.combiner.options | dict(replay_options or {})
        changes |= {
            "format": 2,
            "description": f"{RETRAINS} '{settings.data_name} {settings.recipe_name}'",
            "budget": math.inf,
            "learners": [_pinned(member) for member in members],
            "plan": PlanSpec.model_validate(recipe.plan.model_dump(exclude_unset=True) | split | {"refit": plan.refit}),
            "search": None,
            "combiner": CombinerSpec(method=recipe.combiner.method, **options),
        }
    return recipe.model_copy(update=changes).to_toml()


def _pinned(member: Trial) -> LearnerSpec:
    candidate = member.replayable()
    optional = {name: value for name in ("effort", "rows", "repeat", "params") if (value := getattr(candidate, name))}
    lists = {name: list(value) for name in ("stops", "exact") if (value := getattr(candidate, name))}
    return LearnerSpec.model_validate({"name": candidate.learner, "seed": candidate.seed} | optional | lists)
