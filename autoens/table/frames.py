"""A file as a pandas frame whose numbers and dates have their own types."""

import warnings
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autoens.core.errors import AutoEnsError, AutoEnsWarning
from autoens.core.rows import Array
from autoens.table.kinds.clues import Clues
from autoens.table.kinds.dates import as_moments
from autoens.table.kinds.infer import typed, zone_name
from autoens.table.ledger import ColumnLedger
from autoens.table.reading.files import blaming
from autoens.table.reading.parquet import is_parquet
from autoens.table.reading.read import ReadOptions, TableFile
from autoens.table.values import Strings, blanks, contains, fold

DATE_ORDERS = {None: None, "day": True, "month": False}


def read_options(sheet: str | None, encoding: str | None, decimal: str | None, date_order: str | None) -> ReadOptions:
    """The options of `read_table`, checked."""
    if decimal not in (None, ".", ",") or date_order not in DATE_ORDERS:
        raise AutoEnsError("decimal must be '.' or ',', and date_order 'day' or 'month'")
    return ReadOptions(sheet, encoding, decimal, DATE_ORDERS[date_order])


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook, Parquet or ARFF as the command line does.

    Parameters
    ----------
    path : str or path
        A file, or a folder of Parquet parts.
    sheet : str, optional
        The sheet of a workbook. By default it is the largest.
    encoding : str, optional
        That of a text file, such as "cp1250". By default it is UTF-8, UTF-16 or Windows-1252.
    decimal : {".", ","}, optional
        The decimal mark in columns whose own cells do not show it.
    date_order : {"day", "month"}, optional
        What comes first in dates such as 01/02/2024, in columns whose own cells do not show it.

    Returns
    -------
    DataFrame
        Numbers and dates have their own types, and codes stay text. Rows that were left out, cells that could not be
        read and guesses are each an `AutoEnsWarning`. `attrs["notes"]` has those and all else that was decided.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from autoens import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "prices.csv")
    ...     _ = path.write_text("item;price\\ntea;1,50\\ncake;2,25\\n")
    ...     table = read_table(path)
    >>> table["price"].tolist()
    [1.5, 2.25]
    """
    file = TableFile(Path(path), read_options(sheet, encoding, decimal, date_order))
    table, ledger = file.cells(), file.ledger
    names, columns = table.column_names, table.columns
    del table  # so that each column's text is freed once it has been read
    for at, name in enumerate([] if is_parquet(Path(path)) else names):
        if columns[at].type == pa.string():
            columns[at] = _natural(columns[at], file.clues[at], ledger.column(name), file.declared.kinds.get(name))
    with blaming(Path(path)):
        frame = pa.table(columns, names).to_pandas(ignore_metadata=True, split_blocks=len(names) < 100)
    frame.attrs["notes"] = ledger.notes()
    for note in [*ledger.about_rows_left_out(), *ledger.warnings()]:
        warnings.warn(note, AutoEnsWarning, stacklevel=2)
    return frame


def _are_whole(numbers: Array, limit: float = 2**53) -> bool:
    return all(((part == np.floor(part)) & (np.abs(part) < limit)).all() for part in (numbers[:20], numbers))


def _natural(strings: Strings, clues: Clues, ledger: ColumnLedger, declared: str | None) -> Any:
    column = typed(strings, clues, ledger)
    if column.kind == "datetime":
        moments = pa.array(as_moments(column.values), from_pandas=True)
        offset = column.style.zone  # kept with the column, so that a model fitted on it knows the clocks' zone
        return moments.cast(pa.timestamp("us", zone_name(offset)[3:])) if offset else moments
    numbers = column.values
    if declared == "category" and column.kind == "number" and len(pd.unique(numbers)) < len(pc.unique(strings)):
        return strings  # as numbers, some levels would merge
    if column.kind == "number" and float(numbers[0]) % 1 > 0:
        return pa.array(numbers)
    first = fold(strings[0].as_py() or "")
    # A float would lose the last digits of a long code.
    if column.kind != "number" or (
        first.isdecimal() and np.fmax.reduce(numbers) >= 2**53 and pc.all(pc.utf8_is_digit(strings)).as_py()
    ):
        trimmed = pc.utf8_trim_whitespace(strings)
        has_blanks = contains(strings, "?") or pc.min(pc.binary_length(trimmed)).as_py() == 0
        return pc.if_else(blanks(trimmed), None, trimmed) if has_blanks else trimmed
    if not _are_whole(numbers) or first.endswith(".0"):
        return pa.array(numbers)
    return pa.array(numbers.astype(bool if first in ("true", "false") and np.isin(numbers, (0, 1)).all() else np.int64))
