"""From the caller's table and target to a Task."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from autoens.core.errors import AutoEnsError, unknown
from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.table.encoders import Ignored, level
from autoens.table.inputs import Name, Table, as_table, plain_name, position_of, vector
from autoens.table.kinds import KINDS, as_numbers, is_row_id, typed
from autoens.table.limits import MAX_COLUMNS, MAX_SPARSE_COLUMNS
from autoens.table.numbers import bare_numbers
from autoens.table.schema import Schema, learn_schema
from autoens.table.target import MOST_NUMBERED_CLASSES, Target, choose_target, learn_target, not_numbers
from autoens.table.values import (
    Strings,
    blanks,
    counted,
    distinct,
    each,
    fold,
    glimpse,
    is_missing,
    is_text,
    listed,
    plain,
    quoted,
)

ASKED = "as asked"


@dataclass(frozen=True, eq=False)
class Prepared:
    schema: Schema
    target: Target
    task: Task
    notes: list[str]
    kept: Array | None = None  # the positions of the input rows that are in the task; None if all are
    rows_elsewhere: int = 0  # of a table in parts, those that only workers read

    @property
    def n_rows(self) -> int:
        return len(self.task) + self.rows_elsewhere


def prepare(
    X: Any,
    y: Any,
    *,
    task: str | None = None,
    kinds: Mapping[Name, str] | None = None,
    weight: Any = None,
    groups: Any = None,
    time: Any = None,
    source: bool = False,
) -> Prepared:
    """Rows pair by position. `kinds` goes by column name, or by position where the columns have no names."""
    if y is None:
        raise AutoEnsError("fitting requires y to be passed, but the target y is None")
    table = as_table(X)
    name = y.columns[0] if isinstance(y, pd.DataFrame) and y.shape[1] else getattr(y, "name", None)
    name = "y" if name is None or name == "" else plain_name(name)
    given = {"y": y, "sample_weight": weight, "groups": groups, "time": time}
    if isinstance(weight, int | float):
        given["sample_weight"] = np.full(table.shape[0], weight)
    vectors = [None if data is None else _per_row(data, what, table.shape[0]) for what, data in given.items()]
    return _prepare(table, name, task, _by_position(kinds, table), {}, source, *vectors)


def prepare_frame(
    frame: pd.DataFrame,
    *,
    target: Name | None = None,
    task: str | None = None,
    kinds: Mapping[Name, str] | None = None,
    drop: Iterable[Name] | None = None,
    weight: Name | None = None,
    group: Name | None = None,
    time: Name | None = None,
    source: bool = False,
) -> Prepared:
    """The same for a file's table, whose columns are given by name and whose target may have gaps."""
    table = as_table(frame)
    header = table.names or ()
    target_at = position_of(choose_target(frame, target), header)
    name = header[target_at]
    if not len(frame):
        raise AutoEnsError("the table has a header but no rows")
    if len(header) == 1:
        raise AutoEnsError(f"the table's only column is {quoted(name)}; there must be a target and another column")

    def feature(column: Name) -> int:
        position = position_of(column, header)
        if position == target_at:
            raise AutoEnsError(f"{quoted(name)} is the target, and cannot have another role too")
        return position - (position > target_at)

    y, known, notes = read_labels(frame.iloc[:, target_at], name, task)
    if not known.any():
        raise AutoEnsError(f"the target {quoted(name)} has no values")
    features = table.select([at for at in range(len(header)) if at != target_at])
    kept = None if known.all() else np.flatnonzero(known)
    if kept is not None:
        features, y = features.take(kept), y[kept]
        notes.append(f"Left out {counted(len(known) - len(kept), 'row')} with no value for {quoted(name)}.")

    chosen = {feature(column): kind for column, kind in (kinds or {}).items()}
    withheld = {feature(column): ASKED for column in drop or ()}
    withheld |= {feature(at): role for at, role in ((weight, "the weights"), (group, "the groups")) if at is not None}
    weights, groups, times = (None if at is None else features.raw_column(feature(at)) for at in (weight, group, time))
    if time is not None and (order := typed(plain(times))).kind == "number" and is_row_id(time, order.values):
        chosen.setdefault(feature(time), "number")

    prepared = _prepare(features, name, task, chosen, withheld, source, y, weights, groups, times)
    if kept is not None and prepared.kept is not None:
        kept = kept[prepared.kept]
    return replace(
        prepared,
        schema=replace(prepared.schema, header=header),
        notes=notes + prepared.notes,
        kept=prepared.kept if kept is None else kept,
    )


def read_labels(column: pd.Series, name: Name, task: str | None = None) -> tuple[Any, Array, list[str]]:
    """A file's target column in its natural type, which rows have a value, and notes."""
    y = vector(column, "y")
    values = plain(y)
    if not is_text(values):
        return y, ~blanks(values), []
    found = as_numbers(values) if task == "regression" else typed(values)
    if found.kind != "number":
        return _words(values, ~blanks(values), name)
    numbers, known = found.values, ~np.isnan(found.values)
    if task == "regression" and found.remarks and not known.any():
        raise not_numbers(name, glimpse(values)[0])
    if task != "regression" and (task is not None or len(np.unique(numbers[known])) <= MOST_NUMBERED_CLASSES):
        present = each(values, lambda cell: not is_missing(cell)).astype(bool)
        if bare_numbers(pc.utf8_trim_whitespace(values.filter(present))) is None:
            return _words(values, present, name)  # classes such as true and "36 months" keep their spelling
    numbers = np.where(known, numbers, 0)
    notes = [f"Column {quoted(name)}: {remark}." for remark in found.remarks]
    return numbers.astype(np.int64) if _are_integers(values, numbers, known) else numbers, known, notes


def _are_integers(strings: Strings, numbers: Array, known: Array) -> bool:
    whole = known.any() and ((numbers == np.floor(numbers)) & (np.abs(numbers) < 2**53)).all()
    return bool(whole) and not strings[int(known.argmax())].as_py().endswith(".0")


def _words(strings: Strings, known: Array, name: Name) -> tuple[Array, Array, list[str]]:
    cells, codes = distinct(strings)
    doubtful = [cells[code] for code in np.unique(codes[known]) if is_missing(cells[code])]
    notes = [f"In {quoted(name)}, {listed(doubtful)} is taken as a class, not as missing."] if doubtful else []
    return _one_spelling_each(cells, codes), known, notes


def _one_spelling_each(cells: list[Any], codes: Array) -> Array:
    """Labels that differ only in spacing or letter case take their commonest spelling."""
    spellings = [(cell or "").strip() for cell in cells]
    counts = np.bincount(codes)
    usual: dict[str, int] = {}
    for at in np.argsort(-counts, kind="stable"):
        first = usual.setdefault(fold(spellings[at]), at)
        # One-letter classes such as a and A differ on purpose.
        if len(spellings[at]) > 1:
            spellings[at] = spellings[first]
    return np.array(spellings, object)[codes]


def _per_row(data: Any, what: str, rows: int) -> Any:
    array = vector(data, what)
    if len(array) != rows:
        raise AutoEnsError(f"inconsistent numbers of samples: X has {rows:,} rows, but {what} has {len(array):,}")
    return array


def _by_position(kinds: Mapping[Name, str] | None, table: Table) -> dict[int, str]:
    if not kinds:
        return {}
    names = table.names or tuple(range(table.shape[1]))
    return {position_of(name, names): kind for name, kind in kinds.items()}


def _prepare(
    table: Table,
    name: Name,
    task: str | None,
    kinds: Mapping[int, str],
    withheld: Mapping[int, str],
    source: bool,
    y: Any,
    weight: Any,
    groups: Any,
    time: Any,
) -> Prepared:
    _check_shape(table)
    for kind in kinds.values():
        if kind not in KINDS:
            raise unknown("column kind", kind, KINDS)
    withheld = {at: ASKED for at, kind in kinds.items() if kind == "ignored"} | dict(withheld)

    weights = None if weight is None else read_weights(weight)
    kept = None if weights is None or weights.all() else np.flatnonzero(weights)
    used = slice(None) if kept is None else kept
    target, y = learn_target(name, y, task, used)
    schema, rows, notes = learn_schema(table if kept is None else table.take(kept), kinds, withheld, source)
    if kept is not None:
        notes.append(f"Left out {counted(table.shape[0] - len(kept), 'row')} of zero weight.")
    prepared_task = Task(
        rows,
        y,
        len(target.labels),
        weight=None if weights is None else weights[used],
        groups=None if groups is None else _group_numbers(groups[used]),
        time=None if time is None else _time_ranks(time[used]),
        labels=target.labels,
    )
    return Prepared(schema, target, prepared_task, _left_out(schema) + notes, kept)


def _check_shape(table: Table) -> None:
    (rows, width), limit = table.shape, MAX_SPARSE_COLUMNS if table.is_sparse else MAX_COLUMNS
    if not width:
        raise AutoEnsError(f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required.")
    if rows < 2:
        raise AutoEnsError(f"the table has {counted(rows, 'sample')}; learning takes at least 2 rows")
    if width > limit:
        raise AutoEnsError(f"the table has {width:,} columns, and the limit is {limit:,}")


def _left_out(schema: Schema) -> list[str]:
    names, by_reason = schema.names, dict[str, list[Name]]()
    for encoder in schema.encoders:
        if isinstance(encoder, Ignored) and not encoder.withheld:
            by_reason.setdefault(encoder.reason, []).append(names[encoder.position])
    return [f"Left out {listed(columns)}: {reason}." for reason, columns in by_reason.items()]


def read_weights(weight: Any) -> Array:
    weights = as_numbers(plain(weight)).values.astype(np.float64)
    wrong = ~(np.isfinite(weights) & (weights >= 0))
    if wrong.any():
        row = int(wrong.argmax())
        raise AutoEnsError(f"weights must be finite numbers, not negative; row {row + 1} has {quoted(weight[row])}")
    if not weights.any():
        raise AutoEnsError("every weight is zero; some rows must have a positive weight")
    return weights


def _group_numbers(groups: Any) -> Array:
    """Groups in order of appearance. A row with no group is one by itself."""
    found, codes = distinct(values := plain(groups))
    if is_text(values):
        codes = pd.factorize(np.array([level(cell) for cell in found], object))[0][codes]
    return pd.factorize(np.where(blanks(values), -1 - np.arange(len(codes)), codes))[0].astype(np.int64)


def _time_ranks(time: Any) -> Array:
    values = plain(time)
    if is_text(values):
        column = typed(values)
        values = as_numbers(values).values if column.kind == "category" else column.values
    if (missing := pd.isna(values)).any():
        row = int(missing.argmax())
        raise AutoEnsError(f"the time order needs a date or number in every row; row {row + 1} has {quoted(time[row])}")
    return np.unique(values, return_inverse=True)[1].astype(np.int64)
