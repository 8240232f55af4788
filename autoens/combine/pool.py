"""The default Super Learner: non-negative weights, shrunk by the amount of data, for members that pay their way.

Each candidate is a departure from the base rate, in log space for classes. So the sum of the weights calibrates the
probabilities, and on pure noise the ensemble falls back to the base rate.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from autoens.combine.weighted import Weighted
from autoens.core.blend import LevelOne
from autoens.core.ensemble import log_of, softmax
from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array

MOST_CELLS = 150_000  # rows x classes; more would not move the weights
RIDGE = 3.0  # in units of one row's log likelihood
WORTH = 1e-4  # the share of the loss that a microsecond of prediction per row must save


@dataclass
class _Problem:
    """The penalised loss of the weights, as a negative log likelihood."""

    departures: Array  # candidates x rows x width
    anchor: Array
    level: LevelOne
    scale: float = 1.0  # of a regression's errors, in which its departures are measured
    ridge: float = RIDGE

    def expand(self, weights: Array) -> tuple[float, Array, Array]:
        """The loss, its gradient and its curvature at these weights."""
        task, terms = self.level.task, self.departures
        flat, weight = terms.reshape(len(terms), -1), task.relative_weight[:, None]
        scores = (self.anchor if task.n_classes else np.zeros(1)) + (weights.astype(np.float32) @ flat).reshape(
            len(task), -1
        )
        if task.n_classes == 2:  # one log-odds stands for both columns
            chance = 1 / (1 + np.exp(-scores))
            errors, spread = chance - task.y[:, None], chance * (1 - chance)
            loss = (weight * (np.logaddexp(0, scores) - task.y[:, None] * scores)).sum()
        elif task.n_classes:
            spread = softmax(scores)
            errors, loss = spread - task.targets, -(weight * task.targets * np.log(spread + 1e-300)).sum()
        else:
            errors = scores - (task.targets - self.anchor) / self.scale
            spread = np.ones_like(errors)
            if self.level.metric.loss == "absolute":  # reweighted least squares
                spread = 1 / np.sqrt(errors**2 + 1e-4)
            loss = (weight * spread * errors**2).sum() / (1 if self.level.metric.loss == "absolute" else 2)
            errors = spread * errors
        rooted = flat * np.sqrt(weight * spread).astype(np.float32).ravel()
        curvature = _gram(rooted)
        if task.n_classes > 2:
            curvature -= _gram(np.einsum("mrk,rk->mr", terms, (np.sqrt(weight) * spread).astype(np.float32)))
        gradient = flat @ (weight * errors).astype(np.float32).ravel() + 2 * self.ridge * weights
        return loss + self.ridge * weights @ weights, gradient, curvature + 2 * self.ridge * np.eye(len(weights))

    def solve(self, weights: Array) -> tuple[Array, float, Array]:
        """Newton's method under non-negativity: the weights, with the loss and the curvature there."""
        loss, gradient, curvature = self.expand(weights)
        for _ in range(25):
            step = _nonnegative_minimum(curvature, curvature @ weights - gradient) - weights
            if -gradient @ step < 1e-3:
                return weights + step, loss, curvature
            while (trial := self.expand(weights + step))[0] > loss:
                step /= 2
                if np.abs(step).max() < 1e-4:
                    return weights, loss, curvature
            weights, (loss, gradient, curvature) = weights + step, trial
        return weights, loss, curvature


def _gram(vectors: Array) -> Array:
    wide = vectors.astype(np.float64)
    return wide @ wide.T


def _nonnegative_minimum(curvature: Array, pull: Array) -> Array:
    """The w >= 0 that minimises w'Cw / 2 - pull'w."""
    root = np.linalg.cholesky(curvature + 1e-6 * np.diag(curvature.diagonal()))
    return nnls(root.T, solve_triangular(root, pull, lower=True), maxiter=100 * len(pull))[0]


def _problem(level: LevelOne) -> _Problem:
    task, base = level.task, level.task.base_rate
    if task.n_classes == 2:
        logs, anchor = log_of(level.predictions), np.log(base[1:] / base[0])
        return _Problem((logs[:, :, 1:] - logs[:, :, :1] - anchor).astype(np.float32), anchor, level)
    if task.n_classes:
        return _Problem(
            log_of(level.predictions.astype(np.float32)) - np.log(base, dtype=np.float32), np.log(base), level
        )
    errors = np.abs(level.predictions[:, :, 0] - task.y)
    absolute = level.metric.loss == "absolute"
    least = errors.mean(axis=1).min() if absolute else np.sqrt(np.square(errors).mean(axis=1).min())
    anchor = np.array([np.median(task.y)]) if absolute else base
    scale = max(least, 1e-3 * task.y.std(), 1e-30)
    return _Problem(((level.predictions - anchor) / scale).astype(np.float32), anchor, level, scale)


def _trim(weights: Array, curvature: Array, price: Array, costs: Array, cap: float) -> Array:
    """Drop, one at a time, the member that gains least for its cost, while that is under its price or over the cap."""
    pull = curvature @ weights
    while len(used := np.flatnonzero(weights)) > 1:
        gains = weights[used] ** 2 / (2 * np.linalg.inv(curvature[np.ix_(used, used)]).diagonal())
        worst = np.argmin(np.where(costs[used] > cap, -1, gains / price[used]))
        if gains[worst] > price[used[worst]] and costs[used].sum() <= cap:
            break
        kept = np.delete(used, worst)
        weights = np.zeros_like(weights)
        weights[kept] = _nonnegative_minimum(curvature[np.ix_(kept, kept)], pull[kept])
    return weights


def _settle(weights: Array, level: LevelOne, allowed: Array) -> Array:
    """Solve again among the members alone, so that retraining just those gives the same weights.

    For classes the ridge follows the noise: where they are nearly separable, large weights are right.
    """
    weights, task = weights.copy(), level.task
    while (used := np.flatnonzero(weights)).size:
        problem = _problem(level.of(allowed[used]))
        found, loss, _ = problem.solve(np.full(len(used), 1 / len(used)))
        if task.n_classes:
            noise = (loss - RIDGE * found @ found) / len(task) / -(task.base_rate @ np.log(task.base_rate))
            found = replace(problem, ridge=RIDGE * max(2.5 * noise, 0.1)).solve(found)[0]
        weights[used] = found
        if found.all():
            break
    return weights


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
    level = level.sample(max(MOST_CELLS // width, 2000))
    cap = 1000.0 * level.options.get("max_predict_ms", np.inf)
    allowed = np.arange(count)
    if level.costs is not None and cap < np.inf:
        allowed = np.flatnonzero(level.costs <= max(cap, level.costs.min()))
    problem = _problem(level if len(allowed) == count else level.of(allowed))
    found, loss, curvature = problem.solve(np.full(len(allowed), 1 / len(allowed)))
    if problem.level.costs is not None and (level.options.get("trim", True) or cap < np.inf):
        costs = problem.level.costs
        price = 0.02 + WORTH * loss * costs / 1000
        found = _trim(found, curvature, price if level.options.get("trim", True) else 1e-9 * price, costs, cap)
    found = _settle(found, level, allowed)
    if not found.any():  # nothing beats the base rate: keep a trace of whichever comes nearest
        found[np.argmin(problem.expand(found)[1])] = 1e-3
    weights = np.zeros(count)
    weights[allowed] = found
    task = level.task
    anchor = np.log(task.base_rate) if task.n_classes else problem.anchor
    least = 0.0 if not task.n_classes and task.y.min() >= 0 else None
    blend = Weighted(weights, (1 - weights.sum()) * anchor, in_logs=bool(task.n_classes), least=least)
    return blend if level.metric.served_by_loss or level.metric.of_labels else _polish(blend, level, problem.scale)
