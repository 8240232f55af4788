"""A way in which rows may depend on each other, with the splits that would show it."""

import shlex
from dataclasses import dataclass, replace

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.plans import splits
from autoens.plans.splits import Split
from autoens.table.inputs import Name

FOLDS = 4
SMALL_TABLE_ROWS = 2500  # past this, one fold has rows enough
MOST_TARGET_COLUMNS, LARGEST_TARGET = 10, 3  # in spreads


@dataclass(frozen=True, eq=False)
class Suspect:
    """A harder case than rows like the training rows."""

    population: str  # as `cv_scores_` names it, such as "new patient_id"
    usual: str  # whom the ordinary score is for, in contrast
    remedy: str  # how to train for that case
    splits: list[Split]  # each one's `valid` rows belong to the population, given its `train` rows
    groups: Array | None = None  # of rows that are not independent evidence
    time: Array | None = None


def target_profile(task: Task) -> Array:
    """Give the target as a few bounded columns, in which rows can be compared."""
    return task.centred()[:, :MOST_TARGET_COLUMNS].clip(-LARGEST_TARGET, LARGEST_TARGET)


def gaps(profile: Array, one: Array, other: Array) -> Array:
    """Give the squared distance between the profiles of each pair of rows."""
    return np.square(profile[one] - profile[other]).sum(axis=1)


def folds_needed(rows: int) -> int:
    """Say how many of the `FOLDS` folds to fit."""
    return FOLDS if rows <= SMALL_TABLE_ROWS else 1


def use(option: str, argument: str, column: Name) -> str:
    """Word the remedy of giving a column to an option of the command line, or to an argument of `fit`."""
    return f"use {option} {shlex.quote(str(column))}, or {argument}= in Python"


def grouped(task: Task, groups: Array) -> list[Split]:
    """Make the splits that hold out whole groups."""
    return splits.folds(replace(task, groups=groups), FOLDS, seed=0)[: folds_needed(len(task))]
