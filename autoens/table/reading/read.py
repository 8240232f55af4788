"""Tables from files: delimited text, workbooks, Parquet and ARFF, told apart by their content."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa

from autoens.core.errors import AutoEnsError
from autoens.table.inputs import Declared, Table, as_table
from autoens.table.kinds.clues import Clues, Survey
from autoens.table.ledger import Ledger
from autoens.table.reading import arff
from autoens.table.reading.body import only_data
from autoens.table.reading.delimited import read_delimited
from autoens.table.reading.files import Source, blaming, open_text
from autoens.table.reading.parquet import is_parquet, parquet_parts
from autoens.table.reading.workbook import is_workbook, read_workbook

if TYPE_CHECKING:
    from autoens.table.encoding.schema import Schema

ARFF_PREAMBLE = 1 << 18
TEXT_TYPES = (pa.string(), pa.large_string())


@dataclass(frozen=True)
class ReadOptions:
    """What the user settles about a file."""

    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None  # these two apply where a column's own cells do not show them
    day_first: bool | None = None


@dataclass(eq=False)
class TableFile:
    """A file's table, whose text stays text for the schema to judge.

    Opening it reads it through once, to account for its rows and gather the clues of whole columns. With `expect`,
    the schema of the model that the rows are for, it is never held whole and rows of empty cells are kept.
    """

    source: Source
    options: ReadOptions = field(default_factory=ReadOptions)
    expect: Schema | None = None

    def __post_init__(self) -> None:
        self.ledger, self.declared, self._separator = Ledger(), Declared(), ""
        self._unnamed: list[str] = []
        self._exact: set[str] = set()  # a workbook's columns of real numbers, whose points are never in doubt
        self._held: pa.Table | None = None
        with blaming(self.source):
            tables = self._read(self.ledger)
            batches = self._holding(tables if self.expect else [self._whole(tables)])
            survey = Survey(map(_text_columns, batches), points_matter=bool(self.expect) or self._separator == ";")
        given = Clues(self.options.decimal, self.options.day_first)
        clues = zip(self._names, survey.clues(len(self._names), given, self._separator), strict=True)
        self.clues = [replace(own, decimal=".") if name in self._exact else own for name, own in clues]

    def cells(self) -> pa.Table:
        """All of a file that was opened without `expect`. It is handed over, so that the caller can free it."""
        held, self._held = self._held, None
        return held

    def batches(self, most_rows: int = sys.maxsize) -> Iterator[Table]:
        """At least one table, each of a bounded size."""
        with blaming(self.source):
            for table in self._read(Ledger()) if self._held is None else [self._held]:
                for start in range(0, len(table) or 1, most_rows):
                    yield self.as_table(table[start : start + most_rows])

    def as_table(self, cells: pa.Table) -> Table:
        """Some of its cells, with its clues."""
        return replace(as_table(as_frame(cells)), clues=self.clues)

    def _holding(self, tables: Iterator[pa.Table] | list[pa.Table]) -> Iterator[pa.Table]:
        """A file of one batch is kept, and need not be read again."""
        for count, table in enumerate(tables):
            self._held, self._names = None if count else table, table.column_names
            if not count and self.expect is not None and self.expect.given_names is not None:
                self.expect.places_among(tuple(table.column_names))
            yield table

    def _whole(self, tables: Iterator[pa.Table]) -> pa.Table:
        table = pa.concat_tables(tables)
        if not len(table):
            raise AutoEnsError("the file has a header but no rows")
        if table.num_columns > len(table) / 100:  # each call on a column is paid for by the chunk
            table = table.combine_chunks()
        return table.drop_columns([name for name in self._unnamed if table[name].null_count == len(table)])

    def _read(self, ledger: Ledger) -> Iterator[pa.Table]:
        source, expect = self.source, self.expect
        if isinstance(source, Path) and source.exists() and not (source.is_file() or source.is_dir()):
            raise AutoEnsError("this is a pipe or a device; save the table to a file first")
        if not is_parquet(source) and is_workbook(source):
            header, table, self._exact = read_workbook(source, self.options.sheet, expect, ledger)
            self._unnamed, self.declared = header.unnamed, Declared.of_header(header.names, header.unnamed)
            yield from only_data([table], header.above, expect, ledger)
        elif self.options.sheet is not None:
            raise AutoEnsError("--sheet is for workbooks, and this is not one")
        elif is_parquet(source):
            parts = parquet_parts(source, ledger)
            self.declared = Declared(index=parts[0].index, keys=list(parts[0].keys))
            for part in parts:
                with blaming(part.source) if len(parts) > 1 else nullcontext():
                    for table in part.tables():
                        ledger.rows += len(table)
                        yield table
            if not ledger.rows:
                yield parts[0].schema.empty_table()
        else:
            with open_text(source, self.options.encoding, ledger) as stream:
                is_arff = arff.START.match(stream.read(ARFF_PREAMBLE))
                stream.seek(0)
                if is_arff:
                    table, kinds = arff.read_arff(stream.read())
                    self.declared = Declared(kinds, weight=arff.WEIGHT if arff.WEIGHT in table.column_names else None)
                    ledger.rows += len(table)
                    yield table
                    return
                header, self._separator, tables = read_delimited(stream, expect, ledger)
                self._unnamed, self.declared = header.unnamed, Declared.of_header(header.names, header.unnamed)
                yield from only_data(tables, header.above, expect, ledger)


def _text_columns(table: pa.Table) -> list[pa.ChunkedArray | None]:
    return [column if column.type in TEXT_TYPES else None for column in table.itercolumns()]


def as_frame(table: pa.Table) -> pd.DataFrame:
    """Text keeps its Arrow type, which pandas would otherwise copy to a wider one."""
    return table.to_pandas(types_mapper={pa.string(): pd.ArrowDtype(pa.string())}.get, ignore_metadata=True)
