"""Which rows of a table in parts are held out, by a rule that any worker can apply to any batch."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.dependence.copies import copies
from autoens.parts.source import PartedTable
from autoens.table.inputs import Name
from autoens.table.kinds.levels import loose_spelling
from autoens.table.prepare import Prepared, time_values
from autoens.table.values import distinct, plain

GROUPS_IF_TIMED = 1 / 3  # the share of the groups whose latest rows are held out
NATURAL_REPEATS = 0.01  # of a sample's rows


class HeldOut(Protocol):
    """A rule that keeps related rows on one side of the split."""

    def __call__(self, frame: pd.DataFrame) -> Array:
        """Mark the rows that are held out."""


@dataclass(frozen=True)
class ByValue:
    """A share of the distinct values of some columns: of a group's name, or of a whole row and so of its copies."""

    columns: tuple[Name, ...]
    share: float
    seed: int

    def __call__(self, frame: pd.DataFrame) -> Array:
        hashes = np.full(len(frame), self.seed, np.uint64)
        for name in sorted(self.columns, key=str):
            hashes = pd.util.hash_array(hashes ^ _hashed(frame[name]))
        has_values = frame[list(self.columns)].notna().any(axis=1).to_numpy()  # rows with no group are not one group
        return has_values & ((hashes >> np.uint64(11)) < self.share * 2**53)


def _hashed(column: pd.Series) -> Array:
    """Equal for equal cells, though one batch holds them as integers and another, with a gap, as fractions."""
    if column.dtype.kind in "fiub":
        return pd.util.hash_array(column.to_numpy(np.float64, na_value=np.nan) + 0.0)
    found, codes = distinct(plain(column.array))
    return pd.util.hash_array(np.array([loose_spelling(cell) for cell in found], object))[codes]


@dataclass(frozen=True)
class Latest:
    """The rows from a moment on."""

    column: Name
    start: Any

    def __call__(self, frame: pd.DataFrame) -> Array:
        return time_values(frame[self.column].array) >= self.start if len(frame) else np.zeros(0, bool)


@dataclass(frozen=True)
class Rules:
    """The rows that all of some rules hold out, and those that none does. With two rules, some rows are neither."""

    rules: tuple[HeldOut, ...] = ()

    def held(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Select the hold-out's rows."""
        return frame[np.all([rule(frame) for rule in self.rules], axis=0)] if self.rules else frame

    def learned(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Select the rows to learn from."""
        return frame[~np.any([rule(frame) for rule in self.rules], axis=0)] if self.rules else frame


def by_roles(table: PartedTable, specimen: pd.DataFrame, share: float, seed: int) -> Rules:
    """Hold out this share of the groups, or the latest share of the rows, or the latest rows of some groups."""
    rules: list[HeldOut] = []
    if table.group is not None:
        rules.append(ByValue((table.group,), share if table.time is None else GROUPS_IF_TIMED, seed))
    if table.time is not None:
        times = np.sort(time_values(specimen[table.time].array))
        if times[0] == times[-1]:
            raise AutoEnsError("the time column has only one value, so there is no later period to predict")
        start = max(times[int((1 - share) * len(times))], times[times > times[0]][0])
        rules.append(Latest(table.time, start))
    return Rules(tuple(rules))


def by_copies(prepared: Prepared, share: float, seed: int) -> Rules:
    """Hold out a share of the distinct rows, unless rows repeat by nature. A sample may miss copies that exist."""
    columns = tuple(column.name for column in prepared.schema.columns if column.kind != "ignored")
    distinct_rows = len(pd.DataFrame(prepared.task.rows.values).drop_duplicates()) if columns else 0
    if distinct_rows < (1 - NATURAL_REPEATS) * len(prepared.task) and copies(prepared.task) is None:
        return Rules()
    return Rules((ByValue(columns, share, seed),))
