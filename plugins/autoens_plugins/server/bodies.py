"""The JSON bodies of MLflow's scoring server, as tables whose cells are just as the client sent them."""

import json
from typing import Any

import numpy as np
import pandas as pd

from autoens.plugin import AutoEnsError

FORMATS = ("dataframe_records", "dataframe_split", "instances", "inputs")


def parse(body: bytes) -> tuple[Any, float | None]:
    """The table, and the level of the intervals or sets that were asked for."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise AutoEnsError(f"the body is not JSON: {error}") from None
    given = [name for name in FORMATS if name in request] if isinstance(request, dict) else []
    if len(given) != 1:
        raise AutoEnsError(f"the body must be an object with one of {', '.join(FORMATS)}")
    params = request.get("params") or {}
    level = params.get("level") if isinstance(params, dict) else params
    if not isinstance(level, int | float | None):
        raise AutoEnsError('params must be like {"level": 0.9}')
    rows = request[given[0]]
    return _split(rows) if given[0] == "dataframe_split" else _table(rows), level or None


def _table(rows: Any) -> Any:
    if isinstance(rows, dict):  # columns, or one row
        return rows if any(isinstance(column, list) for column in rows.values()) else [rows]
    if not isinstance(rows, list) or not rows:
        raise AutoEnsError("there must be a list of at least one row")
    return rows if isinstance(rows[0], dict | list) else [[cell] for cell in rows]


def _split(frame: Any) -> Any:
    rows, names = (frame.get(key) if isinstance(frame, dict) else None for key in ("data", "columns"))
    if not (isinstance(rows, list) and all(isinstance(row, list) for row in rows) and isinstance(names, list | None)):
        raise AutoEnsError("dataframe_split must have data, a list of rows, and may have columns, a list of names")
    if names is None:
        return _table(rows)
    if any(len(row) != len(names) for row in rows):
        raise AutoEnsError(f"every row must have {len(names)} cells, one for each of the columns")
    cells = np.fromiter((cell for row in rows for cell in row), object, len(rows) * len(names))
    return pd.DataFrame(cells.reshape(len(rows), len(names)), columns=names, dtype=object)
