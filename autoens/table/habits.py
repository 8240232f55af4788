"""How one file writes its numbers and dates, where its own cells show that better than a column or the model can."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from autoens.core.rows import Array
from autoens.table.dates import day_comes_first, looks_like_dates, to_seconds
from autoens.table.encoders import Date, Number
from autoens.table.inputs import locate
from autoens.table.kinds import strays
from autoens.table.numbers import (
    USUAL,
    bare_numbers,
    decimal_mark,
    find_numbers,
    notation_of,
    to_numbers,
    two_way_cell,
)
from autoens.table.schema import naming
from autoens.table.values import Strings, quoted

if TYPE_CHECKING:
    from autoens.table.schema import Schema

JUDGED_ROWS = 20_000


@dataclass(frozen=True)
class Habits:
    """The columns that would be misread as text, by position, each with the way to read it."""

    readers: dict[int, Callable[[Strings], Array]]
    notes: list[str]

    def apply(self, table: pa.Table) -> pa.Table:
        if not self.readers:
            return table
        columns = table.columns
        for at, read in self.readers.items():
            columns[at] = pa.array(read(columns[at]), from_pandas=True)
        return pa.table(columns, table.column_names)


def as_moments(seconds: Array) -> Array:
    with np.errstate(invalid="ignore"):
        microseconds = np.round(seconds * 1e6).astype(np.int64).view("datetime64[us]")
    return np.where(np.isnan(seconds), np.datetime64("NaT", "us"), microseconds)


def _read_dates(strings: Strings, day_first: bool) -> Array:
    return as_moments(to_seconds(strings, day_first))


def find_habits(table: pa.Table, separator: str, expect: Schema | None) -> Habits:
    """Judge from a file's first table of text cells."""
    names, columns = table.column_names, table.slice(0, JUDGED_ROWS).columns
    stored = {}
    if expect is not None:
        places = locate(expect.names, tuple(names))
        stored = {places[encoder.position]: encoder for encoder in expect.encoders}
    dressed = {at: cells for at, cells in enumerate(columns) if bare_numbers(cells) is None}
    dates = {at: day_comes_first(table.column(at)) for at, cells in dressed.items() if looks_like_dates(cells)}
    notations = {at: found for at, cells in dressed.items() if at not in dates and (found := notation_of(cells))}
    marks = {at: decimal_mark(dressed[at]) for at in notations}
    file_mark = _file_mark(columns, dressed, marks, separator)
    orders = set(dates.values()) - {None}
    file_order = orders.pop() if len(orders) == 1 else None

    readers: dict[int, Callable[[Strings], Array]] = {}
    notes: list[str] = []
    for at, cells in enumerate(columns):
        encoder, remarks = stored.get(at), tuple[str, ...]()
        if isinstance(encoder, Date):
            order = next((seen for seen in (dates.get(at), file_order) if seen is not None), encoder.day_first)
            with naming(names[at]):
                remarks = strays(cells, to_seconds(cells, order), "date")
            if order is not None and order != encoder.day_first:
                readers[at] = partial(_read_dates, day_first=order)
        elif isinstance(encoder, Number):
            assumed = encoder.notation or USUAL
            if at not in dressed and assumed == USUAL and file_mark != ",":
                continue
            mark = marks.get(at, None if at in dressed else decimal_mark(cells)) or file_mark
            notation = replace(notations.get(at, assumed), decimal=mark or assumed.decimal)
            notation = notation if notation.unit else replace(notation, unit=assumed.unit)
            remarks = strays(cells, to_numbers(cells, notation), "number")
            if notation != assumed:
                readers[at] = partial(to_numbers, notation=notation)
        elif encoder is not None:
            continue
        elif at in dates:
            if expect is None and dates[at] is None and file_order is not None:
                readers[at] = partial(_read_dates, day_first=file_order)
        elif file_mark == "," and (at in notations or at not in dressed) and _needs_the_files_mark(cells):
            readers[at] = partial(to_numbers, notation=replace(notations.get(at, USUAL), decimal=","))
        notes += [f"Column {quoted(names[at])}: {remark}." for remark in remarks]
    return Habits(readers, notes)


def _needs_the_files_mark(cells: Strings) -> bool:
    undecided = (two_way_cell(cells, ".") or two_way_cell(cells, ",")) and not decimal_mark(cells)
    return bool(undecided and find_numbers(cells))


def _file_mark(
    columns: list[Strings], dressed: dict[int, Strings], marks: dict[int, str | None], separator: str
) -> str | None:
    """The decimal mark that the file's columns agree on. Semicolons are used where that is the comma."""
    proven = set(marks.values()) - {None}
    if not proven and separator == ";" and any(two_way_cell(dressed[at], ",") for at in marks):
        proven = {","}
    bare = (cells for at, cells in enumerate(columns[:200]) if at not in dressed)
    if any(decimal_mark(cells) for cells in bare):
        proven.add(".")
    return proven.pop() if len(proven) == 1 else None
