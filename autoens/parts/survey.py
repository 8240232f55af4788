"""Two passes over the parts that tell the driver all it learns of their rows: counts, then two bounded samples."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.engine.workers import Workers
from autoens.parts.holdout import Rules
from autoens.parts.source import PartedTable
from autoens.table.limits import MAX_CLASSES


@dataclass(frozen=True, eq=False)
class Census:
    """Counts of the rows that have a target."""

    rows: Array  # per part
    unlabelled: int  # the other rows
    labels: pd.DataFrame | None  # parts x target values; None if there are too many values to be classes

    @property
    def total(self) -> int:
        return int(self.rows.sum())

    def counts(self, by_label: bool) -> Array:
        return self.labels.to_numpy() if by_label and self.labels is not None else self.rows[:, None]


@dataclass(frozen=True)
class Draw:
    """The rows whose lots lie between two bounds. Every row has a lot from 0 to 1 that any worker can work out."""

    seed: int
    low: float
    high: float

    def frames(self, table: PartedTable, part: int) -> Iterator[pd.DataFrame]:
        lottery = np.random.default_rng([self.seed, part])

        def choose(count: int) -> Array:
            lots = lottery.random(count)
            return np.flatnonzero((self.low <= lots) & (lots < self.high))

        return table.parts[part].read(choose)


def take_census(table: PartedTable, workers: Workers) -> Census:
    counted = on_workers(workers, _count, range(len(table.parts)))
    rows, unlabelled, labels = zip(*counted, strict=True)
    few = len(set().union(*labels)) <= MAX_CLASSES
    return Census(np.array(rows), sum(unlabelled), pd.DataFrame(labels).fillna(0) if few else None)


def _count(table: PartedTable, part: int) -> tuple[int, int, Counter[Any]]:
    """Labels are counted only until there are too many."""
    rows, unlabelled, labels = 0, 0, Counter[Any]()
    for frame in table.parts[part].read(np.arange, only=table.target):
        rows += int(frame[table.target].count())
        unlabelled += int(frame[table.target].isna().sum())
        if len(labels) <= MAX_CLASSES:
            counts = frame[table.target].value_counts()
            labels.update(counts[counts > 0].head(MAX_CLASSES + 1).to_dict())
    return rows, unlabelled, labels


def sample(table: PartedTable, draw: Draw, workers: Workers, rules: Rules) -> pd.DataFrame:
    """Gather the rows of a draw that the rules hold out; with no rules, all its rows."""
    pieces = on_workers(workers, _gather, [(draw, rules, part) for part in range(len(table.parts))])
    return stacked(frame for piece in pieces for frame in piece)


def stacked(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    if filled := [frame for frame in frames if len(frame)]:  # an empty frame's types may be mere guesses
        return pd.concat(filled, ignore_index=True)
    raise AutoEnsError("the parts have too few rows for this plan")


def _gather(table: PartedTable, request: tuple[Draw, Rules, int]) -> list[pd.DataFrame]:
    draw, rules, part = request
    return [rules.held(frame) for frame in draw.frames(table, part)]


def on_workers[Result](
    workers: Workers, function: Callable[[PartedTable, Any], Result], each: Iterable[Any]
) -> list[Result]:
    return [call.result() for call in [workers.submit(function, argument) for argument in each]]
