"""The rule for rows that are not data: they have cells that do not fit their columns, and none that does.

It finds titles, extra headings and units above a table, and notes below it. Where a row could be data, it is.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from functools import cache
from statistics import median
from typing import TYPE_CHECKING

import pyarrow as pa

from autoens.table.kinds.dates import moment
from autoens.table.kinds.numbers import USUAL, number, with_any_unit
from autoens.table.values import fold, is_missing

if TYPE_CHECKING:
    from autoens.table.encoding.schema import Schema

type Row = list[str]

SAMPLED_ROWS = 100
COLUMNS_JUDGED = 60
RECURRING = 3  # a heading may come twice, so it takes this many cells to make a level
RULED_LINE = re.compile(r"[-=:+_]{3,}|```\w*")
SENTENCE_MARK = re.compile(r"\?$|: |:$|^[{(*#]")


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
    """What a sample of rows, and the model that they are for, show about the columns."""

    def __init__(self, rows: list[Row], expect: Schema | None) -> None:
        self.expect, self.usual_fill = expect, median(len(filled(row)) for row in rows[len(rows) // 2 :])
        width = max(map(len, rows))
        self.judged = sorted({*range(min(width, COLUMNS_JUDGED)), width - 1})
        columns = list(zip(*map(self.cells, rows), strict=True))
        later = [cells[-(len(rows) // 2 or 1) :][:12] for cells in columns]
        self.valued = [at for at, cells in enumerate(later) if sum(map(is_value, cells)) > sum(map(is_word, cells))]
        self._counts = cache(lambda at: Counter(fold(cell) for cell in columns[at] if cell))

    def cells(self, row: Row) -> Row:
        """Those in the judged columns."""
        return [row[at].strip() if at < len(row) else "" for at in self.judged]

    def is_level(self, at: int, cell: str) -> bool:
        """Whether a word recurs in its column, or the model has met it."""
        return self._counts(at)[fold(cell)] >= RECURRING or bool(self.expect and self.expect.has_level(cell))

    def _fits(self, at: int, cell: str) -> bool | None:
        """None where the cell shows nothing either way."""
        if RULED_LINE.fullmatch(cell) and not self.is_level(at, cell):
            return False
        if is_missing(cell):
            return None
        if at in self.valued:
            return is_value(cell) or not math.isnan(with_any_unit(cell, USUAL)) or self.is_level(at, cell)
        others = [other for other in self._counts(at) if other != fold(cell)]
        longest = max((len(other.split()) for other in others), default=math.inf)
        marked = SENTENCE_MARK.search(cell) and sum(bool(SENTENCE_MARK.search(one)) for one in others) < RECURRING
        is_sentence = longest < math.inf and (len(cell.split()) > 3 * longest + 2 or bool(marked and longest < 12))
        return True if self.is_level(at, cell) else False if is_sentence else None

    def is_data(self, row: Row, names: Row | None = None) -> bool:
        """The rule. Given the `names` above the row, a word under an empty heading does not fit either."""
        cells = self.cells(row)
        verdicts = {at: self._fits(at, cell) for at, cell in enumerate(cells) if cell}
        if self.usual_fill < 2 or not verdicts:
            return not RULED_LINE.fullmatch("".join(cells))
        if cells[first := min(verdicts)].endswith(":") and not verdicts[first]:  # a label, and what it labels
            return len(verdicts) > self.usual_fill / 2
        if True in verdicts.values():
            return True
        unnamed = (
            [at for at, name in enumerate(self.cells(names)) if not name and (at or len(verdicts) == 1)]
            if names
            else []
        )
        misfits = {cells[at] for at, fits in verdicts.items() if fits is False or at in unnamed}
        neutral = any(cells[at] not in misfits and not is_missing(cells[at]) for at in verdicts)
        return len(misfits) < 1 + neutral  # one odd word beside a name, as in "S0, ND, ND", is a row of data


def text_table(rows: list[Row], names: list[str]) -> pa.Table:
    """Rows of exactly as many cells as there are names."""
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pa.table([pa.array([cell or None for cell in column], pa.string()) for column in columns], names)
