"""Finding the table in a sheet or text file: titles above it, its header if it has one, totals below it."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autoens.core.errors import AutoEnsError
from autoens.table.dates import moment
from autoens.table.inputs import loose
from autoens.table.limits import MAX_COLUMNS
from autoens.table.numbers import number
from autoens.table.values import counted, is_missing, listed, quoted

if TYPE_CHECKING:
    from autoens.table.schema import Schema

Row: TypeAlias = list[str]

HEAD_ROWS = 100
TITLE_ROWS = 40
COLUMNS_JUDGED = 60
VALUE_KINDS = ("number", "datetime")
CLOSING_WORD = re.compile(r"(?i)\s*((grand |sub)?totals?|sum|summe|gesamt|totaal|totale):?\s*|```")


@dataclass(frozen=True)
class Header:
    names: list[str]
    unnamed: list[int]  # the positions of the columns that a header row left blank
    start: int  # how many rows come before the data
    notes: list[str]


def find_header(rows: list[Row], expect: Schema | None) -> Header:
    """Judge from the first rows that are not blank."""
    if not rows:
        raise AutoEnsError("the file is empty")
    if (widest := max(map(len, rows))) > MAX_COLUMNS:
        raise AutoEnsError(f"the table has {widest:,} columns, and the limit is {MAX_COLUMNS:,}")
    body = _Body(rows)
    at, is_header = _expected_header(rows, body, expect) or body.first_row()
    notes = [f"Skipped {counted(at, 'line')} above the table, from {quoted(_first_cell(rows[0]))}."] if at else []
    if not is_header:
        return _without_names(rows[at:], at, notes, expect)

    names, start = [cell.strip() for cell in rows[at]], at + 1
    if start + 1 < len(rows) and body.holds_units(start):
        notes.append(f"Skipped a line of units below the header, from {quoted(_first_cell(rows[start]))}.")
        start += 1
    if _have_row_names(rows[start:], len(names)):
        names.insert(0, "")
    unnamed = [position for position, name in enumerate(names) if not name]
    names, renamed = _distinct([name or f"column_{position + 1}" for position, name in enumerate(names)])
    if renamed:
        notes.append(f"Some column names are used twice; the later ones are called {listed(renamed)}.")
    return Header(names, unnamed, start, notes)


def _have_row_names(rows: list[Row], headings: int) -> bool:
    """R writes each row's name first, under no heading."""
    one_more = headings > 1 and all(len(row) == headings + 1 for row in rows) and any(row[-1].strip() for row in rows)
    return one_more and len({row[0] for row in rows}) == len(rows) > 2


def names_matched(row: Row, expect: Schema) -> int:
    return len({loose(cell) for cell in row} & expect.loose_names)


def _expected_header(rows: list[Row], body: _Body, expect: Schema | None) -> tuple[int, bool] | None:
    if expect is None:
        return None
    matches = [names_matched(row, expect) if len(row) >= expect.needed / 2 else 0 for row in rows[:TITLE_ROWS]]
    if max(matches) > expect.needed / 2 and (expect.given_names is not None or max(matches) == expect.width > 2):
        return matches.index(max(matches)), True
    # A few rows cannot show by themselves that they have no header, but the model knows where numbers belong.
    names = _names_by_position(rows, expect)
    if names and not (max(matches) and expect.given_names):
        kinds = {str(name): kind for name, kind in expect.kinds.items()}
        numeric = [cell for name, cell in zip(names, rows[0], strict=False) if kinds.get(name) in VALUE_KINDS]
        if sum(map(_is_word, numeric)) <= len(numeric) / 2 and (numeric or names[0] == "column_1"):
            return (0, False) if len(rows) < 5 or not numeric else body.first_row()
    return None


def _names_by_position(rows: list[Row], expect: Schema | None) -> list[str] | None:
    """The model's names for the columns of a file with no header, with or without the target."""
    if expect is not None:
        for width in (max(map(len, rows)), max(map(_filled_width, rows))):
            for names in (expect.names, expect.header):
                if len(names) == width:
                    return [str(name) for name in names]
    return None


def _without_names(rows: list[Row], start: int, notes: list[str], expect: Schema | None) -> Header:
    if names := _names_by_position(rows, expect):
        return Header(names, [], start, [*notes, "The file has no header; its columns are taken in training order."])
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    if expect is not None:
        raise AutoEnsError(f"the file has no header and {counted(width, 'column')}, but the model has {expect.width}")
    note = f"The file has no header; its columns are called column_1 to column_{width}."
    return Header([f"column_{at + 1}" for at in range(width)], list(range(width)), start, [*notes, note])


def _distinct(names: list[str]) -> tuple[list[str], list[str]]:
    """Repeated names numbered as pandas numbers them, so that an option can name each; and those new names."""
    taken, repeats, distinct, renamed = set(names), Counter[str](), [], []
    for name in names:
        new = name
        while repeats[name] and new in taken:
            new = f"{name}.{repeats[name]}"
            repeats[name] += 1
        repeats[name] = repeats[name] or 1
        taken.add(new)
        distinct.append(new)
        renamed += [new] if new != name else []
    return distinct, renamed


def _first_cell(row: Row) -> str:
    return next((cell.strip() for cell in row if cell.strip()), "")


def _filled_width(row: Row) -> int:
    return next((at for at in range(len(row), 0, -1) if row[at - 1].strip()), 0)


def _is_value(cell: str) -> bool:
    return not (math.isnan(number(cell)) and math.isnan(moment(cell)))


def _is_word(cell: str) -> bool:
    return not is_missing(cell) and not _is_value(cell)


class _Body:
    """What the first rows show about the columns, against which a row can stand out as a title or a header."""

    def __init__(self, rows: list[Row]) -> None:
        self.filled = [sum(1 for cell in row if cell.strip()) for row in rows]
        self.usual_fill = median(self.filled[len(rows) // 2 :])
        width = max(map(len, rows))
        judged = sorted({*range(min(width, COLUMNS_JUDGED)), width - 1})
        self.rows = [[row[at].strip() if at < len(row) else "" for at in judged] for row in rows]
        later = list(zip(*self.rows[max(len(rows) // 2, len(rows) - 12) :], strict=True))
        self.numeric = [at for at, cells in enumerate(later) if sum(map(_is_value, cells)) > sum(map(_is_word, cells))]

    def _count(self, row: int, test: Callable[[str], bool]) -> int:
        return sum(test(self.rows[row][at]) for at in self.numeric)

    def _is_full(self, row: int) -> bool:
        return self.filled[row] > self.usual_fill / 2

    def _recurring(self, row: int) -> list[bool]:
        """For each column of a few repeated words, whether this row's cell is one of them."""
        below = zip(*self.rows[row + 1 :], strict=True)
        return [
            self.rows[row][at] in cells
            for at, cells in enumerate(below)
            if at not in self.numeric and self.rows[row][at] and len(set(cells)) <= len(cells) / 2
        ]

    def first_row(self) -> tuple[int, bool]:
        """Where the table starts, and whether that is a header."""
        headings, data_rows = [], 0
        for row in range(min(len(self.rows), TITLE_ROWS)):
            words, values = self._count(row, _is_word), self._count(row, _is_value)
            if words > values and self.filled[row] >= self.usual_fill / 2:
                headings.append(row)
            elif values and self._is_full(row) and (data_rows := data_rows + 1) > (0 if headings else 3):
                break
        first = next((row for row in range(len(self.rows)) if self._is_full(row)), 0)
        if headings:
            best = max(headings, key=lambda row: len(set(self.rows[row]) - {""}))
            if self._is_full(best) or best + 1 == first:
                return best, True
        return first, self._names_columns(first)

    def _names_columns(self, row: int) -> bool:
        """Whether a row is a header although it has numbers above numbers, or the table has no numbers."""
        recurring = self._recurring(row)
        if not self.numeric:
            return sum(recurring) <= len(recurring) / 2
        if len(self.rows) > row + 1 and self._count(row, _is_word) and not any(recurring):
            return True
        numbers = [number(cell) for at in self.numeric[: COLUMNS_JUDGED - 1] if (cell := self.rows[row][at])]
        counting = len(numbers) > 1 and all(after - before == 1 for before, after in pairwise(numbers))
        if counting and ((numbers[0] == 0 and len(numbers) > 2) or 1900 <= numbers[0] <= 2100):
            return True
        return bool(recurring) and not any(recurring) and len(self.rows) < HEAD_ROWS

    def holds_units(self, row: int) -> bool:
        words = self._count(row, _is_word)
        in_text_columns = any(cell for at, cell in enumerate(self.rows[row]) if at not in self.numeric)
        return words > in_text_columns and not self._count(row, _is_value) and not any(self._recurring(row))


def without_blank_rows(table: pa.Table) -> pa.Table:
    blank = np.ones(len(table), bool)
    for column in table.itercolumns():
        if not column.null_count:
            return table
        blank &= np.asarray(column.is_null())
    return table.filter(~blank) if blank.any() else table


def without_totals(table: pa.Table) -> tuple[pa.Table, list[str]]:
    """Drop a last row that is labelled as a total, unless that label is an ordinary value of its column."""
    for column in table.columns[:COLUMNS_JUDGED] if len(table) > 2 else []:
        if (cell := column[-1].as_py()) is not None:
            if CLOSING_WORD.fullmatch(cell) and pc.sum(pc.equal(column, cell)).as_py() == 1:
                return table.slice(0, len(table) - 1), [f"Left out the last row, {quoted(cell)}."]
            break
    return table, []


def text_table(rows: list[Row], names: list[str]) -> pa.Table:
    """Rows of exactly as many cells as there are names."""
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pa.table([pa.array([cell or None for cell in column], pa.string()) for column in columns], names)
