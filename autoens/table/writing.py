"""Tables as Parquet, or as CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import IO, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autoens.core.errors import AutoEnsError
from autoens.table.values import Strings, is_text, matching, plain

FORMULA = r"^(\s*[-=+@\x{ff0b}\x{ff0d}\x{ff1d}\x{ff20}]|[\t\r])"
SIGNED_NUMBER = r"^[-+](\d[\d,]*\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# Spreadsheets in some regions split at semicolons or tabs, which would let a formula start inside a cell.
NEEDS_QUOTES = r'[",;\t\r\n]'
STEERING = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # characters that a terminal would obey
CHUNK_CELLS = 500_000


def write_csv(frames: Iterable[pd.DataFrame], stream: TextIO, on_a_terminal: bool = False) -> None:
    """The first frame's header, then the rows of all. Text that a spreadsheet would run gets a leading apostrophe."""

    def write(text: str) -> None:
        stream.write(STEERING.sub(lambda found: repr(found[0])[1:-1], text) if on_a_terminal else text)

    for count, frame in enumerate(frames):
        if not count:
            write(",".join(_safe(pa.array(map(str, frame.columns), pa.string())).to_pylist()) + "\n")
        step = 1 + CHUNK_CELLS // frame.shape[1]
        for start in range(0, len(frame), step):
            columns = [_cells(column) for _, column in frame.iloc[start : start + step].items()]
            # A lone empty cell is quoted, or it would be a blank line that readers skip.
            empty = '""' if len(columns) == 1 else ""
            lines = pc.binary_join_element_wise(*(pc.fill_null(cells, empty) for cells in columns), ",")
            write("\n".join(lines.to_pylist()) + "\n")


def write_parquet(frames: Iterable[pd.DataFrame], stream: IO[bytes]) -> None:
    """The rows of all the frames, of which there is at least one."""
    import pyarrow.parquet as pq

    def as_arrow(frame: pd.DataFrame) -> pa.Table:
        if frame.columns.has_duplicates:
            raise AutoEnsError(
                f"Parquet cannot hold two columns called {frame.columns[frame.columns.duplicated()][0]!r}"
            )
        return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()

    tables = map(as_arrow, frames)
    first = next(tables)
    with pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _cells(column: pd.Series) -> Strings:
    if column.dtype.kind in "iu":
        return pa.array(column).cast(pa.string())
    if column.dtype.kind == "f":
        numbers = column.to_numpy(na_value=np.nan)
        cells = pa.array(numbers, from_pandas=True).cast(pa.string())
        if not (numbers == np.floor(numbers)).any():
            return cells
        return pc.replace_substring_regex(cells, r"^(-?\d+)$", r"\1.0")
    values = plain(column.array) if column.dtype.kind in "OUS" else None
    if values is None or not is_text(values):
        values = plain(column.astype("str").array)
    return _safe(values.cast(pa.string()))


def _safe(cells: Strings) -> Strings:
    risky = matching(cells, FORMULA)
    if risky.any():
        cells = pc.if_else(risky & ~matching(cells, SIGNED_NUMBER), pc.binary_join_element_wise("'", cells, ""), cells)
    awkward = matching(cells, NEEDS_QUOTES + "|^$")
    if awkward.any():
        in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
        cells = pc.if_else(awkward, in_quotes, cells)
    return cells
