"""The default Super Learner: non-negative weights, shrunk by the amount of data, for members that pay their way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from autoens.combine.likelihood import RIDGE, WEIGHTS, bounded_minimum, problem_of
from autoens.combine.weighted import Weighted
from autoens.core.blend import LevelOne
from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array

MOST_CELLS = 150_000  # rows x classes; more would not move the weights
WORTH = 7e-5  # the share of the loss that a microsecond of prediction per row must save
FREE_MEGABYTES = 40  # of a member; each one more has the price of a microsecond
LEAST_GAIN = 0.02  # in log likelihood, of any member
BY_CHANCE = 0.5  # what a term of either sign gains on noise


def _gains(found: Array, curvature: Array, used: Array) -> Array:
    """How much the loss would rise without each of these members."""
    active, spread = np.flatnonzero(found), np.eye(found.size)
    spread[np.ix_(active, active)] = np.linalg.inv(curvature[np.ix_(active, active)])
    places, own = np.arange(found.size).reshape(found.shape).T[used], found.T[used, :, None]
    return (own * np.linalg.solve(spread[places[:, :, None], places[:, None]], own)).sum(axis=(1, 2)) / 2


def _trim(found: Array, curvature: Array, price: Array, costs: Array, cap: float) -> Array:
    """Drop, one at a time, the member that gains least for its cost, while that is under its price or over the cap."""
    pull = curvature @ found.ravel()
    while len(used := np.flatnonzero(found.any(axis=0))) > 1:
        gains = _gains(found, curvature, used)
        worst = np.argmin(np.where(costs[used] > cap, -1, gains / price[used]))
        if gains[worst] > price[used[worst]] and costs[used].sum() <= cap:
            break
        kept = np.arange(found.size).reshape(found.shape)[:, np.delete(used, worst)].ravel()
        found = np.zeros_like(found)
        found.flat[kept] = bounded_minimum(curvature[np.ix_(kept, kept)], pull[kept], len(used) - 1)
    return found


def _settle(found: Array, level: LevelOne) -> Array:
    """Solve again among the members alone, so that retraining just those gives the same coefficients.

    For classes the ridge follows the noise: where they are nearly separable, large weights are right.
    """
    found, task = found.copy(), level.task
    while (used := np.flatnonzero(found.any(axis=0))).size:
        problem = problem_of(level.of(used))
        own, loss, _ = problem.solve()
        if task.n_classes:
            unexplained = (loss - problem.penalties @ np.square(own.ravel())) / len(task)
            noise = unexplained / -(task.base_rate @ np.log(task.base_rate))
            own = replace(problem, ridge=RIDGE * max(2.5 * noise, 0.1)).solve(own)[0]
        found[:, used] = own
        if own.any(axis=0).all():
            break
    return found


def _polish(blend: Weighted, level: LevelOne, scale: float) -> Weighted:
    """Coordinate search on a metric that no loss stands in for. For numbers it also moves the intercept."""

    def risk(trial: Weighted) -> float:
        return level.metric.risk(level.task, level.blended(trial))

    def neighbours(change: float) -> Iterator[Weighted]:
        for signed in (change, -change):
            for candidate in np.argsort(-blend.weights)[: min(np.count_nonzero(blend.weights), 8)]:
                weights = blend.weights.copy()
                weights[candidate] = max(weights[candidate] + signed * weights.sum(), 0)
                if weights.any():
                    yield replace(blend, weights=weights * blend.weights.sum() / weights.sum())
            if not level.task.n_classes and blend.intercept is not None:
                yield replace(blend, intercept=blend.intercept + 3 * signed * scale)

    if not level.task.n_classes and np.isinf(level.metric.risk(level.task, np.zeros((len(level.task), 1)))):
        blend = Weighted(blend.weights / blend.weights.sum())  # the metric needs positive numbers, and a mean stays so
    best = risk(blend)
    for change in (0.3, 0.3, 0.1, 0.1, 0.03):
        for trial in neighbours(change):
            if (found := risk(trial)) < best - 1e-3 * abs(best):
                best, blend = found, trial
    return blend


def pool(level: LevelOne) -> Weighted:
    """Options: `trim` (true) drops members that do not pay their way; `max_predict_ms` caps 1,000 rows on a core."""
    count, rows, width = level.predictions.shape
    if not rows:
        raise AutoEnsError("the pool combiner learns from folds or a hold-out, and the plan has neither")
    level = level.sample(max(MOST_CELLS // width, 750))
    cap, trim = 1000.0 * level.options.get("max_predict_ms", np.inf), level.options.get("trim", True)
    allowed = np.arange(count)
    if level.costs is not None and cap < np.inf:
        allowed = np.flatnonzero(level.costs <= max(cap, level.costs.min()))
    problem = problem_of(level if len(allowed) == count else level.of(allowed))
    found, loss, curvature = problem.solve()
    if (costs := problem.level.costs) is not None and (trim or cap < np.inf):
        excess = 0 if (sizes := problem.level.sizes) is None else np.maximum(sizes / 1e6 - FREE_MEGABYTES, 0)
        price = LEAST_GAIN + BY_CHANCE * (len(found) - 1) + WORTH * loss * (costs / 1000 + excess)
        found = _trim(found, curvature, price if trim else 1e-9 * price, costs, cap)
    found = _settle(found, problem.level)
    if not found.any():  # nothing beats the base rate: keep a trace of whichever comes nearest
        found[WEIGHTS, np.argmin(problem.expand(found.ravel())[1][-len(allowed) :])] = 1e-3
    coefficients = np.zeros((len(found), count))
    coefficients[:, allowed] = found
    blend = problem.blend(coefficients)
    return blend if level.metric.served_by_loss or level.metric.of_labels else _polish(blend, level, problem.scale)
