"""The honest score: that of predictions whose weights and threshold never saw the rows that they predict."""

import math
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from autoens.combine.weighted import Weighted
from autoens.core.blend import Blend
from autoens.core.combiner import Combiner, LevelOne
from autoens.core.metric import Metric
from autoens.core.rows import Array
from autoens.core.task import Task, some_of
from autoens.plans import splits

FOLDS = 5
JACKKNIFE_BLOCKS = 20
SMALL_SAMPLE_WIDENING = 0.4
# The next period is not the mean of the past ones. The interval reaches this many times their spread towards better
# and towards worse scores, which was tuned on generated tables whose level and slopes wander.
PERIODS, DRIFT_FACTORS = 6, (3.0, 4.5)
THRESHOLD_CELLS, FEWEST_THRESHOLD_ROWS = 20_000, 2000


def learn_threshold(task: Task, probabilities: Array, metric: Metric) -> Array | None:
    """A factor for each class's probability, such that the largest product is the best answer for the metric."""
    if not (metric.wants_threshold and len(task)):
        return None
    chosen = some_of(len(task), max(THRESHOLD_CELLS // task.width, FEWEST_THRESHOLD_ROWS))
    task, probabilities = task.take(chosen), probabilities[chosen]
    direction, steps = task.objective.threshold_path(task)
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
    answers = task.objective.constant_answers(task, metric)
    constants = (np.broadcast_to(answer, (len(task), task.width)) for answer in answers)
    return metric(task, min(constants, key=lambda constant: metric.risk(task, constant)))


def _periods(task: Task, count: int) -> Array:
    """Label the rows with periods of equal size."""
    assert task.time is not None
    return np.argsort(np.argsort(task.time, kind="stable")) * count // len(task)


def _without_intercept(blend: Blend) -> Blend:
    if not isinstance(blend, Weighted) or blend.intercept is None or blend.weights.sum() <= 0:
        return blend
    return Weighted(blend.weights / blend.weights.sum(), in_logs=blend.in_logs, least=blend.least)


def cross_fit(level_one: LevelOne, combiner: Combiner) -> tuple[Task, Array, Array]:
    """Give the rows, their predictions by blends that never saw them, and the same after the threshold."""
    task = level_one.task
    # Every row must be scored, as it is for the members, so these folds do not go forward in time.
    predictions, decisions, averages = np.full((3, len(task), task.width), np.nan)
    for train, valid in splits.folds(replace(task, time=None), FOLDS, seed=1):
        seen = level_one.take(train if len(train) else valid)
        blend = combiner.fit(seen)
        predictions[valid] = level_one.take(valid).blended(blend)
        if task.time is not None:
            averages[valid] = level_one.take(valid).blended(_without_intercept(blend))
        factors = (
            learn_threshold(seen.task, seen.blended(blend), level_one.metric)
            if level_one.metric.wants_threshold
            else None
        )
        decisions[valid] = decided(predictions[valid], factors)
    # An intercept can learn the level of the very periods that are scored, which it will not know of the next.
    if task.time is not None and task.losses(averages).mean() > task.losses(predictions).mean() and factors is None:
        return task, averages, averages
    return task, predictions, decisions


def jackknife(task: Task, metric: Metric, predictions: Array) -> Array:
    """The scores with each block left out in turn. Blocks are whole groups, or else periods, or else random."""
    if task.groups is None and task.time is not None:
        block = _periods(task, JACKKNIFE_BLOCKS)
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


def _drift(task: Task, metric: Metric, predictions: Array) -> float:
    """How much the score varies from one period to another."""
    bare, period = task.without_columns(), _periods(task, PERIODS)
    scores = np.array([metric(bare.take(period == at), predictions[period == at]) for at in range(PERIODS)])
    scores = scores[np.isfinite(scores)]
    return float(scores.std(ddof=1)) if len(scores) > 1 else 0.0


def score_with_interval(task: Task, metric: Metric, predictions: Array) -> tuple[float, tuple[float, float]]:
    score, reach = metric(task, predictions), margin(jackknife(task, metric, predictions))
    # Held-out errors share their training rows, which the jackknife cannot see (Bates, Hastie and Tibshirani 2023).
    reach *= 1 + SMALL_SAMPLE_WIDENING / (1 + len(np.unique(task.units)) / 1000)
    low, high = score - reach, score + reach
    if task.time is not None and task.time.min() < task.time.max():
        better, worse = (math.hypot(reach, factor * _drift(task, metric, predictions)) for factor in DRIFT_FACTORS)
        low, high = (score - worse, score + better) if metric.higher_is_better else (score - better, score + worse)
        if metric.is_error and score > 0:  # an error falls by a factor, and does not reach zero
            low = score**2 / (score + better)
    low, high = np.clip([low, high], *metric.bounds)
    return score, (float(low), float(high))
