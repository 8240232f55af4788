"""A plan that validates on rows of the user's own, from which no learner learns."""

import numpy as np
import pandas as pd

from autoens.core.rows import Array, Rows
from autoens.core.task import Task
from autoens.core.wording import counted
from autoens.plans.plan import Plan
from autoens.plans.splits import Split


def with_validation_rows(train: Task, valid: Task, seed: int) -> Plan:
    """Join the two as one task with one split. The validation rows are new groups, and later."""

    def after(first: Array | None, second: Array) -> Array | None:
        return None if first is None else np.concatenate([first, first.max() + 1 + second])

    weighted = train.weight is not None or valid.weight is not None
    task = Task(
        stacked_rows(train.rows, valid.rows),
        np.concatenate([train.y, valid.y]),
        train.objective,
        np.concatenate([np.ones(len(one)) if one.weight is None else one.weight for one in (train, valid)])
        if weighted
        else None,
        after(train.groups, valid.units),
        after(train.time, np.zeros(len(valid), np.int64) if valid.time is None else valid.time),
    )
    split = Split(np.arange(len(train)), np.arange(len(train), len(task)))
    return Plan(task, [split], f"{counted(len(valid), 'row')} of your own", refit=False, seed=seed, is_given=True)


def stacked_rows(first: Rows, second: Rows) -> Rows:
    """Put two batches of one table end to end."""
    words = source = None
    if first.words is not None:
        from scipy import sparse

        words = sparse.vstack([first.words, second.words], "csr")
    if isinstance(first.source, pd.DataFrame):
        source = pd.concat([first.source, second.source], ignore_index=True)
    return Rows(np.concatenate([first.values, second.values]), first.layout, words, source)
