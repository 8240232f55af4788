"""The caller's own values, lined up as they were in training, for the caller's own estimators."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from autoens.table.encoding.encoders import Date, Ignored, Number
from autoens.table.inputs import Table
from autoens.table.kinds.dates import as_moments
from autoens.table.kinds.levels import LevelIndex, spelling
from autoens.table.ledger import unrecorded
from autoens.table.values import distinct

if TYPE_CHECKING:
    from autoens.table.encoding.schema import Schema


def _held(table: Table, place: int) -> Any:
    raw = table.raw_column(place)
    raw = raw.to_pandas().array if hasattr(raw, "to_pandas") else raw
    return raw.astype("str") if table.clues is not None and raw.dtype.kind == "U" else raw


def _type_of(column: Any) -> Any:
    """As plain data: a dtype's name, a categorical's levels and whether they are ordered, or None for text."""
    if not isinstance(column, pd.Categorical):
        return str(column.dtype) if column.dtype.kind in "fiubmM" else None
    levels = column.categories.tolist()
    return (levels if all(type(level) in (str, int, float, bool) for level in levels) else [], bool(column.ordered))


def own_types(schema: Schema, table: Table) -> tuple[Any, ...]:
    """How the caller holds each column. A file's text is not the caller's choice, so its numbers count as numbers."""
    numbers = {number.position for number in schema.of(Number)} if table.clues is not None else set()
    return tuple(_type_of(_held(table, at)) or ("float64" if at in numbers else None) for at in range(schema.width))


def own_table(schema: Schema, table: Table, places: Any) -> Any:
    """The caller's table. Only columns that the caller asked to ignore are zeros, which keep the others in place."""
    withheld = [one.position for one in schema.of(Ignored) if one.withheld]
    if schema.given_names is None and table.matrix is not None:
        if not withheld:
            return table.matrix
        kept = ~np.isin(np.arange(schema.width), withheld)
        return table.matrix.multiply(kept).tocsr() if table.is_sparse else np.where(kept, table.matrix, 0)
    encoders = {encoder.position: encoder for encoder in schema.encoders}
    types = schema.own_types or ["float64" if column.kind == "number" else None for column in schema.columns]
    columns = {
        at: np.zeros(table.shape[0])
        if place is None or at in withheld
        else _as_in_training(table, place, types[at], encoders.get(at))
        for at, place in enumerate(places)
    }
    frame = pd.DataFrame(columns, index=pd.RangeIndex(table.shape[0])).infer_objects()
    return frame.to_numpy() if schema.given_names is None else frame.set_axis(pd.Index(schema.names), axis=1)


def _as_in_training(table: Table, place: int, wanted: Any, encoder: object) -> Any:
    """Text from a file or a request gets the type that the estimator was fitted on."""
    column = _held(table, place)
    if isinstance(wanted, tuple) and not isinstance(column, pd.Categorical):
        return _categorical(table.column(place), *wanted)
    if not isinstance(wanted, str) or _type_of(column) is not None:
        return column
    dtype, cells = pd.api.types.pandas_dtype(wanted), (table.column(place), table.clues_for(place), unrecorded())
    if dtype.kind == "M":
        reader = encoder if isinstance(encoder, Date) else Date(place, 0.0, np.empty(0))
        moments = pd.Series(as_moments(reader.read(*cells)))
        return (moments.dt.tz_localize("UTC") if "," in wanted else moments).astype(dtype).array
    numbers = (encoder if isinstance(encoder, Number) else Number(place)).read(*cells).astype(np.float64)
    if dtype.kind == "m":
        return pd.to_timedelta(numbers, "s").astype(dtype).array
    with np.errstate(invalid="ignore"), contextlib.suppress(TypeError, ValueError):  # an integer cannot hold a gap
        typed = pd.Series(numbers).astype(dtype)
        if dtype.kind == "f" or np.array_equal(typed.astype(float), numbers, equal_nan=True):
            return typed.array
    return numbers


def _categorical(values: Any, levels: list[Any], ordered: bool) -> pd.Categorical:
    """New levels come after those of training, which keep their codes."""
    (found, codes), index, levels = distinct(values), LevelIndex([spelling(level) for level in levels]), list(levels)
    positions = []
    for cell in found:
        if (at := index.find(cell)) is None and spelling(cell):
            at = len(levels)
            levels.append(cell)
        positions.append(-1 if at is None else at)
    return pd.Categorical.from_codes(np.array(positions, np.int64)[codes], levels, ordered)
