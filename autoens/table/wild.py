"""A few targets that lie absurdly far from the rest, such as 99999 for "unknown". One of them would decide the fit."""

import copy
from dataclasses import replace

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.core.wording import quoted
from autoens.table.prepare import Prepared

WILD = "with a wild target"
FEWEST_ROWS = 30
FEW, FEW_SHARE = 3, 0.01
GAP = 20  # a wild target is this many times as far from the median as the farthest of the others
HEAVY_TAIL, GAP_IN_A_HEAVY_TAIL = 50, 1000  # where that farthest is this many times as far as is usual
EXPLAINING_GAP = 3  # the same ratio in a column, which then explains the target
MOST_NAMED = 5


def wild_rows(task: Task) -> Array:
    """Find the rows whose target is wild, and whose columns do not explain it."""
    none = np.empty(0, np.int64)
    if not task.objective.has_outliers or len(task) < FEWEST_ROWS:
        return none
    distances = np.abs(task.y - np.median(task.y))
    farthest = np.argsort(-distances)[: max(FEW, int(FEW_SHARE * len(task))) + 1]
    outer, inner = distances[farthest[:-1]], distances[farthest[1:]]
    gap = np.where(inner > HEAVY_TAIL * np.median(distances), GAP_IN_A_HEAVY_TAIL, GAP)
    if not len(ends := np.flatnonzero((inner > 0) & (outer > gap * inner))):
        return none
    rows = np.sort(farthest[: ends[-1] + 1])
    reach = np.nan_to_num(np.abs(task.rows.numbers - task.rows.layout.center))
    return rows[(reach[rows] <= EXPLAINING_GAP * np.delete(reach, rows, axis=0).max(axis=0)).all(axis=1)]


def without_wild_targets(table: Prepared) -> Prepared:
    """Leave those rows out, and name them in the ledger."""
    task = table.task
    if not len(rows := wild_rows(task)):
        return table
    positions, others = (
        np.arange(len(task)) if table.kept is None else table.kept,
        np.delete(np.arange(len(task)), rows),
    )
    cases = ", ".join(f"{task.y[row]:g} in row {positions[row] + 1:,}" for row in rows[:MOST_NAMED])
    ledger = copy.deepcopy(table.ledger)
    ledger.leave_out(WILD, len(rows))
    ledger.guesses.append(
        f"The target {quoted(table.target.name)} lies between {task.y[others].min():.4g} and "
        f"{task.y[others].max():.4g}, but for {cases}{' and more' * (len(rows) > MOST_NAMED)} (counting from 1). The "
        "model and its score leave such rows out; if they are real, set keep_wild = true in the recipe's [plan]."
    )
    return replace(table, task=task.take(others), ledger=ledger, kept=positions[others])
