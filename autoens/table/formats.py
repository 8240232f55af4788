"""Workbooks, ARFF and Parquet."""

from __future__ import annotations

import datetime
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import pyarrow as pa

from autoens.core.errors import AutoEnsError, one_line
from autoens.table.files import ENCRYPTED, LineError
from autoens.table.header import HEAD_ROWS, Header, Row, find_header, text_table
from autoens.table.limits import MAX_COLUMNS, MAX_SHEET_CELLS
from autoens.table.values import quoted

if TYPE_CHECKING:
    from autoens.table.schema import Schema

ARFF_START = re.compile(r"(?i)\ufeff?(\s|%[^\n]*\n)*+@relation\s")
IN_QUOTES = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ARFF_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({IN_QUOTES}|[^\s{{]+)\s*(?:\{{\s*({IN_QUOTES}|[^,}}]*))?")
ARFF_CELL = re.compile(rf"(?:^|,)\s*({IN_QUOTES}|[^,]*)")
ARFF_SPARSE_CELL = re.compile(rf"(\d{{1,9}})\s+({IN_QUOTES}|[^,}}]*)")
SHEET_PART = re.compile(r"xl/worksheets/[^/]+\.xml")
SHEET_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^/>]*>')
BATCH_CELLS = 2_000_000


def read_workbook(path: Path, expect: Schema | None) -> tuple[Header, pa.Table]:
    """The first sheet that holds a table."""
    import python_calamine

    _check_extent(path)
    try:
        with path.open("rb") as stream, python_calamine.CalamineWorkbook.from_filelike(stream) as book:
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
            filled = [sheet for sheet in sheets if sheet.height]
            sheet = next((sheet for sheet in filled if min(sheet.height, sheet.width) > 1), (filled or sheets)[0])
            grid = sheet.to_python() if filled else []
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in the library's Rust code is not an Exception
        raise AutoEnsError(f"the workbook is damaged or locked ({one_line(error)})") from None
    rows = [row for cells in grid if any(row := [_cell_text(cell) for cell in cells])]
    header = find_header(rows[:HEAD_ROWS], expect)
    if len(filled) > 1:
        header.notes.append(f"Read the sheet {quoted(sheet.name)}, one of {len(filled)}.")
    return header, text_table([row[: len(header.names)] for row in rows[header.start :]], header.names)


def _check_extent(path: Path) -> None:
    """The reader sets aside room for every cell up to the farthest, and ends the process if it cannot."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        readable = (member.filename for member in archive.infolist() if not member.flag_bits & ENCRYPTED)
        for name in filter(SHEET_PART.fullmatch, readable):
            with archive.open(name) as sheet:
                start = sheet.read(4096)
                if _area(SHEET_EXTENT.findall(start)) <= MAX_SHEET_CELLS:
                    continue
                # The declared extent also counts cells that are only formatted.
                if _area(FILLED_CELL.findall(start + sheet.read())) > MAX_SHEET_CELLS:
                    raise AutoEnsError(f"a sheet spans over {MAX_SHEET_CELLS:,} cells; clear any far from the table")


def _area(references: list[tuple[bytes, bytes]]) -> int:
    columns = {sum(26**at * (letter - 64) for at, letter in enumerate(name[::-1])) for name in dict(references)}
    return max(columns, default=0) * max((int(row) for _, row in references), default=0)


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, datetime.timedelta):
        return str(cell.total_seconds())
    return str(cell).strip()


def read_arff(stream: IO[str]) -> pa.Table:
    names: list[str] = []
    defaults: Row = []  # what a sparse row leaves out: zero, or a nominal attribute's first level
    rows: list[Row] | None = None
    for number, line in enumerate(map(str.strip, stream), 1):
        if not line or line.startswith("%"):
            continue
        if rows is not None:
            rows.append(_arff_row(line, defaults, number))
        elif attribute := ARFF_ATTRIBUTE.match(line):
            names.append(_unquoted(attribute[1]))
            defaults.append("0" if attribute[2] is None else _unquoted(attribute[2]))
        elif line.lower().startswith("@data"):
            rows = []
    if rows is None or not names:
        raise AutoEnsError("an ARFF file needs @attribute lines and then @data")
    return text_table(rows, names)


def _arff_row(line: str, defaults: Row, number: int) -> Row:
    if line.startswith("{"):
        cells = {int(position): _unquoted(cell) for position, cell in ARFF_SPARSE_CELL.findall(line)}
        row = [cells.pop(at, default) for at, default in enumerate(defaults)] + list(cells.values())
    elif not any(mark in line for mark in ("'", "?", ", ", " ,", "\t", '"')):  # most lines, and several times as quick
        row = list(line.removesuffix(",").split(","))
    else:
        row = [_unquoted(cell) for cell in ARFF_CELL.findall(line.removesuffix(","))]
    if len(row) == 1 < len(defaults):
        row = [_unquoted(cell) for cell in re.findall(rf"{IN_QUOTES}|\S+", line)]
    if len(row) != len(defaults):
        raise LineError(number, f"the row has {len(row):,} cells, but there are {len(defaults):,} attributes")
    return row


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), cell[1:-1])
    return "" if cell == "?" else cell


@dataclass(frozen=True, eq=False)
class ParquetPart:
    """One file, read with the types that suit all the files of its folder."""

    fragment: Any
    schema: pa.Schema
    names: list[str]

    def tables(self, names: list[str] | None = None) -> Iterator[pa.Table]:
        names = names or self.names
        size = max(100, BATCH_CELLS // max(len(names), 1))
        for row_group in self.fragment.split_by_row_group():  # Arrow would otherwise read far ahead
            for batch in row_group.to_batches(self.schema, columns=names, batch_size=size, batch_readahead=1):
                batch.validate(full=True)
                yield pa.table(batch)


def parquet_parts(path: Path) -> list[ParquetPart]:
    """A file, or a folder's files in the order of their names."""
    from pyarrow import dataset

    parts = dataset.dataset(path, format="parquet", partitioning="hive", exclude_invalid_files=path.is_dir())
    if not parts.files:
        raise AutoEnsError("the folder holds no Parquet files")
    if len(parts.schema) > MAX_COLUMNS:
        raise AutoEnsError(f"the table has {len(parts.schema):,} columns, and the limit is {MAX_COLUMNS:,}")
    # One part may hold as integers, or as nothing but gaps, what another holds as fractions.
    schemas = [parts.schema, *(part.physical_schema for part in parts.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    parts = dataset.dataset(path, schema, format="parquet", partitioning="hive", exclude_invalid_files=path.is_dir())
    names = [name for name in schema.names if not re.fullmatch(r"__index_level_\d+__|__null_dask_index__", name)]
    return [ParquetPart(fragment, schema, names) for fragment in parts.get_fragments()]


def read_parquet(path: Path) -> Iterator[pa.Table]:
    """At least one table."""
    parts, empty = parquet_parts(path), True
    for part in parts:
        for table in part.tables():
            empty = False
            yield table
    if empty:
        yield parts[0].schema.empty_table().select(parts[0].names)
