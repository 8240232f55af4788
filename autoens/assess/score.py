"""The honest score: that of predictions whose weights and threshold never saw the rows that they predict."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from autoens.core.blend import Combiner, LevelOne
from autoens.core.rows import Array
from autoens.core.task import Task, some_of
from autoens.metrics import Metric
from autoens.plans import splits

FOLDS = 5
JACKKNIFE_BLOCKS = 20
SMALL_SAMPLE_WIDENING = 0.4
THRESHOLD_ROWS = 20_000


def learn_threshold(task: Task, probabilities: Array, metric: Metric) -> Array | None:
    """A factor for each class's probability, such that the largest product is the best answer for the metric."""
    if not (metric.wants_threshold and len(task)):
        return None
    chosen = some_of(len(task), max(THRESHOLD_ROWS // task.n_classes, 2000))
    task, probabilities = task.take(chosen), probabilities[chosen]
    # For many classes one power of the base rates is steadier than a free factor each.
    direction = np.eye(2)[task.positive] if task.n_classes == 2 else -np.log(task.base_rate) / 3
    steps = np.linspace(-5, 7, 49) if task.n_classes == 2 else np.linspace(-1.5, 4.5, 25)
    risks = np.array([metric.risk(task, decided(probabilities, np.exp(step * direction))) for step in steps])
    smooth = np.convolve(np.pad(risks, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    return np.exp(steps[np.lexsort((np.abs(steps), smooth))[0]] * direction)


def decided(probabilities: Array, factors: Array | None) -> Array:
    if factors is None:
        return probabilities
    tilted = probabilities * factors
    return tilted / tilted.sum(axis=1, keepdims=True)


def at_best_threshold(task: Task, predictions: Array, metric: Metric) -> float:
    return metric(task, decided(predictions, learn_threshold(task, predictions, metric)))


def no_skill(task: Task, metric: Metric) -> float:
    """The score of the best answer that is the same for every row."""
    if not len(task):
        return np.nan
    answers = [task.base_rate]
    if metric.of_labels:
        answers += list(np.eye(task.n_classes)[np.argsort(-task.base_rate)[:3]])
    elif not task.n_classes and (metric.loss == "absolute" or not metric.served_by_loss):
        answers += list(np.quantile(task.y, np.linspace(0.1, 0.9, 9))[:, None])
    constants = (np.broadcast_to(answer, (len(task), task.width)) for answer in answers)
    return metric(task, min(constants, key=lambda constant: metric.risk(task, constant)))


def cross_fit(level: LevelOne, combiner: Combiner) -> tuple[Task, Array, Array]:
    """The rows that could be predicted so, their predictions, and the same after the threshold."""
    task = level.task
    if task.time is not None and len(np.unique(task.time)) < 2:
        task = replace(task, time=None)
    predictions, decisions = np.full((2, len(task), task.width), np.nan)
    for train, valid in splits.folds(task, FOLDS, seed=1):
        seen = level.take(train if len(train) else valid)
        blend = combiner.fit(seen)
        predictions[valid] = level.take(valid).blended(blend)
        factors = (
            learn_threshold(seen.task, seen.blended(blend), level.metric) if level.metric.wants_threshold else None
        )
        decisions[valid] = decided(predictions[valid], factors)
    covered = np.flatnonzero(~np.isnan(predictions[:, 0]))
    return level.task.take(covered), predictions[covered], decisions[covered]


def jackknife(task: Task, metric: Metric, predictions: Array) -> Array:
    """The scores with each block left out in turn. Blocks are whole groups, or else periods, or else random."""
    if task.groups is None and task.time is not None:
        block = np.argsort(np.argsort(task.time, kind="stable")) * JACKKNIFE_BLOCKS // len(task)
    else:
        units = np.unique(task.units, return_inverse=True)[1]
        block = np.random.default_rng(0).permutation(units.max() + 1)[units] % JACKKNIFE_BLOCKS
    bare = task.without_columns()
    return np.array([metric(bare.take(block != left), predictions[block != left]) for left in np.unique(block)])


def margin(left_out: Array) -> float:
    """Half the width of a 95% interval, from jackknife scores."""
    left_out = left_out[np.isfinite(left_out)]
    if len(left_out) < 2:
        return np.nan
    return float(stdtrit(len(left_out) - 1, 0.975) * np.sqrt((len(left_out) - 1) * left_out.var()))


def score_with_interval(task: Task, metric: Metric, predictions: Array) -> tuple[float, tuple[float, float]]:
    score, reach = metric(task, predictions), margin(jackknife(task, metric, predictions))
    # Held-out errors share their training rows, which the jackknife cannot see (Bates, Hastie and Tibshirani 2023).
    reach *= 1 + SMALL_SAMPLE_WIDENING / (1 + len(np.unique(task.units)) / 1000)
    low, high = np.clip([score - reach, score + reach], *metric.bounds)
    return score, (float(low), float(high))
