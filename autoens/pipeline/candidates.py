"""The candidates of a recipe that has no search."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from autoens.combine.mixture import shard_params
from autoens.core.errors import AutoEnsError
from autoens.core.learner import Learner
from autoens.engine.fit import Candidate
from autoens.pipeline.settings import Settings
from autoens.plans.plan import Plan
from autoens.recipe import LearnerSpec


def candidates_of(pairs: list[tuple[LearnerSpec, Learner]], plan: Plan, settings: Settings) -> list[Candidate]:
    total, seen = Counter(learner.name for _, learner in pairs), Counter[str]()
    candidates = []
    for spec, learner in pairs:
        seen[learner.name] += 1
        name = learner.name if total[learner.name] == 1 else f"{learner.name}-{seen[learner.name]}"
        seed = settings.seed if spec.seed is None else spec.seed
        pinned = (spec.effort, spec.rows, spec.repeat)
        candidate = Candidate(name, learner.name, spec.params, seed, *pinned, stops=tuple(spec.stops))
        candidates.append(replace(candidate, exact=settings.recipe.exact_params(spec)))
    if plan.subsets is None:
        return candidates
    if settings.averages_parameters:
        return _on_shards(candidates[0], pairs[0][1], plan)
    if settings.recipe.plan.mode == "crossprod":
        return [_on_subset(candidate, subset) for candidate in candidates for subset in range(plan.n_subsets)]
    if plan.n_subsets % len(candidates) and plan.partition is None:
        raise AutoEnsError(f"{len(candidates)} learners cannot be dealt out evenly to {plan.n_subsets} subsets")
    return [_on_subset(candidates[subset % len(candidates)], subset) for subset in range(plan.n_subsets)]


def _on_subset(candidate: Candidate, subset: int) -> Candidate:
    return replace(candidate, name=f"{candidate.name}_s{subset}", subset=subset)


def _on_shards(candidate: Candidate, learner: Learner, plan: Plan) -> list[Candidate]:
    """One per shard, then one per subsample."""
    return [
        replace(
            candidate,
            name=f"{candidate.name}_s{part % plan.n_subsets}" + "_subsample" * (part >= plan.n_subsets),
            params=shard_params(learner, candidate.params, float(size / plan.n_rows)),
            subset=part,
        )
        for part, size in enumerate(plan.sizes)
    ]
