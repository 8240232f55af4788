"""The rows below the header, without repeated headings, totals and closing notes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.core.wording import listed
from autoens.table.kinds.infer import as_numbers
from autoens.table.kinds.numbers import number
from autoens.table.ledger import Ledger
from autoens.table.reading.rows import COLUMNS_JUDGED, RECURRING, SAMPLED_ROWS, Profile, Row, filled, is_word
from autoens.table.values import contains, fold, matching

if TYPE_CHECKING:
    from autoens.table.encoding.schema import Schema

CLOSING_ROWS = 20  # that may be notes or totals
LONGEST_LABEL = 50  # bytes; columns of longer text are slow to search
SUMMED_COLUMNS = 8
PLACEHOLDERS = ("-", "?")  # typed where there is nothing to say, as in a row of units
TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale):?")
STATISTIC = re.compile(rf"(?i)({TOTAL.pattern[4:]}|mean|average|median|sd|std|stdev|min|max|count|n):?")


def only_data(
    tables: Iterable[pa.Table], above: list[Row], expect: Schema | None, ledger: Ledger
) -> Iterator[pa.Table]:
    """Tables of text cells without the rows that are not data. `above` are the rows that came before the data."""
    tables, rows_before = iter(tables), 0
    table = next(tables)
    while table is not None:
        following = next(tables, None)
        if following is not None and len(following) < CLOSING_ROWS:  # too few rows to be judged by themselves
            table, following = pa.concat_tables([table, following]), next(tables, None)
        empty = _holding_only(table, [None])
        unwanted = empty & (expect is None)
        ledger.leave_out("with only empty cells", unwanted.sum())
        if expect is not None:
            ledger.flag_rows("empty", _holding_only(table, [None, *PLACEHOLDERS]).sum())
        block = _Block(table, np.flatnonzero(~empty), expect, rows_before > 0)
        for at, reason in sorted(block.not_data(above, following is None).items()):
            unwanted[at] = True
            ledger.leave_out(reason, 1, filled(block.rows([at])[0])[0], rows_before + at + 1)
        ledger.rows, rows_before = ledger.rows + len(table), rows_before + len(table)
        yield table.filter(~unwanted) if unwanted.any() else table
        table = following


def _holding_only(table: pa.Table, cells: list[str | None]) -> Array:
    """Which rows have no cell but these."""
    found, allowed = np.ones(len(table), bool), pa.array(cells, pa.string())
    for column in table.itercolumns():
        if not (found := found & np.asarray(pc.is_in(column, allowed))).any():
            break
    return found


class _Block:
    """Some of a table's rows. Only the last, and those that start like a heading or a total, are looked at closely."""

    def __init__(self, table: pa.Table, used: Array, expect: Schema | None, has_earlier: bool) -> None:
        self.table = table.select(range(min(table.num_columns, COLUMNS_JUDGED)))
        self.used, self.expect, self.has_earlier = used, expect, has_earlier

    @cached_property
    def profile(self) -> Profile:
        return Profile(self.rows(self.used[:: 1 + len(self.used) // SAMPLED_ROWS]), self.expect)

    def rows(self, positions: Sequence[int] | Array) -> list[Row]:
        columns = self.table.take(np.array(positions, np.int64)).columns if len(positions) else []
        return [[cell or "" for cell in row] for row in zip(*(column.to_pylist() for column in columns), strict=True)]

    def not_data(self, above: list[Row], is_last: bool) -> dict[int, str]:
        """The reason for each row that is left out, by position."""
        if len(self.used) < 2:
            return {}
        first = self.table.columns[:2]
        labels = [column for column in first if column.nbytes < LONGEST_LABEL * len(column)] or first[:1]
        found = dict.fromkeys(self._headings(labels, above), "repeating the header")
        named = (matching(column, r"(?i)total\b") for column in labels if contains(column, "otal", "OTAL"))
        summing, closing = {at for cells in named for at in np.flatnonzero(cells).tolist()}, set()
        ending = [at for at in self.used[1:][-CLOSING_ROWS:][::-1].tolist() if is_last and at not in found]
        for at, row in zip(ending, self.rows(ending), strict=True):
            cells = filled(row) or [""]
            if len(cells) <= self.table.num_columns / 2 and not self.profile.is_data(row):
                found[at] = "of notes below the table"
            elif STATISTIC.fullmatch(cells[0]):
                closing.add(at)
            else:
                summing |= {at} if self._stands_out(at) else set()
                break
        suspects = sorted((summing | closing) - set(found))
        return found | dict.fromkeys(self._totals(suspects, list(found), closing) if suspects else (), "of totals")

    def _headings(self, labels: list[pa.ChunkedArray], above: list[Row]) -> list[int]:
        """The rows that repeat one above the data, in any letter case."""
        headings = {tuple(map(fold, filled(row[:COLUMNS_JUDGED]))) for row in above}
        cells = {cell for row in above for cell in row[:COLUMNS_JUDGED] if cell.strip()}
        cases = [one for cell in cells for one in (cell, cell.upper(), cell.lower(), cell.title(), f"\ufeff{cell}")]
        matches = [np.asarray(pc.is_in(column, pa.array(cases, pa.string()))) for column in labels]
        suspects, repeats = np.flatnonzero(np.any(matches, axis=0)), []
        for at, row in zip(suspects.tolist(), self.rows(suspects), strict=True):
            if (own := tuple(map(fold, filled(row)))) in headings:
                repeats += [at] * (self.profile.usual_fill > 1 or len(suspects) < RECURRING)
            elif any(sorted(own) == sorted(other) for other in headings):
                raise AutoEnsError(f"the header comes again with its columns in another order: {listed(filled(row))}")
        return repeats

    def _stands_out(self, at: int) -> bool:
        """Whether a row has a number far above those just before it, as a sum has."""
        rows = self.rows(self.used[self.used <= at][-6:])
        *before, own = np.abs([[number(cell) for cell in row[:SUMMED_COLUMNS]] for row in rows])
        return len(before) == 5 and bool((own > 2 * np.fmax.reduce(before)).any())

    def _totals(self, suspects: list[int], others: list[int], closing: set[int]) -> Iterator[int]:
        """Those whose numbers sum up the rows above, or that close the table under such a label."""
        if not (valued := self.profile.valued[:SUMMED_COLUMNS]):
            return
        numbers = np.column_stack([as_numbers(self.table.column(at)).values for at in valued])
        own, numbers[suspects + others] = numbers[suspects], np.nan
        with np.errstate(all="ignore"):
            sums, counts = (np.nancumsum(part, axis=0)[suspects] for part in (numbers, ~np.isnan(numbers)))
            latest, latest_counts = (np.diff(part, axis=0, prepend=0) for part in (sums, counts))
            is_sum = (np.isclose(own, sums, 1e-4) & (counts > 1)) | (
                np.isclose(own, latest, 1e-4) & (latest_counts > 1)
            )
            is_sum = (is_sum | (self.has_earlier & (own > sums) & (sums > 0))) & (own != 0)
            is_mean = np.isclose(own, sums / counts, 5e-3)
        in_summary = False
        for place, (at, row) in enumerate(zip(suspects, self.rows(suspects), strict=True)):
            summed, given = is_sum[place], ~np.isnan(own[place])
            words = [(column, cell) for column, cell in enumerate(self.profile.cells(row)) if is_word(cell)]
            (column, label), *rest = words or [(-1, "")]
            is_part = summed.any() and re.search(r"(?i)(sub-?|. )total$", label)
            if any(self.profile.is_level(*word) for word in (rest if is_part else words)) or not given.any():
                continue
            closes = at in closing and (TOTAL.fullmatch(label) or is_mean[place].any() or in_summary)
            labelled = "total" in label.lower() or at in closing
            if closes or (labelled and (summed.any() or column in valued)) or summed[given].all():
                in_summary = at in closing
                yield at
