"""Rows with near twins that no column names: repeated visits, or copies with a little noise.

Among independent rows, the count within a distance r grows as r to the power of the data's dimension. That power is
measured among a row's farther neighbours. A twin is a nearest neighbour that lies far closer than it predicts.
"""

import math

import numpy as np

from autoens.core.rows import SOFT_LIMIT, Array, Rows
from autoens.core.task import Task, some_of
from autoens.dependence.suspect import FOLDS, Suspect, folds_needed, gaps, target_profile
from autoens.plans.splits import Split
from autoens.table.encoding.encoders import Number
from autoens.table.encoding.schema import Schema

POPULATION, USUAL = "unlike any training row", "rows with near twins in training"
REMEDY = "give --group, or groups= in Python, a column that says which rows belong together"
MOST_ROWS, MOST_COLUMNS, FEWEST_ROWS, FEWEST_COLUMNS = 100_000, 100, 40, 3
GLANCED_ROWS, FEWEST_VALUES, COMMONEST_SHARE = 500, 12, 0.3  # of a fine column; coarse ones repeat by nature
SEARCHED_CELLS, FEWEST_QUERIES, MOST_QUERIES = 2_000_000, 50, 400
FAR, NEARER = 64, 4  # the dimension is measured from the neighbour of rank FAR / NEARER to that of rank FAR
BY_CHANCE = 0.01  # the chance that an independent row has a neighbour as close as a twin
LEAST_SHARE, FEWEST_TWINS = 0.1, 8  # of the rows
LEAST_SHARED = 0.1  # of the target's variance, between twins
COVERED_CELLS, FEWEST_CENTRES, MOST_CENTRES = 2e8, 200, 3000


def near_twins(task: Task, schema: Schema) -> list[Suspect]:
    """Suspect twins if many rows have one, and share their target with it."""
    rows, points = fine_points(task, schema)
    distinct = np.unique(task.units[rows], return_index=True)[1]
    if len(distinct) < FEWEST_ROWS or points.shape[1] < FEWEST_COLUMNS:
        return []
    points = points.clip(-SOFT_LIMIT, SOFT_LIMIT)
    radius = _twin_radius(points[distinct], target_profile(task.without_columns().take(rows[distinct])))
    if radius is None:
        return []
    balls, parts = _cover(points, radius), []
    for fold in range(folds_needed(len(balls))):
        near = np.concatenate([*balls.values()][fold::FOLDS])
        train = rows[~np.isin(task.units[rows], task.units[rows[near]])]
        parts.append(Split(train, np.sort(rows[[*balls][fold::FOLDS]])))
    groups = np.full(len(task), len(balls))
    for number, ball in reversed(list(enumerate(balls.values()))):
        groups[rows[ball]] = number
    return [Suspect(POPULATION, USUAL, REMEDY, parts, groups)]


def fine_points(task: Task, schema: Schema) -> tuple[Array, Array]:
    """Choose some rows, and give them as points in the scaled columns that have many values."""
    rows, columns, layout = some_of(len(task), MOST_ROWS), _fine_columns(task.rows, schema), task.rows.layout
    return rows, np.nan_to_num(
        (task.rows.values[np.ix_(rows, columns)] - layout.center[columns]) / layout.spread[columns]
    )


def _fine_columns(rows: Rows, schema: Schema) -> Array:
    columns = np.arange(len(schema.of(Number)))
    ordered = np.sort(rows.values[np.ix_(some_of(len(rows), GLANCED_ROWS), columns)], axis=0)
    run = max(int(COMMONEST_SHARE * len(ordered)), 1)
    has_common_value = ~(ordered[run:] > ordered[:-run]).all(axis=0)
    return columns[~has_common_value & ((np.diff(ordered, axis=0) > 0).sum(axis=0) >= FEWEST_VALUES)][:MOST_COLUMNS]


def _twin_radius(points: Array, profile: Array) -> float | None:
    """How far an independent row would be from its nearest neighbour; None if too few rows have twins that matter."""
    queries = some_of(len(points), int(np.clip(SEARCHED_CELLS // len(points), FEWEST_QUERIES, MOST_QUERIES)))
    norms = np.square(points).sum(axis=1)
    squares = norms - 2 * points[queries] @ points.T + norms[queries, None]
    squares[np.arange(len(queries)), queries] = np.inf
    far = min(FAR, len(points) // 2)
    closest = np.sqrt(np.maximum(np.sort(np.partition(squares, far, axis=1)[:, :far], axis=1), 1e-12))
    dimension = math.log(NEARER) / max(np.median(np.log(closest[:, -1] / closest[:, far // NEARER - 1])), 1e-3)
    dimension = min(dimension, points.shape[1])
    has_twin = far * (closest[:, 0] / closest[:, -1]) ** dimension < BY_CHANCE
    if has_twin.sum() < max(LEAST_SHARE * len(queries), FEWEST_TWINS):
        return None
    apart = gaps(profile, queries[has_twin], squares[has_twin].argmin(axis=1))
    if apart.mean() > (1 - LEAST_SHARED) * 2 * profile.var(axis=0).sum():
        return None
    return float(np.median(closest[:, -1]) / far ** (1 / dimension))


def _cover(points: Array, radius: float) -> dict[int, Array]:
    """Random centres that are no twins of each other, each with all the rows within the radius."""
    norms, covered, balls = np.square(points).sum(axis=1), np.zeros(len(points), bool), dict[int, Array]()
    most = np.clip(COVERED_CELLS / points.size, FEWEST_CENTRES, MOST_CENTRES)
    for centre in np.random.default_rng(0).permutation(len(points)).tolist():
        if len(balls) >= most:
            break
        if not covered[centre]:
            near = np.flatnonzero(norms - 2 * (points @ points[centre]) + norms[centre] < radius**2)
            balls[centre] = np.union1d(near, centre)
            covered[near] = True
    return balls
