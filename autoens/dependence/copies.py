"""Exact copies of rows, told apart from the natural repeats of a few coarse columns."""

import numpy as np
import pandas as pd

from autoens.core.rows import Array
from autoens.core.task import Task, some_of

CHUNK_CELLS = 250_000
SHUFFLED_CELLS, FEWEST_SHUFFLED = 2_000_000, 2000
BY_CHANCE = 0.5  # repeats are natural if shuffled columns give this share of them
FEWEST_GROUPS = 4  # to make folds of
LOOKED_AT, LARGEST_LOOKED_AT, COMPARED_CELLS = 40, 10, 600_000  # repeated rows whose neighbours are sought, and where
MOST_DIFFERENCES = 2  # between neighbours; one other level of a one-hot code changes two columns
COMMON_SHARE, FEWEST_COMMON = 0.01, 3  # of the distinct rows, that have a common value
AGREEMENT, FEWEST_TO_AGREE = 0.8, 20  # how far beyond chance the targets of repeats must agree; in distinct rows


def copies(task: Task) -> Array | None:
    """Make groups that keep each row with its exact copies, and with its own group; None if no rows are copies.

    Repeats are copies unless chance explains them. It does if shuffled columns repeat nearly as often, or if the
    repeated rows have neighbours that differ only in a coarse column or two and their targets disagree.
    """
    values, words = task.rows.values, task.rows.words
    if not values.shape[1]:
        return None
    hashes = _hashes(values)
    if words is not None:
        hashes += (words @ np.random.default_rng(0).random(words.shape[1])).view(np.uint64)
    if not count_repeats(hashes) or (words is None and _repeat_by_chance(values)):
        return None
    labels = pd.factorize(hashes)[0]
    sizes, first = np.bincount(labels), np.unique(labels, return_index=True)[1]
    repeated = sizes > 1
    if words is None:
        largest = np.argsort(-sizes)[: min(LARGEST_LOOKED_AT, repeated.sum())]
        usual = np.flatnonzero(repeated)[some_of(int(repeated.sum()), LOOKED_AT)]
        others = values[first[some_of(len(first), COMPARED_CELLS // values.shape[1] + 1)]]
        is_natural = np.mean([_has_neighbour(values[first[label]], others) for label in usual]) > 0.5
        if is_natural and not _agree_beyond_chance(task.y, labels, first, repeated):
            return None
        for label in largest:  # a common case, such as a row of zeros, will come again
            is_common = sizes[label] > max(FEWEST_TO_AGREE, len(task) // FEWEST_TO_AGREE)
            repeated[label] = not (is_common and _has_neighbour(values[first[label]], others))
    labels = pd.factorize(np.where(repeated[labels], labels, -1 - np.arange(len(task))))[0]
    if not repeated.any() or labels.max() + 1 < FEWEST_GROUPS:
        return None
    return labels if task.groups is None else joined(labels, task.groups)


def _hashes(values: Array) -> Array:
    multipliers = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    hashes, step = np.empty(len(values), np.uint64), max(1, CHUNK_CELLS // values.shape[1])
    for at in range(0, len(values), step):
        bits = (values[at : at + step] + np.float32(0)).view(np.uint32)  # adding zero makes -0.0 equal 0.0
        hashes[at : at + step] = (bits ^ (bits >> 16)).astype(np.uint64) @ multipliers
    return hashes


def count_repeats(hashes: Array) -> int:
    """Count the values that equal an earlier one."""
    ordered = np.sort(hashes)
    return int((ordered[1:] == ordered[:-1]).sum())


def _repeat_by_chance(values: Array) -> bool:
    random = np.random.default_rng(0)
    values = values[random.permutation(len(values))[: max(FEWEST_SHUFFLED, SHUFFLED_CELLS // values.shape[1])]]
    return count_repeats(_hashes(random.permuted(values, axis=0))) > BY_CHANCE * count_repeats(_hashes(values))


def _has_neighbour(row: Array, others: Array) -> bool:
    """Whether another row differs from this one only in a column or two, in which this one's value is common."""
    differs = (others != row) & ~(np.isnan(others) & np.isnan(row))
    is_rare = (~differs).sum(axis=0) < max(FEWEST_COMMON, COMMON_SHARE * len(others))
    counts = differs.sum(axis=1)
    return bool(((counts > 0) & (counts <= MOST_DIFFERENCES) & ~differs[:, is_rare].any(axis=1)).any())


def _agree_beyond_chance(y: Array, labels: Array, first: Array, repeated: Array) -> bool:
    unanimous = np.bincount(labels, y != y[first][labels])[repeated] == 0
    chance = np.square(np.unique(y, return_counts=True)[1] / len(y)).sum()
    return unanimous.sum() >= FEWEST_TO_AGREE and unanimous.mean() >= chance + AGREEMENT * (1 - chance)


def joined(first: Array, second: Array) -> Array:
    """Make the finest grouping that splits no group of either."""
    from scipy.sparse import coo_matrix, csgraph

    start = first.max() + 1
    size = start + second.max() + 1
    links = coo_matrix((np.ones(len(first), bool), (first, start + second)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1][first].astype(np.int64)
