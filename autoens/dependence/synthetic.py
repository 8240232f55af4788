"""Rows that were made by interpolating between two rows of their class, as SMOTE does (Chawla et al. 2002).

They lie on the straight line between two of their neighbours, as real rows do not. They tie a whole class together, so
the harder case is made of the real rows, each held out with the lines that lead from it.
"""

from collections.abc import Iterator

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task, some_of
from autoens.dependence.suspect import FOLDS, Suspect
from autoens.dependence.twins import FEWEST_COLUMNS, FEWEST_ROWS, POPULATION, fine_points
from autoens.plans.splits import Split
from autoens.table.encoding.schema import Schema

REMEDY = "fit the table as it was before it was oversampled"
STRAIGHT = 0.9999  # the cosine between two directions that are one line
SCREENED_ROWS, SCREENED_NEIGHBOURS, SCREENED_CLASSES = 30, 24, 10
IN_A_MADE_CLASS, IN_A_REAL_CLASS = 0.25, 0.1  # the least and the greatest share of rows that lie between two others
NEIGHBOURS, SEARCHED_CELLS, FEWEST_SEARCHED, MOST_SEARCHED, CHUNK_ROWS = 192, 1e7, 300, 1500, 32


def interpolated_rows(task: Task, schema: Schema) -> list[Suspect]:
    """Suspect interpolation if some classes show it, and others do not."""
    if task.objective.has_outliers or len(task) < FEWEST_ROWS:
        return []
    rows, points = fine_points(task, schema)
    if points.shape[1] < FEWEST_COLUMNS:
        return []
    y = task.y[rows]
    classes = [np.flatnonzero(y == label) for label in np.argsort(-np.bincount(y))[:SCREENED_CLASSES]]
    classes = [own for own in classes if len(own) > SCREENED_NEIGHBOURS]
    shares = [_share_between(points[own]) for own in classes]
    if not shares or max(shares) < IN_A_MADE_CLASS or min(shares) > IN_A_REAL_CLASS:
        return []
    made = [own for own, share in zip(classes, shares, strict=True) if share >= IN_A_MADE_CLASS]
    count = int(np.clip(SEARCHED_CELLS / sum(map(len, made)), FEWEST_SEARCHED, MOST_SEARCHED))
    tested = some_of(len(rows), count * len(rows) // sum(map(len, made)))
    kin = {row: np.array([row]) for row in np.setdiff1d(tested, np.concatenate(made)).tolist()}
    for own in made:
        for row, is_between, on_lines in _lines(points[own], np.flatnonzero(np.isin(own, tested)), NEIGHBOURS):
            if not is_between:
                kin[own[row]] = own[np.append(on_lines, row)]
    real, parts = np.array(sorted(kin, key=lambda row: y[row])), []
    for held in (real[fold::FOLDS] for fold in range(FOLDS)):
        related = task.units[rows[np.concatenate([kin[row] for row in held])]]
        parts.append(Split(rows[~np.isin(task.units[rows], related)], np.sort(rows[held])))
    return [Suspect(POPULATION, "rows like the interpolated ones in training", REMEDY, parts, task.groups)]


def _share_between(points: Array) -> float:
    found = _lines(points, some_of(len(points), SCREENED_ROWS), SCREENED_NEIGHBOURS)
    return float(np.mean([is_between for _, is_between, _ in found]))


def _lines(points: Array, rows: Array, neighbours: int) -> Iterator[tuple[int, bool, Array]]:
    """Each row, whether it lies between two neighbours, and the neighbours that lie on one ray from it with another."""
    norms, count = np.square(points).sum(axis=1), min(neighbours, len(points) - 1)
    for chunk in np.array_split(rows, len(rows) // CHUNK_ROWS + 1):
        nearest = np.argpartition(norms - 2 * points[chunk] @ points.T, count, axis=1)[:, : count + 1]
        rays = points[nearest] - points[chunk, None]
        rays /= np.linalg.norm(rays, axis=2, keepdims=True) + 1e-30
        cosines = rays @ rays.swapaxes(1, 2)
        for row, near, own in zip(chunk.tolist(), nearest, cosines, strict=True):
            yield row, bool(own.min() < -STRAIGHT), near[(own > STRAIGHT).sum(axis=1) > 1]
