"""The caller's own values, lined up as they were in training, for the caller's own estimators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from autoens.table.encoding.encoders import Date, Ignored, Number
from autoens.table.inputs import Table
from autoens.table.kinds.dates import as_moments
from autoens.table.ledger import unrecorded

if TYPE_CHECKING:
    from autoens.table.encoding.schema import Schema

NUMBERS, DATES, CATEGORICAL, OTHER = "ndco"  # the letters of `Schema.own_types`


def _held(table: Table, place: int) -> Any:
    raw = table.raw_column(place)
    raw = raw.to_pandas().array if hasattr(raw, "to_pandas") else raw
    return raw.astype("str") if table.clues is not None and raw.dtype.kind == "U" else raw


def _type_of(column: Any) -> str:
    if isinstance(column, pd.Categorical):
        return CATEGORICAL
    return NUMBERS if column.dtype.kind in "fiub" else DATES if column.dtype.kind == "M" else OTHER


def own_types(schema: Schema, table: Table) -> str:
    """How the caller holds each column. A file's text is not the caller's choice, so its numbers count as numbers."""
    numbers = {number.position for number in schema.of(Number)} if table.clues is not None else set()
    return "".join(NUMBERS if at in numbers else _type_of(_held(table, at)) for at in range(schema.width))


def own_table(schema: Schema, table: Table, places: Any) -> Any:
    """The caller's table. Only columns that the caller asked to ignore are zeros, which keep the others in place."""
    withheld = [one.position for one in schema.of(Ignored) if one.withheld]
    if schema.given_names is None and table.matrix is not None:
        if not withheld:
            return table.matrix
        kept = ~np.isin(np.arange(schema.width), withheld)
        return table.matrix.multiply(kept).tocsr() if table.is_sparse else np.where(kept, table.matrix, 0)
    encoders = {encoder.position: encoder for encoder in schema.encoders}
    types = schema.own_types or [NUMBERS if column.kind == "number" else OTHER for column in schema.columns]
    columns = {
        at: np.zeros(table.shape[0])
        if place is None or at in withheld
        else _as_in_training(table, place, types[at], encoders.get(at))
        for at, place in enumerate(places)
    }
    frame = pd.DataFrame(columns, index=pd.RangeIndex(table.shape[0])).infer_objects()
    return frame.to_numpy() if schema.given_names is None else frame.set_axis(pd.Index(schema.names), axis=1)


def _as_in_training(table: Table, place: int, wanted: str, encoder: object) -> Any:
    """Text from a file or a request gets the type that the estimator was fitted on."""
    column = _held(table, place)
    if _type_of(column) != OTHER or wanted == OTHER:
        return column
    if wanted == CATEGORICAL:
        return pd.Categorical(column)
    if wanted == NUMBERS:
        reader = encoder if isinstance(encoder, Number) else Number(place)
        return reader.read(table.column(place), table.clues_for(place), unrecorded()).astype(np.float64)
    if isinstance(encoder, Date):
        moments = pd.array(as_moments(encoder.read(table.column(place), table.clues_for(place), unrecorded())))
        return moments.tz_localize("UTC") if encoder.had_zones else moments
    return column
