"""The candidates of a recipe that has no search."""

from __future__ import annotations

from collections import Counter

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
        candidates.append(Candidate(name, learner.name, spec.params, seed, *pinned, stops=tuple(spec.stops)))
    return candidates
