"""The penalised likelihood of a pool's coefficients, and its minimum.

Each candidate is a departure from the base rate, in log space for classes. So the sum of the weights calibrates the
probabilities, and on pure noise the ensemble falls back to the base rate. With three classes or more, the root of each
probability is a second term, of either sign. It bends a candidate that is right about the likely classes and wrong
about the unlikely ones, or the reverse.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from autoens.combine.weighted import Weighted, root_of
from autoens.core.blend import LevelOne
from autoens.core.ensemble import log_of, softmax
from autoens.core.rows import Array

RIDGE = 3.0  # in units of one row's log likelihood
ROOT_RIDGE = 10.0
ROOTS, WEIGHTS = 0, -1  # rows of the coefficients


@dataclass
class Problem:
    """Coefficients are terms x candidates: those of the roots, if any, then the weights, which are never negative."""

    departures: Array  # (terms x candidates) x rows x width
    anchor: Array
    level: LevelOne
    scale: float = 1.0  # of a regression's errors, in which its departures are measured
    ridge: float = RIDGE  # of the weights

    @cached_property
    def penalties(self) -> Array:
        count = len(self.level.predictions)
        return np.repeat([ROOT_RIDGE, self.ridge], [len(self.departures) - count, count])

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
        gradient = flat @ (weight * errors).astype(np.float32).ravel() + 2 * self.penalties * weights
        return loss + self.penalties @ np.square(weights), gradient, curvature + np.diag(2 * self.penalties)

    def solve(self, start: Array | None = None) -> tuple[Array, float, Array]:
        """Newton's method, by default from equal weights: the coefficients, with the loss and the curvature there."""
        count = len(self.level.predictions)
        weights = np.append(np.zeros(len(self.departures) - count), np.full(count, 1 / count))
        weights = weights if start is None else start.ravel()
        loss, gradient, curvature = self.expand(weights)
        for _ in range(25):
            step = bounded_minimum(curvature, curvature @ weights - gradient, count) - weights
            if -gradient @ step < 1e-3:
                return (weights + step).reshape(-1, count), loss, curvature
            while (trial := self.expand(weights + step))[0] > loss:
                step /= 2
                if np.abs(step).max() < 1e-4:
                    return weights.reshape(-1, count), loss, curvature
            weights, (loss, gradient, curvature) = weights + step, trial
        return weights.reshape(-1, count), loss, curvature

    def blend(self, coefficients: Array) -> Weighted:
        task, weights = self.level.task, coefficients[WEIGHTS]
        if not task.n_classes:
            return Weighted(weights, (1 - weights.sum()) * self.anchor, least=0.0 if task.y.min() >= 0 else None)
        intercept = (1 - weights.sum()) * np.log(task.base_rate)
        if task.n_classes == 2:
            return Weighted(weights, intercept, in_logs=True)
        roots = coefficients[ROOTS]
        whole = weights + np.abs(roots)
        bends = np.divide(roots, whole, out=np.zeros_like(roots), where=whole > 0)
        return Weighted(whole, intercept - roots.sum() * root_of(task.base_rate), in_logs=True, bends=bends)


def _gram(vectors: Array) -> Array:
    wide = vectors.astype(np.float64)
    return wide @ wide.T


def bounded_minimum(curvature: Array, pull: Array, bounded: int) -> Array:
    """The w that minimises w'Cw / 2 - pull'w, where its last `bounded` entries may not be negative."""
    root = np.linalg.cholesky(curvature + 1e-6 * np.diag(curvature.diagonal()))
    aim, free = solve_triangular(root, pull, lower=True), len(pull) - bounded
    last = nnls(root.T[free:, free:], aim[free:], maxiter=100 * len(pull))[0]
    return np.append(np.linalg.solve(root.T[:free, :free], aim[:free] - root.T[:free, free:] @ last), last)


def problem_of(level: LevelOne) -> Problem:
    task, base = level.task, level.task.base_rate
    if task.n_classes == 2:
        logs, anchor = log_of(level.predictions), np.log(base[1:] / base[0])
        return Problem((logs[:, :, 1:] - logs[:, :, :1] - anchor).astype(np.float32), anchor, level)
    if task.n_classes:
        chances, usual = level.predictions.astype(np.float32), base.astype(np.float32)
        terms = (root_of(chances) - root_of(usual), log_of(chances) - np.log(usual))
        return Problem(np.concatenate(terms), np.log(base), level)
    errors = np.abs(level.predictions[:, :, 0] - task.y)
    absolute = level.metric.loss == "absolute"
    least = errors.mean(axis=1).min() if absolute else np.sqrt(np.square(errors).mean(axis=1).min())
    anchor = np.array([np.median(task.y)]) if absolute else base
    scale = max(least, 1e-3 * task.y.std(), 1e-30)
    return Problem(((level.predictions - anchor) / scale).astype(np.float32), anchor, level, scale)
