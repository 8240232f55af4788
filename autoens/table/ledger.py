"""The account of one input: what became of each row, which cells could not be used, and what was assumed."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autoens.core.model import storable
from autoens.core.wording import counted, quoted

# What can be wrong with a cell. Each sentence follows a count of cells.
CELL_FAULTS = {
    "unreadable": "could not be read, such as {}, and counted as missing",
    "unseen": "had a level that the model does not know, such as {}, and counted as missing",
    "new phrase": "had a level that the model does not know, such as {}, so only its words counted",
    "missing": "had no value, which is far more often than in training",
    "outside": "had a number of quite another size than in training, such as {}; check the unit",
    "beyond": "lay far beyond the range in training, such as {}; check the unit",
    "order": "could be read two ways, and followed the file's other dates, not training: {} first",
    "unit": "had a unit that training did not, such as {}, which was ignored",
    "thousands": "could be read two ways, and the mark in {} was taken to group thousands; --decimal settles it",
    "fraction": "could be read two ways, and the mark in {} was taken to start a fraction; --decimal settles it",
    "no zone": "had no time zone, and got {}, the usual one in training",
    "zone": "had a time zone where training had none, such as {}, and counted as the time in UTC",
}
# The same for rows that are used although something is wrong with them.
ROW_FAULTS = {
    "empty": "had only empty cells",
    "short": "had too few cells, such as line {}; the last columns count as missing there",
    "quote": "had a quote that is not closed, such as line {}; it was read as an ordinary character",
    "lines": "had a quoted cell whose lines look like rows, such as line {}; it was kept as one cell",
    "separator": "had another separator than the rest, such as line {}",
    "bytes": "had bytes that are not valid {}; --encoding names the right encoding",
}


@storable("ledger")
@dataclass(eq=False)
class Ledger:
    """Every interface tells from this one account, which adds up over all the batches of an input."""

    rows: int = 0  # all that were read, but for the row of names and blank lines
    left_out: dict[str, int] = field(default_factory=dict)  # rows, by a reason that can follow "left out 3 rows"
    cells: dict[tuple[Any, str], int] = field(default_factory=dict)  # by column name and key of CELL_FAULTS
    odd_rows: dict[str, int] = field(default_factory=dict)  # by key of ROW_FAULTS
    examples: dict[Any, str] = field(default_factory=dict)  # the first case, under the keys of those three
    remarks: list[str] = field(default_factory=list)  # what was decided
    guesses: list[str] = field(default_factory=list)  # what was assumed, and should be checked

    @property
    def rows_used(self) -> int:
        """The rows that were not left out."""
        return self.rows - sum(self.left_out.values())

    def leave_out(self, reason: str, count: int | np.integer, example: str = "", row: int = 0) -> None:
        """Count rows that are not used. `example` is a cell of one, and `row` its number below the header."""
        where = f" in row {row:,} below the header" if row else ""
        self._add(self.left_out, reason, count, example and f", such as {quoted(example)}{where}")

    def flag_rows(self, fault: str, count: int | np.integer, example: object = "") -> None:
        """Count rows that have one of ROW_FAULTS."""
        self._add(self.odd_rows, fault, count, str(example))

    def column(self, name: Any) -> ColumnLedger:
        """The part of the account that is about one column."""
        return ColumnLedger(self, name)

    def absorb(self, other: Ledger) -> None:
        """Add another account, such as that of another part of the table."""
        self.rows += other.rows
        for counts in ("left_out", "cells", "odd_rows"):
            for key, count in getattr(other, counts).items():
                self._add(getattr(self, counts), key, count, other.examples[key])
        self.remarks += other.remarks
        self.guesses += other.guesses

    def _add(self, counts: dict[Any, int], key: Any, count: int | np.integer, example: str) -> None:
        if count:
            counts[key] = counts.get(key, 0) + int(count)
            self.examples.setdefault(key, example)

    def about_cells(self, name: Any, fault: str) -> str:
        """The sentence on one column's cells with one fault."""
        what = CELL_FAULTS[fault].format(self.examples[name, fault])
        return f"Column {quoted(name)}: {counted(self.cells[name, fault], 'cell')} {what}."

    def warnings(self) -> list[str]:
        """The sentences that call for action."""
        rows = (
            f"{counted(count, 'row')} {ROW_FAULTS[fault].format(self.examples[fault])}."
            for fault, count in self.odd_rows.items()
        )
        return [*self.guesses, *rows, *(self.about_cells(*key) for key in self.cells)]

    def about_rows_left_out(self) -> list[str]:
        """A sentence for each reason."""
        return [
            f"Left out {counted(count, 'row')} {reason}{self.examples[reason]}."
            for reason, count in self.left_out.items()
        ]

    def notes(self) -> list[str]:
        """The whole account in sentences."""
        return [*self.about_rows_left_out(), *self.remarks, *self.warnings()]

    def as_json(self) -> dict[str, Any]:
        """The counts, for programs."""
        cells = [{"column": name, "fault": fault, "count": count} for (name, fault), count in self.cells.items()]
        return {"rows_read": self.rows, "rows_used": self.rows_used, "rows_left_out": self.left_out, "cells": cells}


@dataclass(slots=True)
class ColumnLedger:
    """Writes to a ledger under one column's name."""

    ledger: Ledger
    name: Any

    def count(self, fault: str, count: int | np.integer, example: object = "") -> None:
        """Count cells that have one of CELL_FAULTS."""
        if count:
            self.ledger._add(self.ledger.cells, (self.name, fault), count, quoted(example))

    def remark(self, text: str) -> None:
        """Tell what was decided."""
        self.ledger.remarks.append(f"Column {quoted(self.name)}: {text}.")

    def guess(self, text: str) -> None:
        """Tell what was assumed."""
        self.ledger.guesses.append(f"Column {quoted(self.name)}: {text}.")


def unrecorded(name: Any = "") -> ColumnLedger:
    """For a reading whose account nobody needs."""
    return Ledger().column(name)
