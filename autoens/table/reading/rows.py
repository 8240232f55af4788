"""The one rule for rows that are not data: they have cells that do not fit their columns, and none that does.

It finds titles, extra headings and units above a table, and totals, repeated headings and notes in or below it.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from statistics import median
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autoens.table.kinds.dates import moment
from autoens.table.kinds.numbers import number
from autoens.table.ledger import Ledger
from autoens.table.values import contains, fold, is_missing, matching

Row: TypeAlias = list[str]

SAMPLED_ROWS = 100
LONGEST_LABEL = 50  # bytes; columns of longer text are slow to search
CLOSING_ROWS = 20  # that may be notes or totals
COLUMNS_JUDGED = 60
RECURRING = 3  # a heading may come twice, so it takes this many cells to make a level
ANY_TOTAL, PART_TOTAL = r"(?i)^ *(grand |sub-?)?total", r"(?i)(grand |sub-?)total"
TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale|average|mean)\b.{0,30}")
RULED_LINE = re.compile(r"[-=:+_]{3,}|```\w*")


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return not (math.isnan(number(cell)) and math.isnan(moment(cell)))


def is_word(cell: str) -> bool:
    """Whether a cell holds something, and that is no number or date."""
    return not is_missing(cell) and not is_value(cell)


def filled(row: Row) -> list[str]:
    """The cells that are not empty."""
    return list(filter(None, map(str.strip, row)))


class Profile:
    """What a sample of rows shows about the columns, against which a row can stand out."""

    def __init__(self, rows: list[Row]) -> None:
        self.usual_fill = median(len(filled(row)) for row in rows[len(rows) // 2 :])
        width = max(map(len, rows))
        self.judged = sorted({*range(min(width, COLUMNS_JUDGED)), width - 1})
        columns = list(zip(*map(self.cells, rows), strict=True))
        later = [cells[-(len(rows) // 2 or 1) :][:12] for cells in columns]
        self.valued = [at for at, cells in enumerate(later) if sum(map(is_value, cells)) > sum(map(is_word, cells))]
        self._counts = cache(lambda at: Counter(fold(cell) for cell in columns[at] if cell))

    def cells(self, row: Row) -> Row:
        """Those in the judged columns."""
        return [row[at].strip() if at < len(row) else "" for at in self.judged]

    def _fits(self, at: int, cell: str, alone: bool) -> bool | None:
        """None where the cell shows nothing either way."""
        counts = self._counts(at)
        if RULED_LINE.fullmatch(cell) and counts[cell] < RECURRING:
            return False
        if is_missing(cell):
            return None
        if at in self.valued:
            return None if counts[fold(cell)] >= RECURRING else False
        if counts[fold(cell)] >= RECURRING:
            return True
        others = [other for other in counts if other != fold(cell)]
        rare = sum(count for count in counts.values() if count < RECURRING)
        if rare <= 4 < counts.total() / 2 and (not alone or self.usual_fill > 2):  # a closed set of levels
            return False
        is_wordier = len(cell.split()) > 1 + max((len(other.split()) for other in others), default=math.inf)
        is_labelled = ": " in cell and sum(":" in other for other in others) < min(RECURRING, len(others))
        return False if is_wordier or is_labelled else None

    def is_data(self, row: Row) -> bool:
        """The rule. A single odd cell counts only in a row that is otherwise empty."""
        cells, alone = self.cells(row), sum(not is_missing(cell) for cell in row) == 1 < self.usual_fill
        if any(is_value(cells[at]) for at in self.valued):
            return True
        verdicts = [self._fits(at, cell, alone) for at, cell in enumerate(cells) if cell]
        return True in verdicts or verdicts.count(False) < (1 if alone else 2)

    def is_total(self, row: Row, is_last: bool) -> bool:
        """Whether a row's label, in place of any other text, says that its numbers sum others up."""
        words = [(at, cell) for at, cell in enumerate(self.cells(row)) if is_word(cell)]
        if len(words) != 1 or not TOTAL.fullmatch(label := words[0][1]) or label != filled(row)[0]:
            return False
        is_rare = is_last and self._counts(words[0][0])[fold(label)] < 2 and len(label.split()) < 3
        return bool(is_rare or words[0][0] in self.valued or re.match(PART_TOTAL, label))


def only_data(tables: Iterable[pa.Table], above: list[Row], keep_empty: bool, ledger: Ledger) -> Iterator[pa.Table]:
    """Tables of text cells without the rows that are not data. `above` are the rows that came before the data."""
    tables = iter(tables)
    table = next(tables)
    while table is not None:
        following = next(tables, None)
        if following is not None and len(following) < CLOSING_ROWS:  # too few rows to be judged by themselves
            table, following = pa.concat_tables([table, following]), next(tables, None)
        ledger.rows += len(table)
        empty = np.ones(len(table), bool)
        for column in table.itercolumns():
            if not (empty := empty & np.asarray(column.is_null())).any():
                break
        unwanted = _not_data(table, np.flatnonzero(~empty), above, following is None, ledger)
        unwanted_empty = empty & (not keep_empty)
        ledger.leave_out("with only empty cells", unwanted_empty.sum())
        ledger.flag_rows("empty", (empty & keep_empty).sum())
        yield table.filter(~(unwanted | unwanted_empty)) if unwanted.any() or unwanted_empty.any() else table
        table = following


def _rows_at(table: pa.Table, positions: Iterable[int]) -> list[Row]:
    columns = table.select(range(min(table.num_columns, COLUMNS_JUDGED))).take(list(positions)).columns
    return [[cell or "" for cell in row] for row in zip(*(column.to_pylist() for column in columns), strict=True)]


def _not_data(table: pa.Table, used: np.ndarray, above: list[Row], is_last: bool, ledger: Ledger) -> np.ndarray:
    """Only the last rows, and those that start like a heading or a total, are put to the rule."""
    unwanted, suspects = np.zeros((2, len(table)), bool)
    if len(used) < 2:
        return unwanted
    headings = {tuple(filled(row[:COLUMNS_JUDGED])) for row in above}
    starts = list({cells[0] for cells in headings if cells})
    for column in [one for one in table.columns[:2] if one.nbytes < LONGEST_LABEL * len(one)] or table.columns[:1]:
        if contains(column, *starts):
            suspects |= np.asarray(pc.is_in(pc.utf8_trim(column, " \ufeff"), pa.array(starts)))
        if contains(column, "otal", "OTAL"):
            suspects |= matching(column, ANY_TOTAL)
    last = filled(_rows_at(table, used[-1:])[0]) or [""]
    ending = is_last  # whether nothing but notes and totals lies below
    if ending and (
        suspects[used[-1]] or TOTAL.match(last[0]) or len(last) <= min(table.num_columns, COLUMNS_JUDGED) / 2
    ):
        suspects[used[-CLOSING_ROWS:]] = True
    else:
        ending = False
    if not len(positions := np.flatnonzero(suspects)[::-1]):
        return unwanted
    profile = Profile(_rows_at(table, used[:: 1 + len(used) // SAMPLED_ROWS]))
    for at, row in zip(positions, _rows_at(table, positions), strict=True):
        cells = [cell.lstrip("\ufeff") for cell in filled(row)] or [""]
        if tuple(cells) in headings and (len(cells) > 1 or not profile.is_data(row) or table.num_columns == 1):
            reason = "repeating the header"
        elif profile.is_total(row, ending):
            reason = "of totals"
        elif ending and len(cells) <= max(profile.usual_fill / 2, 1) and not profile.is_data(row):
            reason = "of notes below the table"
        else:
            ending = False
            continue
        unwanted[at] = True
        ledger.leave_out(reason, 1, cells[0])
    return unwanted


def text_table(rows: list[Row], names: list[str]) -> pa.Table:
    """Rows of exactly as many cells as there are names."""
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pa.table([pa.array([cell or None for cell in column], pa.string()) for column in columns], names)
