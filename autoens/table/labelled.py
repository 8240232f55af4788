"""More labelled rows, encoded as a model's training rows were."""

from typing import Any

import numpy as np

from autoens.core.task import Task
from autoens.core.wording import quoted
from autoens.table.encoding.schema import Schema
from autoens.table.inputs import Name, Table, position_of, vector
from autoens.table.kinds.clues import Clues
from autoens.table.labels import read_labels
from autoens.table.ledger import Ledger
from autoens.table.prepare import group_numbers, read_weights, time_ranks
from autoens.table.target import Target


def labelled_task(
    table: Table,
    schema: Schema,
    target: Target,
    ledger: Ledger,
    source: bool = False,
    *,
    target_column: Name | None = None,
    weight: Name | None = None,
    group: Name | None = None,
    time: Name | None = None,
) -> Task:
    """Encode the rows that have a target and some weight. `ledger` gets the account of those that have not."""

    def column(name: Name) -> tuple[Any, Clues]:
        return table.raw_column(at := position_of(name, table.names or ())), table.clues_for(at)

    labels, clues = column(target.name if target_column is None else target_column)
    y, used = read_labels(labels, target.objective.reads, clues, ledger.column(target.name))
    ledger.leave_out(f"with no value for {quoted(target.name)}", (~used).sum())
    weights = None
    if weight is not None:
        weights, (cells, clues) = np.zeros(len(used)), column(weight)
        weights[used] = read_weights(vector(cells, "sample_weight")[used], clues, some_positive=False)
        ledger.leave_out("of zero weight", (used & (weights == 0)).sum())
        used = weights > 0
    rows = schema.encode(table if used.all() else table.take(np.flatnonzero(used)), source, ledger)
    groups = None if group is None else group_numbers(vector(column(group)[0], "groups")[used])
    ranks = None if time is None else time_ranks(vector(column(time)[0], "time")[used], column(time)[1])
    return Task(
        rows, target.encode(y[used]), target.objective, None if weights is None else weights[used], groups, ranks
    )
