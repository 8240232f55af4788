"""A column that says when each row happened, so that the world may have moved on since."""

import re

import numpy as np

from autoens.core.task import Task
from autoens.dependence.suspect import Suspect, use
from autoens.plans.splits import Split
from autoens.table.encoding.encoders import Date, Number
from autoens.table.encoding.schema import Schema
from autoens.table.kinds.infer import BIRTH_NAME

TIME_NAME = re.compile(r"(?i)(^|[\W_])(time|timestamp|date|year|month|week|day|period|t)($|[\W_])")
FEWEST_MOMENTS, FEWEST_ROWS = 5, 40
STARTS, HORIZON = (0.8, 0.6), 0.2  # as shares of the rows: where each split's later rows begin, and their span
LEAST_KNOWN = 0.9  # the share of the rows that have a date


def time_columns(task: Task, schema: Schema) -> list[int]:
    """Find the columns of `rows.values` that are dates, or numbers with such a name by which the rows are sorted."""
    origins, found = task.rows.layout.origins, []
    for encoder in schema.of(Date) + schema.of(Number):
        name, is_date = str(schema.names[encoder.position]), isinstance(encoder, Date)
        if (is_date or TIME_NAME.search(name)) and not BIRTH_NAME.search(name):
            column = int(np.argmax(origins == encoder.position))  # of a date's parts, the first counts the days
            if is_date or (np.diff(task.rows.values[:, column]) >= 0).all():
                found.append(column)
    return found


def later_dates(task: Task, schema: Schema) -> list[Suspect]:
    """Suspect the first column of times that can be split. It takes no evidence, since drift can take any form."""
    for column in time_columns(task, schema) if len(task) >= FEWEST_ROWS else ():
        values, name = task.rows.values[:, column], schema.names[task.rows.layout.origins[column]]
        known = values[~np.isnan(values)]
        if len(known) < LEAST_KNOWN * len(task) or len(np.unique(known)) < FEWEST_MOMENTS:
            continue
        parts = []
        for start in np.unique(np.quantile(known, STARTS, method="higher")):
            end = np.quantile(known, min((known < start).mean() + HORIZON, 1), method="higher")
            train, later = values < start, (values >= start) & (values <= end)
            later &= ~np.isin(task.units, task.units[train])
            if train.sum() >= FEWEST_ROWS // 4 and later.any():
                parts.append(Split(np.flatnonzero(train), np.flatnonzero(later)))
        if parts:
            ranks = np.unique(values, return_inverse=True)[1]
            usual = f"more rows from the same span of {name}"
            return [Suspect(f"later {name}", usual, use("--time", "time", name), parts[::-1], task.groups, ranks)]
    return []
