"""The file of `--valid`: read as the training table was, and checked for what would flatter its score."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Any

import numpy as np

from autoens.cli.table import options_from
from autoens.core.errors import AutoEnsError
from autoens.core.task import Task
from autoens.core.wording import counted
from autoens.dependence.copies import copies
from autoens.plans.plan import columns_in_time_order
from autoens.plans.validation import with_validation_rows
from autoens.table.encoding.audit import faults
from autoens.table.inputs import loose, position_of, vector
from autoens.table.kinds.levels import loose_spelling
from autoens.table.labelled import labelled_task
from autoens.table.prepare import Prepared
from autoens.table.reading.files import blaming
from autoens.table.reading.read import TableFile
from autoens.table.values import distinct, plain
from autoens.table.wild import WILD, wild_rows, without_wild_targets


def validation_rows(arguments: Namespace, prepared: Prepared, source: bool) -> Task:
    """Read the rows. What is odd about them joins the training table's notes."""
    file = TableFile(arguments.valid, replace(options_from(arguments), sheet=None))
    table, name = file.as_table(file.cells()), arguments.valid.name
    present = {loose(column) for column in table.names or ()}
    roles = {
        role: column for role in ("weight", "group", "time") if loose(column := getattr(arguments, role)) in present
    }
    with blaming(arguments.valid):
        task = labelled_task(table, prepared.schema, prepared.target, file.ledger, source, **roles)
    if len(task) < 2:
        raise AutoEnsError(f"{arguments.valid} has {counted(len(task), 'row')} with a target; validation takes 2")
    found = faults(prepared.schema, file.ledger)
    if WILD in prepared.ledger.left_out or not len(wild_rows(prepared.task)):
        task, found = attrgetter("task", "ledger")(
            without_wild_targets(replace(prepared, task=task, ledger=found, kept=None))
        )
    own_groups = table.raw_column(position_of(roles["group"], table.names or ())) if "group" in roles else None
    prepared.ledger.remarks += [f"In {name}: {note}" for note in found.about_rows_left_out()]
    prepared.ledger.guesses += [f"In {name}: {note}" for note in found.warnings()]
    prepared.ledger.guesses += [
        f"{name} {how}, which flatters the score." for how in _overlaps(prepared, task, own_groups)
    ]
    return task


def _overlaps(prepared: Prepared, valid: Task, groups: Any) -> Iterator[str]:
    train, size = replace(prepared.task, groups=None), len(valid)
    copied = copies(with_validation_rows(train, valid, seed=0).task)
    if copied is not None and (seen := np.isin(copied[-size:], copied[:-size]).sum()):
        yield f"has copies of training rows, {seen:,} in all"
    if groups is not None and prepared.groups is not None:
        one, other = (
            {*map(loose_spelling, distinct(plain(vector(own, "groups")))[0])} for own in (groups, prepared.groups)
        )
        if shared := len(one & other - {""}):
            yield f"shares {counted(shared, 'group')} with the training rows"
    for column in columns_in_time_order(train)[:1]:
        if (valid.rows.values[:, column] < np.nanmax(train.rows.values[:, column])).any():
            yield "has rows from before the end of the training rows"
