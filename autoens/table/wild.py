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
FEW, FEW_SHARE, SHARE_OF_A_CODE = 3, 0.01, 0.05  # more rows are taken if they all have one value
BY_CHANCE = 0.02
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
    farthest = np.argsort(-distances)[: max(FEW, int(SHARE_OF_A_CODE * len(task))) + 1]
    outer, inner = distances[farthest[:-1]], distances[farthest[1:]]
    gap = np.where(inner > HEAVY_TAIL * np.median(distances), GAP_IN_A_HEAVY_TAIL, GAP)
    are_few = (np.arange(len(outer)) < max(FEW, FEW_SHARE * len(task))) | (task.y[farthest[:-1]] == task.y[farthest[0]])
    if not len(ends := np.flatnonzero(are_few & (inner > 0) & (outer > gap * inner))):
        return none
    rows = np.sort(farthest[: ends[-1] + 1])
    if _stand_together(task.rows.values, rows):
        return none
    reach = np.nan_to_num(np.abs(task.rows.numbers - task.rows.layout.center))
    return rows[(reach[rows] <= EXPLAINING_GAP * np.delete(reach, rows, axis=0).max(axis=0)).all(axis=1)]


def _stand_together(values: Array, rows: Array) -> bool:
    """Whether these rows share a rare level, or a narrow range of some number, which then predicts their targets."""
    within = ((values >= values[rows].min(axis=0)) & (values <= values[rows].max(axis=0))).mean(axis=0)
    chances = len(rows) * within[within > 0] ** (len(rows) - 1)
    return bool((chances * values.shape[1] < BY_CHANCE).any()) and len(rows) > 1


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
