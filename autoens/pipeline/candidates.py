"""The candidates of a recipe that has no search."""

from collections import Counter
from dataclasses import replace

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
    subsets = range(len(plan.sizes))
    if settings.recipe.plan.mode == "crossprod":
        return [_on_subset(candidate, subset, plan) for candidate in candidates for subset in subsets]
    if plan.n_subsets % len(candidates) and plan.partition is None:
        raise AutoEnsError(f"{len(candidates)} learners cannot be dealt out evenly to {plan.n_subsets} subsets")
    return [_on_subset(candidates[subset % len(candidates)], subset, plan) for subset in subsets]


def _on_subset(candidate: Candidate, subset: int, plan: Plan) -> Candidate:
    suffix = f"_s{subset % plan.n_subsets}" + "_subsample" * (subset >= plan.n_subsets)
    return replace(candidate, name=candidate.name + suffix, subset=subset)
