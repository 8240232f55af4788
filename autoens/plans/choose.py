"""From a recipe's wishes, the table's size and the time allowed, to a plan."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.task import Task
from autoens.plans import splits
from autoens.plans.plan import Plan
from autoens.plans.subsets import random_subsets, with_subsets, with_tree_subsets

if TYPE_CHECKING:
    from autoens.recipe import PlanSpec

SECONDS_PER_CELL = 6e-7  # of one core, for a decent booster
CELLS_OF_OVERHEAD = 8  # for each row
FITS_FOR_FOLDS, FITS_FOR_REFIT = 45, 10  # the budget must afford this many fits of the whole table
USUAL_FOLDS, FEWEST_FOLDS, MOST_FOLDS = 5, 3, 8
SMALL_TABLE_ROWS = 2_500
LARGEST_HOLDOUT = 0.15
FEWEST_ROWS_FOR_HOLDOUT = 20_000
HOLDOUT_ROWS = 30_000
FEWEST_HELD_OUT = 4  # rows in a fold, whose quarters choose each other's stopping points


def seconds_per_row(task: Task) -> float:
    """A rough cost of learning from one row."""
    return SECONDS_PER_CELL * (task.rows.values.shape[1] + CELLS_OF_OVERHEAD) * math.sqrt(max(task.width, 2) / 2)


def advised_folds(task: Task) -> int:
    """By effective sample size, after Phillips, van der Laan, Lee and Gruber (2023)."""
    size = task.objective.effective_size(task)
    bands = ((30, size), (500, 20), (5_000, 10), (10_000, 5))
    return next((count for below, count in bands if size < below), 2)


def usual_folds(rows: int) -> int:
    """For the same time, more folds than these gain nothing over repeating these."""
    return USUAL_FOLDS if rows >= SMALL_TABLE_ROWS else min(max(rows // FEWEST_HELD_OUT, FEWEST_FOLDS), MOST_FOLDS)


def choose_plan(task: Task, spec: PlanSpec, cv: Any, core_seconds: float, seed: int) -> Plan:
    """`cv`, the caller's count or splitter, overrules the recipe."""
    plan = _validation(task, spec, cv, core_seconds, seed)
    if spec.subsets is None:
        return plan
    if spec.subsets == "tree":
        return with_tree_subsets(plan)
    return with_subsets(plan, random_subsets(task, spec.subsets, seed), spec.subsample)


def _validation(task: Task, spec: PlanSpec, cv: Any, core_seconds: float, seed: int) -> Plan:
    refit = bool(spec.refit) or task.time is not None
    if cv is not None and not isinstance(cv, int | np.integer):
        given = splits.from_splitter(cv, task)
        return Plan(task, given, f"{len(given)} given splits", refit, seed, is_given=True)
    count, share = spec.folds if cv is None else int(cv), spec.holdout if cv is None else None
    if count == 0 and cv is None:
        return Plan(task, [], "none", True, seed)
    affordable_fits = core_seconds / (len(task) * seconds_per_row(task))
    too_large = len(task) >= FEWEST_ROWS_FOR_HOLDOUT and affordable_fits < FITS_FOR_FOLDS
    if count == "auto" and share is None and too_large:
        share = round(min(LARGEST_HOLDOUT, HOLDOUT_ROWS / len(task)), 4)
        refit = refit or (spec.refit is None and affordable_fits >= FITS_FOR_REFIT)
    units = len(task) if task.groups is None else len(np.unique(task.groups))
    if share is not None:
        parts, description = splits.holdout(task, share, seed), f"a hold-out of {100 * share:.3g}%"
    else:
        if isinstance(count, str):
            count = min(units, advised_folds(task) if count == "advised" else usual_folds(len(task)))
        if not 2 <= count <= units:
            what = splits.unit_name(task)
            raise AutoEnsError(f"cannot make {count} folds of {units} {what}: it takes at least 2, with one in each")
        parts = splits.folds(task, count, seed, first=spec.first_period or splits.FIRST_PERIOD)
        description = f"{len(parts)} folds"
    if not parts or not all(len(train) and len(valid) for train, valid in parts):
        raise AutoEnsError(f"too few rows, groups or periods for {description}")
    description += "" if task.groups is None else " of whole groups"
    description += "" if task.time is None else ", forward in time"
    return Plan(task, parts, description, refit, seed, repeatable=share is None and task.time is None, holdout=share)
