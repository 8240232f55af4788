"""One column in plain form, whatever held it: NumPy numbers, NumPy datetimes or Arrow strings."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array

type Values = Any  # an Array of numbers or datetimes, or Strings
type Strings = Any  # an Arrow array or chunked array of text

# Up to this many cells, a Python loop beats the fixed cost of a call into Arrow.
FEW_CELLS = 24
STRING = pa.string()
GOLDEN_RATIO = 0.618034
BLANKS = frozenset({"", "?"})
# These mean "missing" among numbers and dates. Among words they may be real: NA is Namibia.
MISSING_WORDS = BLANKS | {
    *("na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "nil", "missing", "unknown", "\\n"),
    *("-", "--", "---", ".", "..", "\N{EN DASH}", "\N{EM DASH}"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
}
NUMERIC_OBJECTS = {"floating", "integer", "mixed-integer-float", "decimal", "empty"}
INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]")


def plain(column: Any) -> Values:
    """The plain form of a NumPy, pandas or Arrow array. It may share the caller's memory, so never write to it."""
    if isinstance(column, np.ndarray):
        return column if column.dtype.kind in "fiubM" else _from_numpy(column)
    if isinstance(column, pd.arrays.ArrowExtensionArray):
        return _from_arrow(column.__arrow_array__())
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _from_arrow(column)
    if isinstance(column, pd.Categorical):
        levels, codes = plain(column.categories.array), column.codes
        if is_text(levels):
            return levels.take(pa.array(codes, mask=codes < 0))
    elif isinstance(column, pd.arrays.DatetimeArray) and column.tz is not None:
        return _with_offset(column)
    elif isinstance(column, pd.arrays.BooleanArray | pd.arrays.IntegerArray | pd.arrays.FloatingArray):
        return _from_arrow(pa.array(column))
    return plain(np.asarray(column))


def _with_offset(moments: Any) -> Array:
    """Moments in UTC. NumPy has no time zones, so the zone's usual offset rides in the metadata of their dtype."""
    in_utc, sample = np.asarray(moments.tz_convert(None)), evenly(np.flatnonzero(~moments.isna()), 50)
    offsets = np.sort(np.asarray(moments[sample].tz_localize(None)) - in_utc[sample]) / np.timedelta64(1, "s")
    offset = float(offsets[len(offsets) // 2]) if len(offsets) else 0.0
    return in_utc.view(np.dtype(in_utc.dtype.str, metadata={"utc_offset": offset}))


def utc_offset(moments: Array) -> float | None:
    """The seconds by which a plain column's clocks were ahead of UTC, or None if it had no time zone."""
    return moments.dtype.metadata["utc_offset"] if moments.dtype.metadata else None


def _from_numpy(column: Array) -> Values:
    if column.dtype.kind == "m":
        return column / np.timedelta64(1, "s")
    held = pd.api.types.infer_dtype(column, skipna=True)
    if held == "complex":
        raise AutoEnsError("Complex data not supported; give the real and imaginary parts as two columns")
    try:
        if held in ("string", "boolean", "integer"):
            return _from_arrow(pa.array(column, from_pandas=True))
        if held in NUMERIC_OBJECTS:
            return np.where(pd.isna(column), np.nan, column).astype(np.float64)
    except ValueError, TypeError, OverflowError:  # such as an integer past 64 bits
        pass
    cells = zip(column, pd.isna(column), strict=True)
    return pa.array([None if missing else _as_text(cell) for cell, missing in cells], pa.large_string())


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:  # one level with the integer
        cell = int(cell)
    raw = cell if isinstance(cell, bytes) else str(cell).encode(errors="replace")
    return raw.decode(errors="replace")


def _from_arrow(column: Any) -> Values:
    held, types = column.type, pa.types
    if types.is_large_string(held) or types.is_string(held):
        return column
    if types.is_string_view(held):
        return column.cast(pa.large_string())
    if types.is_dictionary(held):
        chunks = getattr(column, "chunks", [column]) or [pa.array([], held)]
        levels = [plain(chunk.dictionary) for chunk in chunks]
        parts = [
            (part if is_text(part) else pa.array(part)).take(chunk.indices)
            for part, chunk in zip(levels, chunks, strict=True)
        ]
        return _from_arrow(pa.chunked_array(parts))
    if types.is_timestamp(held) and held.tz:
        return _with_offset(column.to_pandas().array)
    if types.is_decimal(held):
        column = column.cast(pa.string()).cast(pa.float64())  # through text, which rounds as Python does
    elif types.is_boolean(held) and column.null_count:
        return column.cast(pa.string())
    return plain(column.to_numpy(zero_copy_only=False))


def is_text(values: Values) -> bool:
    return not isinstance(values, np.ndarray)


def is_moments(values: Values) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind == "M"


def evenly(values: Values, size: int) -> Values:
    """At most about `size` values from all along the column, at uneven steps so that no cycle in the rows is missed."""
    step = len(values) // size
    if step < 2:
        return values
    starts = np.arange(len(values) // step)
    positions = starts * step + (starts * GOLDEN_RATIO % 1 * step).astype(np.int64)
    if isinstance(values, pa.ChunkedArray) and step > 100:  # `take` would first copy all the chunks into one
        return pa.array([values[at].as_py() for at in positions.tolist()], values.type)
    return values.take(positions)


def distinct(values: Values) -> tuple[list[Any], Array]:
    """The distinct values, None or NaN among them, and each row's position in that list."""
    if not is_text(values):
        codes, found = pd.factorize(values, use_na_sentinel=False)
        return list(found) if is_moments(found) else found.tolist(), codes
    if isinstance(values, pa.ChunkedArray):
        values = values.chunk(0) if values.num_chunks == 1 else values.cast(pa.large_string()).combine_chunks()
    coded = values.dictionary_encode(null_encoding="encode")
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def each(values: Values, convert: Callable[[Any], float]) -> Array:
    """A number for every cell, converting each distinct value once."""
    if len(values) <= FEW_CELLS and is_text(values):
        return np.array([convert(cell) for cell in values.to_pylist()], np.float64)
    found, codes = distinct(values)
    return np.array([convert(cell) for cell in found], np.float64)[codes]


def tidy(text: str) -> str:
    """Text without what a reader cannot see: extra spaces, and the way in which accents are stored."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", INVISIBLE.sub("", text))
    return " ".join(text.split())


def fold(text: str) -> str:
    """Tidy text without its letter case."""
    return tidy(text).casefold()


def is_missing(cell: str | None) -> bool:
    return cell is None or fold(cell) in MISSING_WORDS


def blanks(values: Values) -> Array:
    """Which rows hold nothing at all."""
    if not is_text(values):
        return pd.isna(values)
    empty = pc.is_in(pc.utf8_trim_whitespace(values), pa.array(sorted(BLANKS)))
    return np.asarray(pc.or_(empty, pc.is_null(values)), bool)


def matching(strings: Strings, pattern: str) -> Array:
    return np.asarray(pc.fill_null(pc.match_substring_regex(strings, pattern), False), bool)


def contains(strings: Strings, *pieces: str) -> bool:
    """Whether any cell may hold any of these. Scanning the bytes is far quicker than a search by cell."""
    for chunk in getattr(strings, "chunks", [strings]):
        _, offsets, data = chunk.buffers()
        if data is not None and len(chunk):
            bounds = np.frombuffer(
                offsets, np.int32 if chunk.type == STRING else np.int64, chunk.offset + len(chunk) + 1
            )
            held = data[int(bounds[chunk.offset]) : int(bounds[-1])].to_pybytes()
            if any(piece[0] in held and piece in held for piece in map(str.encode, pieces)):  # one byte is quicker
                return True
    return False


def first_of(values: Values, chosen: Array) -> Any:
    """The first of the chosen cells, as an example."""
    cell = values[int(chosen.argmax())]
    return cell.as_py() if is_text(values) else cell


def glimpse(strings: Strings, size: int = 60) -> list[str]:
    """A few of the cells that are not missing, enough to rule a kind out cheaply."""
    cells = [cell for cell in evenly(strings, size).to_pylist() if not is_missing(cell)]
    if len(cells) >= min(10, len(strings)):
        return cells
    return [cell for cell in evenly(pc.unique(strings), size).to_pylist() if not is_missing(cell)]


def unread(strings: Strings, parsed: Array) -> list[tuple[str, int]]:
    """The cells that hold something and yet gave no number, each with its count."""
    failed = np.isnan(parsed)
    if failed.sum() == strings.null_count:
        return []
    found, codes = distinct(strings.filter(failed))
    return [(cell, int(count)) for cell, count in zip(found, np.bincount(codes), strict=True) if not is_missing(cell)]
