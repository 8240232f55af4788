"""Tables from files: delimited text, Excel, Parquet and ARFF, told apart by their content."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autoens.core.errors import AutoEnsError, AutoEnsWarning
from autoens.core.rows import Array
from autoens.table.delimited import read_delimited
from autoens.table.files import PARQUET, blaming, is_workbook, open_text, signature
from autoens.table.formats import ARFF_START, read_arff, read_parquet, read_workbook
from autoens.table.habits import as_moments, find_habits
from autoens.table.header import Header, without_totals
from autoens.table.kinds import typed
from autoens.table.schema import Schema
from autoens.table.values import Strings, blanks, fold, quoted

PathLike: TypeAlias = str | os.PathLike[str]

ARFF_PREAMBLE = 1 << 18
TEXT_CELLS = {pa.string(): pd.ArrowDtype(pa.string())}  # pandas would copy them to a wider type


@dataclass(frozen=True, eq=False)
class Cells:
    frame: pd.DataFrame
    notes: list[str]  # what was left out or assumed


def read_cells(path: PathLike, expect: Schema | None = None) -> Cells:
    """A file's table. Text stays text, for the schema to judge, unless only the whole file shows how to read it."""
    table, notes = _read(Path(path), expect)
    with blaming(Path(path)):
        return Cells(as_frame(table), notes)


def iter_cells(path: PathLike, expect: Schema | None = None) -> Iterator[pd.DataFrame]:
    """The same in bounded batches, at least one. Notes come as warnings."""
    notes: list[str] = []
    with blaming(Path(path)):
        for table in _tables(Path(path), expect, notes, whole=False):
            yield as_frame(table)
    for note in notes:
        warnings.warn(note, AutoEnsWarning, stacklevel=2)


def read_table(path: PathLike) -> pd.DataFrame:
    """A file's table with numbers and dates in their own types. Codes with leading zeros stay text."""
    table, _ = _read(Path(path), None)
    names, columns = table.column_names, table.columns
    del table  # so that each column's text is freed once it has been read
    for at, name in enumerate([] if _is_parquet(Path(path)) else names):
        if columns[at].type == pa.string():
            columns[at] = _natural(columns[at], name)
        elif columns[at].type == pa.float64() and _are_whole(numbers := columns[at].to_numpy()):
            columns[at] = pa.array(numbers.astype(np.int64))
    with blaming(Path(path)):
        return pa.table(columns, names).to_pandas(ignore_metadata=True, split_blocks=len(names) < 100)


def _are_whole(numbers: Array, limit: float = 2**53) -> bool:
    return all(((part == np.floor(part)) & (np.abs(part) < limit)).all() for part in (numbers[:20], numbers))


def _natural(strings: Strings, name: str) -> Any:
    column = typed(strings)
    for remark in column.remarks:
        warnings.warn(f"Column {quoted(name)}: {remark}.", AutoEnsWarning, stacklevel=3)
    if column.kind == "datetime":
        return pa.array(as_moments(column.values), from_pandas=True)
    if column.kind != "number":
        return pc.if_else(blanks(strings), None, pc.utf8_trim_whitespace(strings))
    numbers = column.values
    if not _are_whole(numbers, np.inf):
        return pa.array(numbers)
    first = fold(strings[0].as_py())
    if first in ("true", "false") and np.isin(numbers, (0, 1)).all():
        return pa.array(numbers.astype(bool))
    if _are_whole(numbers):
        return pa.array(numbers if first.endswith(".0") else numbers.astype(np.int64))
    return strings if first.isdecimal() else pa.array(numbers)  # a long code, whose last digits a float would lose


def as_frame(table: pa.Table) -> pd.DataFrame:
    return table.to_pandas(types_mapper=TEXT_CELLS.get, ignore_metadata=True)


def _is_parquet(path: Path) -> bool:
    return path.is_dir() or signature(path).startswith(PARQUET) or path.suffix.lower() == ".parquet"


def _read(path: Path, expect: Schema | None) -> tuple[pa.Table, list[str]]:
    notes: list[str] = []
    with blaming(path):
        table = pa.concat_tables(_tables(path, expect, notes, whole=True))
        if expect is None and not len(table):
            raise AutoEnsError("the file has a header but no rows")
    return table, notes


def _tables(path: Path, expect: Schema | None, notes: list[str], whole: bool) -> Iterator[pa.Table]:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise AutoEnsError("this is a pipe or a device; save the table to a file first")
    if _is_parquet(path):
        for table in read_parquet(path):
            _check_names(table.column_names, expect)
            yield table
    elif is_workbook(path):
        header, table = read_workbook(path, expect)
        yield from _tidied(header, "", iter([table]), expect, notes, whole)
    else:
        with open_text(path) as stream:
            is_arff = ARFF_START.match(stream.read(ARFF_PREAMBLE))
            stream.seek(0)
            if is_arff:
                table = read_arff(stream)
                _check_names(table.column_names, expect)
                yield table
            else:
                yield from _tidied(*read_delimited(stream, expect), expect, notes, whole)


def _check_names(names: list[str], expect: Schema | None) -> None:
    if expect is not None and expect.given_names is not None:
        expect.places_among(tuple(names))


def _tidied(
    header: Header, separator: str, tables: Iterator[pa.Table], expect: Schema | None, notes: list[str], whole: bool
) -> Iterator[pa.Table]:
    """Tables of text without what is not data, read by the file's own habits."""
    _check_names(header.names, expect)
    notes += header.notes
    table = pa.concat_tables(tables) if whole else next(tables)
    if expect is None and whole:
        spare = {at for at in header.unnamed if table.column(at).null_count == len(table)}
        table = table.select([at for at in range(table.num_columns) if at not in spare])
    habits = None
    while table is not None:
        following = next(tables, None)
        if following is None:
            table, closing = without_totals(table)
            notes += closing
        if habits is None:
            habits = find_habits(table, separator, expect)
            notes += habits.notes
        yield habits.apply(table)
        table = following
