"""All that is settled before the first fit, and that every later step reads."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from autoens.core.budget import Budget
from autoens.core.learner import Learner
from autoens.core.metric import Metric
from autoens.core.schedule import Schedule
from autoens.dependence.suspect import Suspect
from autoens.engine.fit import Candidate
from autoens.pipeline.candidates import candidates_of
from autoens.pipeline.settings import Settings
from autoens.plans.plan import Plan
from autoens.recipe import LearnerSpec

ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")  # in the repr of a function; it differs in each process


@dataclass(frozen=True)
class Setup:
    """A run's plan, metric, settings and budget."""

    plan: Plan
    metric: Metric
    settings: Settings
    budget: Budget
    suspects: Sequence[Suspect] = ()

    @cached_property
    def entries(self) -> list[tuple[LearnerSpec, Learner]]:
        """The recipe's entries that suit the objective, each with its learner."""
        return self.settings.learners(self.plan.task.objective)

    @cached_property
    def learners(self) -> dict[str, Learner]:
        """Those learners by name."""
        return {learner.name: learner for _, learner in self.entries}

    @cached_property
    def candidates(self) -> list[Candidate]:
        """What a recipe with no search fits."""
        return candidates_of(self.entries, self.plan, self.settings)

    @cached_property
    def identity(self) -> dict[str, str]:
        """What must not change if a run is to be taken up again."""
        return {
            "data": self.plan.task.fingerprint,
            "folds": hashlib.sha256(b"".join(split.valid.tobytes() for split in self.plan.first)).hexdigest(),
            "objective": repr(self.plan.task.objective),
            "metric": self.metric.name,
            "seed": str(self.settings.seed),
            "recipe": self.settings.recipe.to_toml(),
            "learners": hashlib.sha256(ADDRESS.sub("", repr(self.settings.own_learners)).encode()).hexdigest(),
        }

    @property
    def elapsed(self) -> float:
        """The seconds so far, with those of a search that is taken up."""
        return self.budget.elapsed + (self.settings.earlier.summary.seconds if self.settings.earlier else 0)

    @property
    def has_checks(self) -> bool:
        """Whether there are suspects that can be measured. A subset's model cannot be fitted to other rows."""
        return bool(self.suspects) and self.plan.subsets is None

    def schedule(self) -> Schedule:
        """Schedule the trials."""
        distils = self.settings.recipe.distil is not None
        return self.budget.for_trials(self.plan.held_out_cells, distils, self.has_checks)
