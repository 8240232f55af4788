"""Tests of whether one column alone predicts the target almost perfectly."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task

SAMPLE_ROWS = 2000
LEAST_ROWS_PER_CLASS = 6
ROWS_PER_BIN = 8
MOST_BINS = 100


class GiveawayTest(NamedTuple):
    """Each row is predicted from the other rows in its bin of the column."""

    measure: str
    alarm: float  # the score from which a column is reported
    sample: Callable[[Task], tuple[Array, Array]]  # the rows to use, in random order, and their outcomes
    distance: Callable[[Array], Array]  # between two outcomes, from their difference
    score: Callable[[Array, Array], float]  # from each row's bin and outcome


def ranks(numbers: Array) -> Array:
    """From 1, with ties averaged; NaN stays NaN."""
    found, inverse, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    return np.where(found == found, np.cumsum(counts) - (counts - 1) / 2, np.nan)[inverse]


def bins_of(column: Array, is_category: bool) -> Array:
    """Each row's level, or its band of a number that has many values."""
    found, bins = np.unique(column, return_inverse=True)
    if is_category or len(found) <= len(column) / ROWS_PER_BIN:
        return bins
    by_rank = np.nan_to_num(1 + ranks(column) // max(ROWS_PER_BIN, len(column) // MOST_BINS))
    return np.unique(by_rank, return_inverse=True)[1]


def _ranked_sample(task: Task) -> tuple[Array, Array]:
    rows = np.random.default_rng(0).choice(len(task), min(len(task), SAMPLE_ROWS), replace=False)
    return rows, ranks(task.y[rows]) / len(rows)


def _balanced_sample(task: Task) -> tuple[Array, Array]:
    random, counts = np.random.default_rng(0), np.bincount(task.y)
    share = max(SAMPLE_ROWS // task.width, 2 * LEAST_ROWS_PER_CLASS)
    chance = np.where(counts >= LEAST_ROWS_PER_CLASS, share / np.maximum(counts, 1), 0)
    rows = random.permutation(np.flatnonzero(random.random(len(task), np.float32) < chance[task.y]))
    return rows, task.y[rows]


def _mean_of_others(bins: Array, y: Array) -> Array:
    others = np.bincount(bins)[bins] - 1
    return np.where(others > 0, (np.bincount(bins, y)[bins] - y) / np.maximum(others, 1), y.mean())


def _r2(bins: Array, y: Array) -> float:
    return float(1 - np.mean((_mean_of_others(bins, y) - y) ** 2) / y.var())


def _auc(bins: Array, y: Array) -> float:
    # Rounded, because leaving a row out nudges its own prediction the wrong way, which would break every tie.
    order, positives = ranks(_mean_of_others(bins, y).round(1)), y.sum()
    return float((order[y == 1].mean() - (positives + 1) / 2) / (len(y) - positives))


def _balanced_accuracy(bins: Array, y: Array) -> float:
    counts = np.bincount(y)
    votes = np.bincount(bins * len(counts) + y, minlength=(bins.max() + 1) * len(counts)).reshape(-1, len(counts))
    own, rivals = votes[bins, y] - 1, np.sort(votes, axis=1)[:, -2:][bins]
    right = own > np.where(rivals[:, 1] == own + 1, rivals[:, 0], rivals[:, 1])
    return float(np.mean(np.bincount(y, right)[counts > 0] / counts[counts > 0]))


def _differs(steps: Array) -> Array:
    return steps != 0


BY_RANK_R2 = GiveawayTest("rank R2", 0.95, _ranked_sample, np.abs, _r2)
BY_AUC = GiveawayTest("AUC", 0.97, _balanced_sample, _differs, _auc)
BY_BALANCED_ACCURACY = GiveawayTest("balanced accuracy", 0.95, _balanced_sample, _differs, _balanced_accuracy)
