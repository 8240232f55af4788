"""Two ways in which a score flatters: a column that holds the answer, and rows that are copies of each other."""

import math

import numpy as np
import pandas as pd

from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.core.wording import quoted
from autoens.scoring.giveaways import GiveawayTest, bins_of
from autoens.table.encoding.encoders import Ignored
from autoens.table.encoding.schema import ROW_ID
from autoens.table.prepare import Prepared

SCREENED_CELLS = 600_000
LEAST_ROWS = 30
SUSPECTS = 12
LEAST_SHARE_OF_COPIES = 0.001
CHUNK_CELLS = 250_000
SHUFFLED_CELLS = 2_000_000


def giveaways(prepared: Prepared) -> list[str]:
    """A note for each column that alone predicts held-out rows almost perfectly."""
    task, names = prepared.task, prepared.schema.names
    if (test := task.objective.giveaway_test) is None:
        return []
    rows, y = test.sample(task)
    if len(rows) < LEAST_ROWS or y.min() == y.max():
        return []
    scores: dict[int, float] = {}
    for column in _suspects(task, rows, y, test):
        is_category = column >= len(task.rows.layout.center)
        score = test.score(bins_of(task.rows.values[rows, column], is_category), y)
        origin = int(task.rows.layout.origins[column])
        scores[origin] = max(score, scores.get(origin, 0))
    for ignored in prepared.schema.of(Ignored) if hasattr(task.rows.source, "iloc") else ():
        if ignored.reason == ROW_ID:  # the caller's own estimators get it, and the table may be sorted by the target
            order = task.rows.source.iloc[rows, ignored.position].rank().to_numpy(float)
            scores[ignored.position] = test.score(bins_of(order, False), y)
    return [
        f"Column {quoted(names[origin])} alone gives the target away (held-out {test.measure} {score:.3f}). "
        "Drop it unless it is known before the target is."
        for origin, score in sorted(scores.items(), key=lambda item: -item[1])
        if score >= test.alarm
    ]


def _suspects(task: Task, rows: Array, y: Array, test: GiveawayTest) -> Array:
    """The columns along which neighbouring rows have the most similar targets."""
    width = task.rows.values.shape[1]
    if width <= SUSPECTS:
        return np.arange(width)
    size = max(2 * LEAST_ROWS, SCREENED_CELLS // width)
    in_order = y[:size].astype(np.float32)[np.argsort(np.ascontiguousarray(task.rows.values[rows[:size]].T))]
    return np.argsort(test.distance(np.diff(in_order)).sum(axis=1), kind="stable")[:SUSPECTS]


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
