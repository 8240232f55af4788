"""From the caller's table and target to a Task."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from autoens.core.errors import AutoEnsError, unknown
from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.core.wording import counted, quoted
from autoens.registry import registry
from autoens.table.encoding.learn import Roles, learn_schema
from autoens.table.encoding.schema import Schema
from autoens.table.inputs import Declared, Name, Table, as_table, plain_name, position_of, vector
from autoens.table.kinds.clues import NO_CLUES, Clues
from autoens.table.kinds.identifiers import is_row_id
from autoens.table.kinds.infer import KINDS, as_numbers, typed
from autoens.table.kinds.levels import loose_spelling
from autoens.table.labels import read_labels
from autoens.table.ledger import Ledger
from autoens.table.limits import MAX_COLUMNS, MAX_SPARSE_COLUMNS
from autoens.table.target import Target, choose_target, learn_target
from autoens.table.values import blanks, distinct, is_text, plain

ASKED = "as asked"


@dataclass(frozen=True, eq=False)
class Prepared:
    """A table ready to be fitted, with the account of how it was read."""

    schema: Schema
    target: Target
    task: Task
    ledger: Ledger
    kept: Array | None = None  # the positions of the input rows that are in the task; None if all are
    groups: pd.Series | None = None  # the file's own column of them
    rows_elsewhere: int = 0  # of a table in parts, those that only workers read

    @property
    def n_rows(self) -> int:
        """All the rows that are learned from."""
        return len(self.task) + self.rows_elsewhere


@dataclass(frozen=True, eq=False)
class _Outcome:
    """What is to be predicted, and all else that comes with each row and is no feature."""

    name: Name
    y: Any
    task: str | None
    positive: Any
    weight: Array | None
    groups: Any
    time: Any
    time_clues: Clues = NO_CLUES


def prepare(
    X: Any,
    y: Any,
    *,
    task: str | None = None,
    kinds: Mapping[Name, str] | None = None,
    weight: Any = None,
    groups: Any = None,
    time: Any = None,
    positive: Any = None,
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
    y, weight, groups, time = (_per_row(data, what, table.shape[0]) for what, data in given.items())
    outcome = _Outcome(name, y, task, positive, None if weight is None else read_weights(weight), groups, time)
    return _prepare(table, outcome, Roles(_by_position(kinds, table)), source, Ledger(table.shape[0]))


def prepare_table(
    data: Any,
    ledger: Ledger | None = None,
    declared: Declared | None = None,
    *,
    target: Name | None = None,
    task: str | None = None,
    kinds: Mapping[Name, str] | None = None,
    drop: Iterable[Name] | None = None,
    weight: Name | None = None,
    group: Name | None = None,
    time: Name | None = None,
    positive: Any = None,
    source: bool = False,
) -> Prepared:
    """The same for a file's table, whose columns are given by name and whose target may have gaps."""
    table, declared = as_table(data), declared or Declared()
    ledger, header = copy.deepcopy(ledger) or Ledger(table.shape[0]), table.names or ()
    target_at = choose_target(header, target, declared)
    name = header[target_at]
    if len(header) == 1:
        raise AutoEnsError(f"the table's only column is {quoted(name)}; there must be a target and another column")

    def feature(column: Name) -> int:
        position = position_of(column, header)
        if position == target_at:
            raise AutoEnsError(f"{quoted(name)} is the target, and cannot have another role too")
        return position - (position > target_at)

    if task is None and declared.kinds.get(name) == "category":
        task = "classification"
    y, known = read_labels(table.raw_column(target_at), task, table.clues_for(target_at), ledger.column(name))
    if not known.any():
        raise AutoEnsError(f"the target {quoted(name)} has no values")
    if task is None and declared.kinds.get(name) == "number" and len(pd.unique(y[known])) > 2:
        task = "regression"
    features = table.select([at for at in range(len(header)) if at != target_at])
    kept = None if known.all() else np.flatnonzero(known)
    if kept is not None:
        features, y = features.take(kept), y[kept]
        ledger.leave_out(f"with no value for {quoted(name)}", len(known) - len(kept))

    chosen = {feature(one): kind for one, kind in declared.kinds.items() if kind != "number" and one != name}
    chosen |= {feature(column): kind for column, kind in (kinds or {}).items()}
    withheld = {feature(column): ASKED for column in drop or ()}
    if weight is None and declared.weight is not None and feature(declared.weight) not in withheld:
        weight = declared.weight
    roles = ((declared.weight, "the weights"), (weight, "the weights"), (group, "the groups"))
    withheld |= {feature(column): role for column, role in roles if column is not None}
    if group is not None:
        ledger.remarks.append(f"Column {quoted(group)} names the groups, so it is no feature.")
    weights, groups, times = (None if at is None else features.raw_column(feature(at)) for at in (weight, group, time))
    outcome = _Outcome(name, y, task, positive, None, groups, times)
    if weight is not None:
        outcome = replace(outcome, weight=read_weights(weights, features.clues_for(feature(weight))))
    if time is not None:
        outcome = replace(outcome, time_clues=features.clues_for(feature(time)))
        if (order := typed(plain(times))).kind == "number" and is_row_id(time, order.values, len(known) - len(y)):
            chosen.setdefault(feature(time), "number")

    index = [feature(column) for column in declared.index if column != name and column in header]
    prepared = _prepare(features, outcome, Roles(chosen, withheld, index), source, ledger)
    if prepared.kept is not None:
        kept = prepared.kept if kept is None else kept[prepared.kept]
    return replace(
        prepared,
        schema=replace(prepared.schema, header=header),
        kept=kept,
        groups=None if group is None else pd.Series(groups, name=group),
    )


def _per_row(data: Any, what: str, rows: int) -> Any:
    if data is None:
        return None
    array = vector(data, what)
    if len(array) != rows:
        raise AutoEnsError(f"inconsistent numbers of samples: X has {rows:,} rows, but {what} has {len(array):,}")
    return array


def _by_position(kinds: Mapping[Name, str] | None, table: Table) -> dict[int, str]:
    if not kinds:
        return {}
    names = table.names or tuple(range(table.shape[1]))
    return {position_of(name, names): kind for name, kind in kinds.items()}


def _prepare(table: Table, outcome: _Outcome, roles: Roles, source: bool, ledger: Ledger) -> Prepared:
    _check_shape(table)
    for kind in roles.kinds.values():
        if kind not in KINDS and str(kind).partition(":")[0] not in registry().encoders:
            raise unknown("column kind", kind, [*KINDS, *registry().encoders])
    ignored = {at: ASKED for at, kind in roles.kinds.items() if kind == "ignored"}
    roles, weights = replace(roles, withheld=ignored | dict(roles.withheld)), outcome.weight

    kept = None if weights is None or weights.all() else np.flatnonzero(weights)
    used = slice(None) if kept is None else kept
    ledger.leave_out("of zero weight", 0 if kept is None else table.shape[0] - len(kept))
    target, y = learn_target(outcome.name, outcome.y, outcome.task, used, outcome.positive)
    schema, rows = learn_schema(table if kept is None else table.take(kept), roles, source, ledger)
    task = Task(
        rows,
        y,
        target.objective,
        weight=None if weights is None else weights[used],
        groups=None if outcome.groups is None else group_numbers(outcome.groups[used]),
        time=None if outcome.time is None else time_ranks(outcome.time[used], outcome.time_clues),
    )
    return Prepared(schema, target, task, ledger, kept)


def _check_shape(table: Table) -> None:
    (rows, width), limit = table.shape, MAX_SPARSE_COLUMNS if table.is_sparse else MAX_COLUMNS
    if not width:
        raise AutoEnsError(f"X has 0 feature(s) (shape={table.shape}) while a minimum of 1 is required.")
    if rows < 2:
        raise AutoEnsError(f"the table has {counted(rows, 'sample')}; learning takes at least 2 rows")
    if width > limit:
        raise AutoEnsError(f"the table has {width:,} columns, and the limit is {limit:,}")


def read_weights(weight: Any, clues: Clues = NO_CLUES, some_positive: bool = True) -> Array:
    """A column of weights as numbers, checked."""
    weights = as_numbers(plain(weight), clues).values.astype(np.float64)
    wrong = ~(np.isfinite(weights) & (weights >= 0))
    if wrong.any():
        row = int(wrong.argmax())
        raise AutoEnsError(f"weights must be finite numbers, not negative; row {row + 1} has {quoted(weight[row])}")
    if some_positive and not weights.any():
        raise AutoEnsError("every weight is zero; some rows must have a positive weight")
    return weights


def group_numbers(groups: Any) -> Array:
    """Groups in order of appearance. A row with no group is one by itself."""
    found, codes = distinct(values := plain(groups))
    if is_text(values):
        codes = pd.factorize(np.array([loose_spelling(cell) for cell in found], object))[0][codes]
    return pd.factorize(np.where(blanks(values), -1 - np.arange(len(codes)), codes))[0].astype(np.int64)


def time_values(time: Any, clues: Clues = NO_CLUES) -> Array:
    """A column of times as values that can be compared, checked."""
    values = plain(time)
    if is_text(values):
        column = typed(values, clues)
        values = as_numbers(values, clues).values if column.kind == "category" else column.values
    if (missing := pd.isna(values)).any():
        row = int(missing.argmax())
        raise AutoEnsError(f"the time order needs a date or number in every row; row {row + 1} has {quoted(time[row])}")
    return values


def time_ranks(time: Any, clues: Clues = NO_CLUES) -> Array:
    """The same as ranks from 0."""
    return np.unique(time_values(time, clues), return_inverse=True)[1].astype(np.int64)
