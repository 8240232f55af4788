"""The metalearners of R's SuperLearner and subsemble, for any number of classes, and one for any metric."""

from __future__ import annotations

import numpy as np

from autoens import METRICS, Array, LevelOne, Logistic, LogOdds, Metric, Weighted, two_sided
from autoens_plugins.combiners import solvers

LEAST_CONVEX_WEIGHT = 1e-4
MOST_SEARCHED_CELLS = 40_000


def _only(index: np.intp, count: int) -> Array:
    return (np.arange(count) == index).astype(float)


def _shares(weights: Array, losses: Array, least: float = 1e-12) -> Array:
    """Weights that sum to 1. If all are 0, the candidate of least loss takes everything."""
    weights = np.where(weights < least * weights.sum(), 0, weights)
    return weights / weights.sum() if weights.any() else _only(losses.argmin(), len(weights))


def _least_squares(level: LevelOne, solve: solvers.LeastSquares, least: float = 1e-12) -> Weighted:
    task = level.task
    columns = slice(1, None) if task.n_classes == 2 else slice(None)
    root = np.sqrt(task.relative_weight)[:, None]
    matrix = (level.predictions[:, :, columns] * root).reshape(len(level.predictions), -1).T
    target = (task.targets[:, columns] * root).ravel()
    return Weighted(_shares(solve(matrix, target), np.square(matrix - target[:, None]).sum(axis=0), least))


def _log_likelihood(level: LevelOne, solve: solvers.LeastSquares, least: float = 1e-12) -> LogOdds:
    terms, targets = LogOdds.terms(level.predictions), two_sided(level.task.targets)
    weights, _ = solvers.most_likely(terms, targets, level.task.relative_weight, solve)
    return LogOdds(_shares(weights, -(terms * targets).sum(axis=2) @ level.task.relative_weight, least))


def nnls(level: LevelOne) -> Weighted:
    return _least_squares(level, solvers.nonnegative)


def cc_ls(level: LevelOne) -> Weighted:
    return _least_squares(level, solvers.convex, LEAST_CONVEX_WEIGHT)


def nnloglik(level: LevelOne) -> LogOdds:
    return _log_likelihood(level, solvers.nonnegative)


def cc_nloglik(level: LevelOne) -> LogOdds:
    return _log_likelihood(level, solvers.convex, LEAST_CONVEX_WEIGHT)


def discrete(level: LevelOne) -> Weighted:
    risks = [level.metric.risk(level.task, predictions) for predictions in level.predictions]
    return Weighted(_only(np.argmin(risks), len(risks)))


def auc(level: LevelOne) -> Weighted:
    return _search(level, METRICS["roc_auc"])


def least_risk(level: LevelOne) -> Weighted:
    return _search(level, level.metric)


def _search(level: LevelOne, metric: Metric) -> Weighted:
    """Convex weights by pattern search, which needs no gradient and never ends worse than one candidate alone."""
    count, rows, width = level.predictions.shape
    if rows * width > MOST_SEARCHED_CELLS:
        level = level.take(np.sort(np.random.default_rng(0).permutation(rows)[: MOST_SEARCHED_CELLS // width]))

    def risk(weights: Array) -> float:
        return metric.risk(level.task, np.tensordot(weights, level.predictions, 1))

    best = min([*np.eye(count), cc_ls(level).weights, np.full(count, 1 / count)], key=risk)
    least = risk(best)
    for step in np.repeat(0.5 ** np.arange(1, 11), 2):
        for move in step * np.vstack([np.eye(count), -np.eye(count)]):
            trial = np.maximum(best + move, 0)
            if (found := risk(trial / trial.sum())) < least:
                best, least = trial / trial.sum(), found
    return Weighted(best)


def glm(level: LevelOne) -> Weighted | Logistic:
    """Least squares or logistic regression, with an intercept and no constraint."""
    task, count = level.task, len(level.predictions)
    if not task.n_classes:
        root, means = np.sqrt(task.relative_weight), np.average(level.predictions[:, :, 0], 1, task.relative_weight)
        matrix = (level.predictions[:, :, 0].T - means) * root[:, None]
        weights = solvers.unconstrained(matrix, (task.y - task.base_rate) * root)
        return Weighted(weights, task.base_rate - weights @ means) if weights.any() else discrete(level)
    flags = np.broadcast_to(np.eye(task.width)[1:, None], (task.width - 1, len(task), task.width))
    terms, weight = np.concatenate([Logistic.terms(level.predictions), flags]), task.relative_weight
    found, settled = solvers.most_likely(terms, task.targets, weight, solvers.unconstrained)
    if not settled:  # the classes are separable; one more row of each keeps the probabilities off 0 and 1
        smoothed = (len(task) * task.targets + 1) / (len(task) + task.width)
        found, _ = solvers.most_likely(terms, smoothed, weight, solvers.unconstrained)
    return Logistic(found[:count], np.append(0, found[count:])) if found[:count].any() else discrete(level)
