"""Two ways in which a score flatters: a column that holds the answer, and rows that are copies of each other."""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.core.wording import quoted
from autoens.table.encoding.encoders import Ignored
from autoens.table.encoding.schema import ROW_ID
from autoens.table.prepare import Prepared

SAMPLE_ROWS = 2000
SCREENED_CELLS = 600_000
LEAST_ROWS = 30
LEAST_ROWS_PER_CLASS = 6
SUSPECTS = 12
ROWS_PER_BIN = 8
ALARMS = {"binary": ("AUC", 0.97), "multiclass": ("balanced accuracy", 0.95), "regression": ("rank R2", 0.95)}

LEAST_SHARE_OF_COPIES = 0.001
CHUNK_CELLS = 250_000
SHUFFLED_CELLS = 2_000_000


def giveaways(prepared: Prepared) -> list[str]:
    """A note for each column that alone predicts held-out rows almost perfectly."""
    task, names = prepared.task, prepared.schema.names
    rows = _sample(task)
    if len(rows) < LEAST_ROWS:
        return []
    y = task.y[rows] if task.n_classes else _ranks(task.y[rows]) / len(rows)
    if y.min() == y.max():
        return []
    measure, alarm = ALARMS[task.kind]
    scores: dict[int, float] = {}
    for column in _suspects(task, rows, y):
        is_category = column >= len(task.rows.layout.center)
        score = _held_out_score(task.rows.values[rows, column], is_category, y, task.n_classes)
        origin = int(task.rows.layout.origins[column])
        scores[origin] = max(score, scores.get(origin, 0))
    for ignored in prepared.schema.of(Ignored) if hasattr(task.rows.source, "iloc") else ():
        if ignored.reason == ROW_ID:  # the caller's own estimators get it, and the table may be sorted by the target
            ranks = _ranks(task.rows.source.iloc[rows, ignored.position].to_numpy())
            scores[ignored.position] = _held_out_score(ranks, False, y, task.n_classes)
    return [
        f"Column {quoted(names[origin])} alone gives the target away (held-out {measure} {score:.3f}). "
        "Drop it unless it is known before the target is."
        for origin, score in sorted(scores.items(), key=lambda item: -item[1])
        if score >= alarm
    ]


def _sample(task: Task) -> Array:
    """Rows in random order, with rare classes as well represented as they can be."""
    random = np.random.default_rng(0)
    if not task.n_classes:
        return random.choice(len(task), min(len(task), SAMPLE_ROWS), replace=False)
    counts, share = np.bincount(task.y), max(SAMPLE_ROWS // task.n_classes, 2 * LEAST_ROWS_PER_CLASS)
    chance = np.where(counts >= LEAST_ROWS_PER_CLASS, share / np.maximum(counts, 1), 0)
    return random.permutation(np.flatnonzero(random.random(len(task), np.float32) < chance[task.y]))


def _ranks(numbers: Array) -> Array:
    return pd.Series(numbers).rank().to_numpy()


def _suspects(task: Task, rows: Array, y: Array) -> Array:
    """The columns along which neighbouring rows have the most similar targets."""
    width = task.rows.values.shape[1]
    if width <= SUSPECTS:
        return np.arange(width)
    size = max(2 * LEAST_ROWS, SCREENED_CELLS // width)
    in_order = y[:size].astype(np.float32)[np.argsort(np.ascontiguousarray(task.rows.values[rows[:size]].T))]
    steps = np.abs(np.diff(in_order))
    return np.argsort((steps > 0 if task.n_classes else steps).sum(axis=1), kind="stable")[:SUSPECTS]


def _held_out_score(column: Array, is_category: bool, y: Array, n_classes: int) -> float:
    """Bin the column, and predict each row from the other rows of its bin."""
    found, bins = np.unique(column, return_inverse=True)
    if not is_category and len(found) > len(y) / ROWS_PER_BIN:
        by_rank = np.nan_to_num(1 + _ranks(column) // max(ROWS_PER_BIN, len(y) // 100))
        bins = np.unique(by_rank, return_inverse=True)[1]
    others = np.bincount(bins)[bins] - 1
    if n_classes > 2:
        votes = np.bincount(bins * n_classes + y, minlength=(bins.max() + 1) * n_classes).reshape(-1, n_classes)
        own = votes[bins, y] - 1
        rivals = np.sort(votes, axis=1)[:, -2:][bins]
        right = own > np.where(rivals[:, 1] == own + 1, rivals[:, 0], rivals[:, 1])
        counts = np.bincount(y)
        return float(np.mean(np.bincount(y, right)[counts > 0] / counts[counts > 0]))
    predicted = np.where(others > 0, (np.bincount(bins, y)[bins] - y) / np.maximum(others, 1), y.mean())
    if not n_classes:
        return float(1 - np.mean((predicted - y) ** 2) / y.var())
    positives = y.sum()
    # Rounded, because leaving a row out nudges its own prediction the wrong way, which would break every tie.
    ranks = _ranks(predicted.round(1))
    return float((ranks[y == 1].mean() - (positives + 1) / 2) / (len(y) - positives))


def copies(task: Task) -> Array | None:
    """Groups that keep each row with its exact copies, and with its own group; None if no rows are copies."""
    if not task.rows.values.shape[1]:
        return None
    hashes = _hashes(task.rows.values)
    if (words := task.rows.words) is not None:
        hashes += (words @ np.random.default_rng(0).random(words.shape[1])).view(np.uint64)
    if not _repeats(hashes):
        return None
    labels = pd.factorize(hashes)[0]
    sizes = np.bincount(labels)
    # A row that makes up much of the table, such as all zeros, is a common case and will come again.
    repeated = (sizes > 1) & (sizes <= max(20, len(task) // 20))
    if (sizes[repeated] - 1).sum() <= LEAST_SHARE_OF_COPIES * len(task):
        return None
    if not _agree_beyond_chance(task.y, labels, repeated) or _repeat_by_chance(task):
        return None
    labels = pd.factorize(np.where(repeated[labels], labels, -1 - np.arange(len(task))))[0]
    return labels if task.groups is None else _joined(labels, task.groups)


def _hashes(values: Array) -> Array:
    multipliers = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    hashes, step = np.empty(len(values), np.uint64), max(1, CHUNK_CELLS // values.shape[1])
    for at in range(0, len(values), step):
        bits = (values[at : at + step] + np.float32(0)).view(np.uint32)  # adding zero makes -0.0 equal 0.0
        hashes[at : at + step] = (bits ^ (bits >> 16)).astype(np.uint64) @ multipliers
    return hashes


def _repeats(hashes: Array) -> int:
    ordered = np.sort(hashes)
    return int((ordered[1:] == ordered[:-1]).sum())


def _agree_beyond_chance(y: Array, labels: Array, repeated: Array) -> bool:
    one_of_each = np.empty(len(repeated), y.dtype)
    one_of_each[labels] = y
    unanimous = np.bincount(labels, y != one_of_each[labels])[repeated] == 0
    chance = np.square(np.unique(y, return_counts=True)[1] / len(y)).sum()
    return unanimous.mean() >= chance + 0.8 * (1 - chance) and unanimous.sum() * math.log(chance) < math.log(0.01)


def _repeat_by_chance(task: Task) -> bool:
    """Whether the columns have so few values that rows repeat nearly as often when each column is shuffled."""
    if task.rows.words is not None:
        return False
    random = np.random.default_rng(0)
    values = task.rows.values
    values = values[random.permutation(len(values))[: max(2000, SHUFFLED_CELLS // values.shape[1])]]
    return _repeats(_hashes(random.permuted(values, axis=0))) > 0.5 * _repeats(_hashes(values))


def _joined(first: Array, second: Array) -> Array:
    """The finest grouping that splits no group of either."""
    from scipy.sparse import coo_matrix, csgraph

    start = first.max() + 1
    size = start + second.max() + 1
    links = coo_matrix((np.ones(len(first), bool), (first, start + second)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1][first].astype(np.int64)
