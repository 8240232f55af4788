"""All that a table gives cause to suspect."""

from collections.abc import Sequence

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.dependence.dates import later_dates
from autoens.dependence.entities import entities
from autoens.dependence.sequence import neighbouring_rows
from autoens.dependence.suspect import Suspect
from autoens.dependence.synthetic import interpolated_rows
from autoens.dependence.traits import fixed_traits
from autoens.dependence.twins import near_twins
from autoens.table.encoding.schema import Schema


def find_suspects(task: Task, schema: Schema, groups_were_given: bool) -> list[Suspect]:
    """List the harder cases worth measuring. `task` has its copies in groups already.

    A time order says what a new row is, and so do the user's groups, though their rows may still drift.
    """
    if task.time is not None or not task.rows.values.shape[1]:
        return []
    dates = later_dates(task, schema)
    if groups_were_given:
        return dates
    related = (
        entities(task, schema) or interpolated_rows(task, schema) or near_twins(task, schema) or fixed_traits(task)
    )
    found = [*related, *dates] or neighbouring_rows(task)
    return [one for one in found if all(len(train) > 1 and len(valid) for train, valid in one.splits)]


def independent_rows(task: Task, suspects: Sequence[Suspect]) -> Array:
    """Pick one row of each group, entity or set of twins."""
    rows = np.arange(len(task))
    for groups in (task.groups, *(suspect.groups for suspect in suspects)):
        if groups is not None:
            rows = np.sort(rows[np.unique(groups[rows], return_index=True)[1]])
    return rows
