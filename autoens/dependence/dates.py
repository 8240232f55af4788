"""A column that says when each row happened, so that the world may have moved on since."""

import re

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task, some_of
from autoens.dependence.suspect import Suspect, use
from autoens.plans.splits import Split
from autoens.table.encoding.encoders import Date, Number
from autoens.table.encoding.schema import Schema
from autoens.table.kinds.infer import BIRTH_NAME

TIME_NAME = re.compile(r"(?i)date|timestamp|year|period")  # a number so called is a time, in any order
TIME_WORD = re.compile(r"(?i)(^|[\W_])(time|timestamp|date|year|month|week|day|period|t)($|[\W_])")
FEWEST_MOMENTS, FEWEST_ROWS, GLANCED_ROWS = 5, 40, 2000
STARTS = (0.6, 0.8)  # as shares of the rows: where each split's later rows begin
LEAST_KNOWN = 0.7  # the share of the rows that have a date
MOST_DATES, SAME_ORDER = 2, 0.9  # the correlation past which a second date adds nothing


def time_columns(task: Task, schema: Schema) -> list[int]:
    """Find the columns of `rows.values` that are times: dates, and numbers so named. Those in order come first."""
    origins, found = task.rows.layout.origins, {}
    for encoder in schema.of(Date) + schema.of(Number):
        name, is_date = str(schema.names[encoder.position]), isinstance(encoder, Date)
        if (is_date or TIME_WORD.search(name)) and not BIRTH_NAME.search(name):
            column = int(np.argmax(origins == encoder.position))  # of a date's parts, the first counts the days
            is_sorted = bool((np.diff(task.rows.values[:, column]) >= 0).all())
            if is_date or is_sorted or TIME_NAME.fullmatch(name):
                found[column] = (not is_sorted, not is_date, -len(np.unique(task.rows.values[:GLANCED_ROWS, column])))
    return sorted(found, key=found.__getitem__)


def later_dates(task: Task, schema: Schema) -> list[Suspect]:
    """Suspect the first columns of times that differ in their order. It takes no evidence, as drift has any form."""
    found: dict[int, Suspect] = {}
    for column in time_columns(task, schema) if len(task) >= FEWEST_ROWS else ():
        if len(found) < MOST_DATES and not any(_agree(task.rows.values, column, other) for other in found):
            found |= {column: one} if (one := _later(task, column, schema)) else {}
    return [*found.values()]


def _agree(values: Array, column: int, other: int) -> bool:
    pairs = values[some_of(len(values), GLANCED_ROWS)][:, [column, other]]
    with np.errstate(all="ignore"):
        return bool(np.corrcoef(pairs[~np.isnan(pairs).any(axis=1)].T)[0, 1] > SAME_ORDER)


def _later(task: Task, column: int, schema: Schema) -> Suspect | None:
    name = schema.names[task.rows.layout.origins[column]]
    values, parts = task.rows.values[:, column], []
    known = values[~np.isnan(values)]
    if len(known) < LEAST_KNOWN * len(task) or len(np.unique(known)) < FEWEST_MOMENTS:
        return None
    end = np.inf
    for start in np.unique(np.quantile(known, STARTS, method="higher"))[::-1]:
        train, later, end = values < start, (values >= start) & (values < end), start
        later &= ~np.isin(task.units, task.units[train])
        if train.sum() >= FEWEST_ROWS // 4 and later.any():
            parts.append(Split(np.flatnonzero(train), np.flatnonzero(later)))
    ranks, usual = np.unique(values, return_inverse=True)[1], f"more rows from the same span of {name}"
    return Suspect(f"later {name}", usual, use("--time", "time", name), parts, task.groups, ranks) if parts else None
