"""All that a caller decides about one fit, checked before any work is done."""

import math
import numbers
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from autoens.adapters import from_estimator
from autoens.core.combiner import Combiner
from autoens.core.errors import AutoEnsError, unknown
from autoens.core.learner import Learner, supports
from autoens.core.machine import usable_cores
from autoens.core.model import stored_fields
from autoens.core.objective import Objective
from autoens.core.rows import Array
from autoens.engine.transforms import COMMON_PARAMS
from autoens.predictor import Predictor
from autoens.recipe import LearnerSpec, Recipe, validated
from autoens.registry import registry

COMMON_OPTIONS = ("layers", "clip")  # of every combiner; see `autoens.pipeline.combining`


@dataclass(frozen=True)
class Settings:
    """A recipe, and how to run it."""

    recipe: Recipe
    recipe_name: str
    data_name: str = "table"
    own_learners: dict[str, Learner] = field(default_factory=dict)  # the caller's estimators, by their recipe names
    metric: Any = None
    cv: Any = None
    subsets: Array | None = None  # the caller's own label for each row
    budget: float | None = None
    stop_early: bool = False  # end the search once it gains nothing, even with time left
    jobs: int | None = -1
    cluster: Any = None
    seed: int = 0
    tracking: bool = False
    assess: bool = True  # work out the honest score, intervals and insights
    journal: Path | None = None
    resume: bool = False  # take up the journal
    earlier: Predictor | None = None  # go on with the search that gave this model
    listeners: tuple[Any, ...] = ()  # objects with hooks, for this run only

    def __post_init__(self) -> None:
        if self.budget is not None and not (isinstance(self.budget, numbers.Real) and self.budget > 0):
            raise AutoEnsError(f"the budget must be a positive number of seconds, not {self.budget!r}")
        if self.budget is not None and math.isinf(self.budget):
            object.__setattr__(self, "budget", None)
        if self.jobs is not None and not (isinstance(self.jobs, numbers.Integral) and self.jobs != 0):
            raise AutoEnsError(f"jobs must be a count of cores, or -1 for all, not {self.jobs!r}")
        if not 0 <= self.seed < 2**32:
            raise AutoEnsError(f"the seed must lie between 0 and {2**32 - 1}, not {self.seed}")
        if self.earlier and not self.earlier.search:
            raise AutoEnsError(
                "the earlier model has no search to go on with; fit afresh instead. A model keeps one only if its "
                "recipe has a search and no distilling, a trial was finished, and its parameters are plain data"
            )

    def core_seconds(self, slots: int) -> float:
        """Give the time that the folds are chosen for. A search that is taken up keeps its own."""
        return (
            self.earlier.search.core_seconds
            if self.earlier and self.earlier.search
            else (self.budget or math.inf) * slots
        )

    @property
    def cores(self) -> int:
        jobs = 1 if self.jobs is None else int(self.jobs)
        return max(1, min(usable_cores(), jobs if jobs > 0 else usable_cores() + 1 + jobs))

    @property
    def wants_source(self) -> bool:
        """Whether any learner reads the caller's own values."""
        return any(learner.wants_source for _, learner in self.learners())

    def with_objective(self, given: str | Objective | None) -> Settings:
        """Put an objective in place of the recipe's: by its name, or as an instance whose fields are kept."""
        if given is None:
            return self
        name, params = (given.name, stored_fields(given)) if isinstance(given, Objective) else (given, {})
        changes: dict[str, Any] = {"objective": registry().objective(name).name}
        if params or changes["objective"] != self.recipe.objective:
            changes |= {"objective_params": params}
        return replace(self, recipe=self.recipe.model_copy(update=changes))

    def with_learners(self, given: Sequence[Any] | None) -> Settings:
        """In place of the recipe's: plugin names, recipe entries, Learners, estimators, or (name, estimator) pairs."""
        if given is None:
            return self
        if isinstance(given, str) or not isinstance(given, Sequence) or not given:
            raise AutoEnsError(f"learners must be a list of plugin names or estimators, not {given!r}")
        specs, own, seen = [], {}, Counter[str]()
        for item in given:
            label, item = item if isinstance(item, tuple) and len(item) == 2 else (None, item)
            if isinstance(item, str | dict) and label is None:
                specs.append(validated(LearnerSpec, item if isinstance(item, dict) else {"name": item}))
                continue
            learner = registry().learner(item) if isinstance(item, str) else item
            name = str(label or (learner.name if isinstance(learner, Learner) else _name_of(learner)))
            seen[name] += 1
            name += f"-{seen[name]}" if seen[name] > 1 or name in given else ""
            own[name] = replace(learner, name=name) if isinstance(learner, Learner) else from_estimator(name, learner)
            specs.append(LearnerSpec(name=name))
        search = self.recipe.search and self.recipe.search.model_copy(update={"discover": False})
        return replace(
            self, recipe=self.recipe.model_copy(update={"learners": specs, "search": search}), own_learners=own
        )

    def learners(self, objective: Objective | None = None) -> list[tuple[LearnerSpec, Learner]]:
        """Each of the recipe's entries with its learner; given an objective, those that support it."""
        pairs = [
            (spec, self.own_learners.get(spec.name) or registry().learner(spec.name)) for spec in self.recipe.learners
        ]
        for spec, learner in pairs:
            known = [*learner.defaults, *learner.other_params]
            if strange := [
                name
                for name in chain(spec.params, spec.exact or (), *learner.portfolio)
                if known and name not in (*known, *COMMON_PARAMS)
            ]:
                raise unknown(f"{learner.name} parameter", strange[0], known)
        if objective:
            pairs = _supporting(pairs, objective, may_sit_out=bool(self.recipe.search and self.recipe.search.discover))
        if self.recipe.search and self.recipe.search.discover:
            listed = {learner.name for _, learner in pairs}
            others = [one for one in registry().third_party_learners if one.name not in listed]
            others = [one for one in others if not objective or supports(one.tasks, objective)]
            pairs += [(LearnerSpec(name=other.name), other) for other in others]
        adapt = self.combiner().adapt
        return [(spec, adapt(learner)) for spec, learner in pairs]

    def combiner(self, objective: Objective | None = None) -> Combiner:
        combiner = registry().combiner(self.recipe.combiner.method)
        known = ["method", *combiner.options, *COMMON_OPTIONS]
        if strange := [name for name in self.recipe.combiner.options if name not in known]:
            raise unknown(f"field of the {combiner.name} combiner", strange[0], known)
        if objective and not supports(combiner.tasks, objective):
            raise AutoEnsError(f"the combiner {combiner.name} does not do {objective.kind} tasks")
        return combiner


def _supporting(
    pairs: list[tuple[LearnerSpec, Learner]], objective: Objective, may_sit_out: bool
) -> list[tuple[LearnerSpec, Learner]]:
    """A search among all installed learners leaves out those that cannot serve. Any other list must serve whole."""
    unable = [learner.name for _, learner in pairs if not supports(learner.tasks, objective)]
    if unable and (len(unable) == len(pairs) or not may_sit_out):
        raise AutoEnsError(f"the learner {unable[0]} does not do {objective.kind} tasks")
    return [pair for pair in pairs if pair[1].name not in unable]


def _name_of(estimator: Any) -> str:
    return type(estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator).__name__.lower()
