"""How one file writes its numbers and dates, where its own cells show that better than a column or the model can."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from autoens.core.rows import Array
from autoens.table.dates import day_comes_first, looks_like_dates, to_seconds
from autoens.table.encoders import Date, Number
from autoens.table.inputs import locate
from autoens.table.kinds import strays
from autoens.table.numbers import (
    USUAL,
    Notation,
    bare_numbers,
    decimal_mark,
    find_numbers,
    notation_of,
    to_numbers,
    two_way_cell,
)
from autoens.table.schema import Schema, naming
from autoens.table.values import Strings, quoted

Reader: TypeAlias = Callable[[Strings], Array]

JUDGED_ROWS = 20_000
JUDGED_COLUMNS = 50


@dataclass(frozen=True)
class Habits:
    """The columns that would be misread as text, by position, each with the way to read it."""

    readers: dict[int, Reader]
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


def _read_dates(strings: Strings, day_first: bool | None) -> Array:
    return as_moments(to_seconds(strings, day_first))


def find_habits(table: pa.Table, separator: str, expect: Schema | None) -> Habits:
    """Judge from a file's first table of text cells."""
    names, columns = table.column_names, table.slice(0, JUDGED_ROWS).columns
    stored = {}
    if expect is not None:
        places = locate(expect.names, tuple(names))
        stored = {places[encoder.position]: encoder for encoder in expect.encoders}
    dressed = {at: cells for at, cells in enumerate(columns) if bare_numbers(cells) is None}
    orders = {at: day_comes_first(table.column(at)) for at, cells in dressed.items() if looks_like_dates(cells)}
    notations = {at: found for at, cells in dressed.items() if at not in orders and (found := notation_of(cells))}
    bare = [cells for at, cells in enumerate(columns) if at not in dressed]
    file_mark = _file_mark([dressed[at] for at in notations], bare[:JUDGED_COLUMNS], separator)
    file_order = _agreed(orders.values())

    readers: dict[int, Reader] = {}
    notes: list[str] = []
    for at, cells in enumerate(columns):
        encoder, reader, remarks = stored.get(at), None, list[str]()
        is_numeric = isinstance(encoder, Number) or (encoder is None and (at in notations or at not in dressed))
        if isinstance(encoder, Date):
            with naming(names[at]):
                reader, remarks = _expected_dates(cells, encoder, [orders.get(at), file_order])
        elif isinstance(encoder, Number) and (at in dressed or encoder.notation or file_mark == ","):
            reader, remarks = _expected_numbers(cells, encoder, notations.get(at, USUAL).unit, file_mark)
        elif expect is None and at in orders and orders[at] is None and file_order is not None:
            reader = partial(_read_dates, day_first=file_order)
        elif is_numeric and file_mark == "," and _needs_the_files_mark(cells):
            reader = partial(to_numbers, notation=replace(notations.get(at, USUAL), decimal=","))
        if is_numeric and separator == ";" and not file_mark and (cell := _undecided(cells, ".")):
            remarks.append(f"nothing in the file shows whether the point in {quoted(cell)} is a decimal point")
        if reader is not None:
            readers[at] = reader
        notes += [f"Column {quoted(names[at])}: {remark}." for remark in remarks]
    return Habits(readers, notes)


def _expected_dates(cells: Strings, stored: Date, evidence: list[bool | None]) -> tuple[Reader | None, list[str]]:
    order = next((seen for seen in evidence if seen is not None), stored.day_first)
    reader = None if order == stored.day_first else partial(_read_dates, day_first=order)
    return reader, list(strays(cells, to_seconds(cells, order), "date"))


def _expected_numbers(
    cells: Strings, stored: Number, unit: str, file_mark: str | None
) -> tuple[Reader | None, list[str]]:
    assumed, mark = stored.notation or USUAL, decimal_mark(cells) or file_mark
    if unit and assumed.unit not in ("", unit):
        unit = assumed.unit  # pounds are not kilograms, so these cells are reported as unread
    notation = Notation(mark or assumed.decimal, unit or assumed.unit)
    remarks = list(strays(cells, to_numbers(cells, notation), "number"))
    if not mark and notation.decimal == "." and (cell := two_way_cell(cells, ",")):
        remarks.append(f"the comma in {quoted(cell)} was taken to mark thousands")
    return None if notation == assumed else partial(to_numbers, notation=notation), remarks


def _undecided(cells: Strings, mark: str) -> str | None:
    """A cell whose mark could be read two ways, if no other cell of the column settles it."""
    cell = two_way_cell(cells, mark)
    return cell if cell and not decimal_mark(cells) else None


def _needs_the_files_mark(cells: Strings) -> bool:
    return bool((_undecided(cells, ".") or _undecided(cells, ",")) and find_numbers(cells))


def _agreed(findings: Iterable[Any]) -> Any:
    found = set(findings) - {None}
    return found.pop() if len(found) == 1 else None


def _file_mark(dressed: list[Strings], bare: list[Strings], separator: str) -> str | None:
    """The decimal mark that the file's columns agree on. Semicolons are used where that is the comma."""
    marks = [decimal_mark(cells) for cells in dressed]
    if not any(marks) and separator == ";" and any(two_way_cell(cells, ",") for cells in dressed):
        marks.append(",")
    return _agreed([*marks, next(filter(None, map(decimal_mark, bare)), None)])
