"""A plan whose training rows stay in their files until a worker needs them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.core.wording import quoted
from autoens.parts.shards import Shard
from autoens.parts.source import PartedTable
from autoens.parts.survey import stacked
from autoens.plans.plan import Plan
from autoens.table.encoding.schema import Schema
from autoens.table.inputs import vector
from autoens.table.kinds.clues import NO_CLUES
from autoens.table.labels import read_labels
from autoens.table.ledger import Ledger
from autoens.table.prepare import read_weights
from autoens.table.target import Target


@dataclass(frozen=True, eq=False)
class Encoding:
    """What makes column kinds, categories and classes agree in all parts."""

    table: PartedTable
    schema: Schema
    target: Target
    source: bool

    def task(self, frame: pd.DataFrame, ledger: Ledger | None = None) -> Task:
        """The rows that have a target and some weight. `ledger` gets the account of all."""
        table, target, ledger = self.table, self.target, ledger or Ledger()
        y, used = read_labels(frame[table.target], target.objective.reads, NO_CLUES, ledger.column(target.name))
        ledger.rows += len(frame)
        ledger.leave_out(f"with no value for {quoted(target.name)}", (~used).sum())
        weight = None
        if table.weight is not None:
            weight = np.zeros(len(frame))
            weight[used] = read_weights(vector(frame[table.weight][used], "sample_weight"), some_positive=False)
            ledger.leave_out("of zero weight", (used & (weight == 0)).sum())
            used = weight > 0
        rows = self.schema.encode(frame if used.all() else frame[used], self.source, ledger)
        weight = None if weight is None else weight[used]
        y = target.encode(y[used])
        return Task(rows, y, target.objective, weight)


@dataclass(frozen=True, eq=False, kw_only=True)
class ShardPlan(Plan):
    """Its task is only the hold-out, which every shard's model predicts and none learns from."""

    reads_shards = True

    encoding: Encoding
    shards: list[Shard]
    subsamples: list[Shard]
    total_rows: int

    @property
    def n_rows(self) -> int:
        return self.total_rows

    @cached_property
    def n_subsets(self) -> int:
        return len(self.shards)

    @cached_property
    def sizes(self) -> Array:
        return np.array([shard.rows for shard in self.shards + self.subsamples])

    def tasks(self, fit: int, repeat: int, subset: int | None, most: int | None, seed: int) -> tuple[Task, Task]:
        assert subset is not None
        shard, table = (self.shards + self.subsamples)[subset], self.encoding.table
        train = self.encoding.task(stacked(frame for part in shard.parts for frame in shard.draw.frames(table, part)))
        return train.sample(most or len(train), seed), self.task
