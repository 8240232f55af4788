"""Rows that resemble those next to them in the file, as in a panel that is sorted by person or a log of readings."""

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.dependence.suspect import FOLDS, Suspect, folds_needed, target_profile
from autoens.dependence.twins import POPULATION
from autoens.plans.splits import Split

SCREENED_ROWS, FEWEST_ROWS = 5000, 100
LEAST_LIKENESS = 0.3  # between adjacent rows, as a share of the variance: of the target, and of the columns on average
LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
RUNS_IN_A_BLOCK, FEWEST_BLOCKS = 8, 16
USUAL = "rows that lie between training rows in the file"
REMEDY = "give --group or --time, or groups= or time= in Python, a column that says how the rows belong together"


def neighbouring_rows(task: Task) -> list[Suspect]:
    """Suspect short runs of like rows. Likeness that outlasts the longest lag only shows how the table is sorted."""
    if len(task) < FEWEST_ROWS:
        return []
    head = task.take(slice(SCREENED_ROWS))
    profile = target_profile(head)
    if _likeness(profile, 1) < LEAST_LIKENESS or (first := _likeness(head.rows.dense, 1)) < LEAST_LIKENESS:
        return []
    run = next((lag for lag in LAGS if _likeness(head.rows.dense, lag) < first / 2), None)
    if run is None or 2 * run * FEWEST_BLOCKS > len(task):
        return []
    groups = np.arange(len(task)) // min(RUNS_IN_A_BLOCK * run, len(task) // FEWEST_BLOCKS)
    parts = []
    for fold in range(folds_needed(len(task))):
        held = groups % FOLDS == fold
        near = np.convolve(held, np.ones(4 * run + 1), "same") > 0  # a run may cross the edge of a block
        parts.append(Split(np.flatnonzero(~np.isin(task.units, task.units[near])), np.flatnonzero(held)))
    return [Suspect(POPULATION, USUAL, REMEDY, parts, groups)]


def _likeness(columns: Array, lag: int) -> float:
    variance = columns.var(axis=0).sum()
    return float(1 - np.square(columns[lag:] - columns[:-lag]).mean(axis=0).sum() / (2 * variance)) if variance else 0.0
