"""A plan whose training rows stay in their files until a worker needs them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.parts.holdout import Rules
from autoens.parts.shards import Shard
from autoens.parts.source import PartedTable
from autoens.parts.survey import stacked
from autoens.plans.plan import Plan
from autoens.table.encoding.schema import Schema
from autoens.table.inputs import as_table
from autoens.table.labelled import labelled_task
from autoens.table.ledger import Ledger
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
        table, ledger = self.table, ledger or Ledger()
        ledger.rows += len(frame)
        roles = {"target_column": table.target, "weight": table.weight, "group": table.group, "time": table.time}
        return labelled_task(as_table(frame), self.schema, self.target, ledger, self.source, **roles)


@dataclass(frozen=True, eq=False, kw_only=True)
class ShardPlan(Plan):
    """Its task is only the hold-out, which every shard's model predicts and none learns from."""

    reads_shards = True

    encoding: Encoding
    shards: list[Shard]
    subsamples: list[Shard]
    total_rows: int
    rules: Rules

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
        frames = (frame for part in shard.parts for frame in shard.draw.frames(table, part))
        train = self.encoding.task(stacked(map(self.rules.learned, frames)))
        return train.sample(most or len(train), seed), self.task
