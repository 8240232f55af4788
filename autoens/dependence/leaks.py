"""Columns that hold the answer."""

from collections.abc import Sequence

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.core.wording import quoted
from autoens.dependence.dates import time_columns
from autoens.dependence.entities import entities
from autoens.dependence.find import independent_rows
from autoens.dependence.suspect import Suspect
from autoens.plans.plan import columns_in_time_order
from autoens.scoring.giveaways import GiveawayTest, bins_of
from autoens.table.encoding.encoders import Ignored
from autoens.table.encoding.schema import ROW_ID
from autoens.table.prepare import Prepared
from autoens.table.wild import WILD

SCREENED_CELLS = 600_000
LEAST_ROWS = 30
NEARLY_EXACT = 0.995
TESTED_COLUMNS = 12


def giveaways(prepared: Prepared, task: Task, suspects: Sequence[Suspect]) -> list[str]:
    """Make a note for each column that alone predicts held-out rows almost perfectly.

    Any column predicts a row from its copies or kin, so only one of each is used. A date predicts a trend, and is
    never named. A column that failed to predict some wild targets is named only if it is nearly exact on the rest.
    """
    names, origins = prepared.schema.names, task.rows.layout.origins
    of_time = origins[[*time_columns(task, prepared.schema), *columns_in_time_order(task)]]
    if len(chosen := independent_rows(task, suspects or entities(task, prepared.schema))) < len(task):
        task = task.take(chosen)
    if (test := task.objective.giveaway_test) is None:
        return []
    rows, y = test.sample(task)
    if len(rows) < LEAST_ROWS or y.min() == y.max():
        return []
    scores: dict[int, float] = {}
    for column in _likeliest(task, rows, y, test):
        is_category = column >= len(task.rows.layout.center)
        score = test.score(bins_of(task.rows.values[rows, column], is_category), y)
        origin = int(task.rows.layout.origins[column])
        scores[origin] = max(score, scores.get(origin, 0))
    for ignored in prepared.schema.of(Ignored) if hasattr(task.rows.source, "iloc") else ():
        if ignored.reason == ROW_ID:  # the caller's own estimators get it, and the table may be sorted by the target
            order = task.rows.source.iloc[rows, ignored.position].rank().to_numpy(float)
            scores[ignored.position] = test.score(bins_of(order, False), y)
    alarm = NEARLY_EXACT if WILD in prepared.ledger.left_out else test.alarm
    return [
        f"Column {quoted(names[origin])} alone gives the target away (held-out {test.measure} {score:.3f}). "
        "Drop it unless it is known before the target is."
        for origin, score in sorted(scores.items(), key=lambda item: -item[1])
        if score >= alarm and origin not in of_time
    ]


def _likeliest(task: Task, rows: Array, y: Array, test: GiveawayTest) -> Array:
    """The columns along which neighbouring rows have the most similar targets."""
    width = task.rows.values.shape[1]
    if width <= TESTED_COLUMNS:
        return np.arange(width)
    size = max(2 * LEAST_ROWS, SCREENED_CELLS // width)
    in_order = y[:size].astype(np.float32)[np.argsort(np.ascontiguousarray(task.rows.values[rows[:size]].T))]
    return np.argsort(test.distance(np.diff(in_order)).sum(axis=1), kind="stable")[:TESTED_COLUMNS]
