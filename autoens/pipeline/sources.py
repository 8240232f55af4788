"""Where a run's rows come from, and how they become a table with an objective and a plan."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Protocol

import numpy as np

from autoens.core.errors import AutoEnsError, unknown
from autoens.core.model import stored_fields
from autoens.core.task import Task
from autoens.dependence.copies import copies
from autoens.engine.workers import Workers
from autoens.objectives.check import check_objective
from autoens.pipeline.planning import check_plan, sound_plan
from autoens.pipeline.settings import Settings
from autoens.plans.plan import Plan
from autoens.plans.validation import with_validation_rows
from autoens.registry import registry
from autoens.scoring.choose import implied_objective
from autoens.table.plain_text import with_plain_text
from autoens.table.prepare import Prepared
from autoens.table.wild import without_wild_targets


class Source(Protocol):
    """A table that has not been read yet. Reading it counts against the budget."""

    def load(self, settings: Settings, workers: Workers) -> tuple[Prepared, Plan]:
        """Prepare the table and plan its fits, or raise `AutoEnsError` if the settings do not suit it."""


@dataclass(frozen=True)
class InMemory:
    """A table that one process holds whole."""

    prepare: Callable[[bool], Prepared]  # told whether any learner wants the caller's own values
    validation: Callable[[Prepared, bool], Task] | None = None  # reads the user's own rows to validate on

    def load(self, settings: Settings, workers: Workers) -> tuple[Prepared, Plan]:
        """See `Source.load`."""
        table = with_objective(self.prepare(settings.wants_source), settings)
        if settings.recipe.plan.plain_text:
            table = with_plain_text(table)
        if not settings.recipe.plan.keep_wild:
            table = without_wild_targets(table)
        if self.validation:
            plan = with_validation_rows(table.task, self.validation(table, settings.wants_source), settings.seed)
            check_plan(plan, settings)
            return table, plan
        task = with_copies_together(table, settings.cv)
        if task is not table.task:
            extra = len(np.unique(table.task.units)) - len(np.unique(task.units))
            note = f"Some rows are copies of others ({extra:,} of them). They share a fold, so as not to flatter."
            table = replace(table, ledger=replace(table.ledger, remarks=[*table.ledger.remarks, note]))
        return table, sound_plan(task, table, settings, settings.core_seconds(workers.slots))


def with_objective(table: Prepared, settings: Settings) -> Prepared:
    """Give the table the objective that the recipe names, or else the one that the metric implies."""
    inferred, named = table.task.objective, settings.recipe.objective
    metric = settings.metric or settings.recipe.metric
    if named is None and isinstance(metric, str):
        named = implied_objective(metric, inferred)
    if named is None:
        return table
    kind = registry().objective(named)
    if kind.reads != inferred.reads:
        raise AutoEnsError(f"the objective {kind.name} does not suit a {inferred.kind} task")
    objective, params = kind.for_target(table.task.y, inferred), settings.recipe.objective_params
    if strange := params.keys() - stored_fields(objective):
        raise unknown(f"{kind.name} parameter", min(strange), stored_fields(objective))
    objective = replace(objective, **params)
    check_objective(replace(table.task.without_columns(), objective=objective))
    target = replace(table.target, objective=objective)
    return replace(table, target=target, task=replace(table.task, objective=objective))


def with_copies_together(table: Prepared, cv: object) -> Task:
    """Group each row with its copies, unless a time order or the caller's splits already say what a new row is."""
    task = table.task
    own_folds = task.time is None and (cv is None or isinstance(cv, Integral))
    groups = copies(with_plain_text(table).task) if own_folds else None
    return task if groups is None else replace(task, groups=groups)
