"""Exact copies of rows, told apart from the natural repeats of a few coarse columns."""

import numpy as np
import pandas as pd

from autoens.core.rows import Array
from autoens.core.task import Task, some_of
from autoens.dependence.suspect import gaps, target_profile

CHUNK_CELLS = 250_000
SHUFFLED_CELLS, FEWEST_SHUFFLED = 2_000_000, 2000
BY_CHANCE = 0.7  # repeats are natural if shuffled columns give this share of their pairs
FEWEST_GROUPS = 4  # to make folds of
LOOKED_AT, LARGEST_LOOKED_AT, COMPARED_CELLS = 100, 10, 300_000  # repeated rows whose neighbours are sought, and where
MOST_DIFFERENCES = 2  # between neighbours; one other level of a one-hot code changes two columns
COMMON_SHARE, FEWEST_COMMON = 0.01, 3  # of the distinct rows, that have a common value
COMMON_CASE = 20  # a row may be a common case if it comes this many times, and is one in this many rows
FEWEST_TO_JUDGE, AGREEMENT = 50, 0.5  # distinct rows; and the ratio by which one gap in the target is clearly smaller


def copies(task: Task) -> Array | None:
    """Make groups that keep each row with its exact copies, and with its own group; None if no rows are copies.

    Repeats are copies unless chance explains them. It does if shuffled columns repeat nearly as often. It also does if
    the repeated rows have neighbours that differ only in a coarse column or two, unless only repeats share a target.
    """
    values, words = task.rows.values, task.rows.words
    if not values.shape[1]:
        return None
    hashes = _hashes(values)
    if words is not None:
        hashes += (words @ np.random.default_rng(0).random(words.shape[1])).view(np.uint64)
    if not _equal_pairs(hashes) or (words is None and _repeat_by_chance(values)):
        return None
    labels = pd.factorize(hashes)[0]
    sizes = np.bincount(labels)
    repeated = sizes > 1 if words is not None else _copied(task, labels, sizes)
    labels = pd.factorize(np.where(repeated[labels], labels, -1 - np.arange(len(task))))[0]
    if not repeated.any() or labels.max() + 1 < FEWEST_GROUPS:
        return None
    return labels if task.groups is None else joined(labels, task.groups)


def _copied(task: Task, labels: Array, sizes: Array) -> Array:
    """For each distinct row, whether its repeats are copies."""
    values, random = task.rows.values, np.random.default_rng(0)
    order = np.lexsort((random.random(len(task)), labels))
    starts = np.cumsum(sizes) - sizes
    distinct = order[starts][some_of(len(sizes), COMPARED_CELLS // values.shape[1] + 1)]
    others, repeated = values[distinct], sizes > 1
    for label in np.argsort(-sizes)[:LARGEST_LOOKED_AT]:  # a common case, such as a row of zeros, will come again
        if sizes[label] > max(COMMON_CASE, len(task) // COMMON_CASE):
            repeated[label] = not len(_neighbours(values[order[starts[label]]], others))
    pairs = np.flatnonzero((labels[order[1:]] == labels[order[:-1]]) & repeated[labels[order[1:]]])
    pairs = pairs[some_of(len(pairs), LOOKED_AT)]
    near = {pair: found for pair in pairs if len(found := _neighbours(values[order[pair]], others))}
    if len(near) <= len(pairs) / 2:
        return repeated
    profile, own = target_profile(task), np.array([*near])
    within = gaps(profile, order[own], order[own + 1]).mean()
    beside = gaps(profile, order[own], distinct[[random.choice(found) for found in near.values()]]).mean()
    anywhere = gaps(profile, order[own], random.integers(len(task), size=len(own))).mean()
    only_repeats_agree = within < AGREEMENT * beside and beside > AGREEMENT * anywhere
    return repeated & (only_repeats_agree and min(len(sizes), 2 * len(near)) >= FEWEST_TO_JUDGE)


def _hashes(values: Array) -> Array:
    multipliers = np.random.default_rng(0).integers(2**63, size=values.shape[1], dtype=np.uint64) * 2 + 1
    hashes, step = np.empty(len(values), np.uint64), max(1, CHUNK_CELLS // values.shape[1])
    for at in range(0, len(values), step):
        bits = (values[at : at + step] + np.float32(0)).view(np.uint32)  # adding zero makes -0.0 equal 0.0
        hashes[at : at + step] = (bits ^ (bits >> 16)).astype(np.uint64) @ multipliers
    return hashes


def _equal_pairs(hashes: Array) -> float:
    sizes = np.unique(hashes, return_counts=True)[1].astype(np.float64)
    return float(sizes @ (sizes - 1) / 2)


def _repeat_by_chance(values: Array) -> bool:
    random = np.random.default_rng(0)
    values = values[random.permutation(len(values))[: max(FEWEST_SHUFFLED, SHUFFLED_CELLS // values.shape[1])]]
    return _equal_pairs(_hashes(random.permuted(values, axis=0))) > BY_CHANCE * _equal_pairs(_hashes(values))


def _neighbours(row: Array, others: Array) -> Array:
    """The rows that differ from this one only in a column or two, in which this one's value is common."""
    differs = (others != row) & ~(np.isnan(others) & np.isnan(row))
    is_rare = (~differs).sum(axis=0) < max(FEWEST_COMMON, COMMON_SHARE * len(others))
    counts = differs.sum(axis=1)
    return np.flatnonzero((counts > 0) & (counts <= MOST_DIFFERENCES) & ~differs[:, is_rare].any(axis=1))


def joined(first: Array, second: Array) -> Array:
    """Make the finest grouping that splits no group of either."""
    from scipy.sparse import coo_matrix, csgraph

    start = first.max() + 1
    size = start + second.max() + 1
    links = coo_matrix((np.ones(len(first), bool), (first, start + second)), shape=(size, size))
    return csgraph.connected_components(links, directed=False)[1][first].astype(np.int64)
