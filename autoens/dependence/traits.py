"""Entities that no column names, but whose fixed traits recur from row to row while other columns change."""

from dataclasses import replace

import numpy as np

from autoens.core.rows import Array, Rows
from autoens.core.task import Task, some_of
from autoens.dependence.copies import copies
from autoens.dependence.suspect import Suspect, gaps, grouped, target_profile
from autoens.dependence.twins import FEWEST_ROWS, LEAST_SHARE, LEAST_SHARED, POPULATION, REMEDY, USUAL

QUERIES, COMPARED_CELLS, MOST_COLUMNS = 60, 200_000, 60
FIXED = 0.9  # the share of rows that have a trait in common with their best match
FEWEST_TRAITS, FEWEST_ENTITIES = 3, 30


def fixed_traits(task: Task) -> list[Suspect]:
    """Find the columns in which rows equal their best match, and suspect them if they are copies in just those."""
    values = np.nan_to_num(task.rows.values[:, :MOST_COLUMNS], nan=-np.inf)
    distinct = np.unique(task.units, return_index=True)[1]
    others = values[distinct[: COMPARED_CELLS // values.shape[1]]]  # neighbouring rows, in case the table is sorted
    if len(others) < FEWEST_ROWS:
        return []
    traits = np.flatnonzero(np.mean([_match(others, row) for row in some_of(len(others), QUERIES)], axis=0) >= FIXED)
    if len(np.unique(task.rows.layout.origins[traits])) < FEWEST_TRAITS:
        return []
    groups = copies(replace(task, rows=Rows(np.ascontiguousarray(task.rows.values[:, traits]), task.rows.layout)))
    if groups is None or not FEWEST_ENTITIES <= groups.max() <= (1 - LEAST_SHARE) * len(distinct):
        return []
    order, profile = np.argsort(groups, kind="stable"), target_profile(task)
    apart = gaps(profile, order[:-1], order[1:])[np.diff(groups[order]) == 0]
    if apart.mean() > (1 - LEAST_SHARED) * 2 * profile.var(axis=0).sum():
        return []
    return [Suspect(POPULATION, USUAL, REMEDY, grouped(task, groups), groups)]


def _match(values: Array, row: int) -> Array:
    """The columns in which a row equals the one that shares the most, and the rarest, of its values."""
    same = values == values[row]
    likeness = same.astype(np.float32) @ -np.log(same.mean(axis=0, dtype=np.float32))
    likeness[row] = -1
    return same[likeness.argmax()]
