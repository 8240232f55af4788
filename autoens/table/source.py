"""The caller's own data, lined up as it was in training, for the caller's own estimators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from autoens.table.encoders import Number
from autoens.table.inputs import Name, Table


def source_frame(
    table: Table, places: Sequence[int | None], names: Sequence[Name], numbers: Mapping[int, Number]
) -> pd.DataFrame:
    """The columns at these places. `numbers` gives, by place, the way to read those that should be numbers."""
    columns = {at: _column(table, place, numbers) for at, place in enumerate(places)}
    frame = pd.DataFrame(columns, index=pd.RangeIndex(table.shape[0])).infer_objects()
    return frame.set_axis(pd.Index(names), axis=1)


def _column(table: Table, place: int | None, numbers: Mapping[int, Number]) -> Any:
    if place is None:
        return np.zeros(table.shape[0])
    raw = table.raw_column(place)
    if hasattr(raw, "to_pandas"):
        raw = raw.to_pandas().array
    if place in numbers and raw.dtype.kind in "OUS" and not isinstance(raw, pd.Categorical):
        return numbers[place].read(table.column(place)).astype(np.float64)
    return raw.astype("str") if isinstance(raw.dtype, pd.ArrowDtype) and raw.dtype.kind == "U" else raw
