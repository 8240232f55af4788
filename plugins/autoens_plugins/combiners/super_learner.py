"""The metalearners of R's SuperLearner and subsemble, for any number of classes, and one for any metric."""

from dataclasses import replace

import numpy as np

from autoens.plugin import (
    METRICS,
    Array,
    LevelOne,
    Logistic,
    LogOdds,
    Weighted,
    best_single,
    search_weights,
    two_sided,
)
from autoens_plugins.combiners import solvers

LEAST_WEIGHT, LEAST_CONVEX_WEIGHT = 1e-12, 1e-4  # smaller shares of the total are set to 0
MOST_SEARCHED_CELLS = 40_000  # rows x outputs; the pattern search samples larger tables
SEARCH_STEPS = np.repeat(0.5 ** np.arange(1, 11), 2)  # its step sizes, from 1/2 to 1/1024, each twice


def _shares(weights: Array, losses: Array, least: float = LEAST_WEIGHT) -> Array:
    """Weights that sum to 1. If all are 0, the candidate of least loss takes everything."""
    weights = np.where(weights < least * weights.sum(), 0, weights)
    return weights / weights.sum() if weights.any() else np.eye(len(weights))[losses.argmin()]


def _least_squares(level_one: LevelOne, solve: solvers.LeastSquares, least: float = LEAST_WEIGHT) -> Weighted:
    task = level_one.task
    columns = slice(-task.n_scores, None)
    root = np.sqrt(task.relative_weight)[:, None]
    matrix = (level_one.predictions[:, :, columns] * root).reshape(len(level_one.predictions), -1).T
    target = (task.targets[:, columns] * root).ravel()
    return Weighted(_shares(solve(matrix, target), np.square(matrix - target[:, None]).sum(axis=0), least))


def _log_likelihood(level_one: LevelOne, solve: solvers.LeastSquares, least: float = LEAST_WEIGHT) -> LogOdds:
    terms, targets = LogOdds.terms(level_one.predictions), two_sided(level_one.task.targets)
    weights, _ = solvers.most_likely(terms, targets, level_one.task.relative_weight, solve)
    return LogOdds(_shares(weights, -(terms * targets).sum(axis=2) @ level_one.task.relative_weight, least))


def nnls(level_one: LevelOne) -> Weighted:
    """Non-negative least squares, rescaled to sum to 1."""
    return _least_squares(level_one, solvers.nonnegative)


def cc_ls(level_one: LevelOne) -> Weighted:
    """The convex weights of least squared error."""
    return _least_squares(level_one, solvers.convex, LEAST_CONVEX_WEIGHT)


def nnloglik(level_one: LevelOne) -> LogOdds:
    """The non-negative weights of log odds of least log loss, rescaled to sum to 1."""
    return _log_likelihood(level_one, solvers.nonnegative)


def cc_nloglik(level_one: LevelOne) -> LogOdds:
    """The convex weights of log odds of least log loss."""
    return _log_likelihood(level_one, solvers.convex, LEAST_CONVEX_WEIGHT)


def discrete(level_one: LevelOne) -> Weighted:
    """The one candidate that is best by the run's metric."""
    return best_single(level_one)


def auc(level_one: LevelOne) -> Weighted:
    """Convex weights searched for the greatest AUC."""
    return least_risk(replace(level_one, metric=METRICS["roc_auc"]))


def least_risk(level_one: LevelOne) -> Weighted:
    """Convex weights by pattern search, which never ends worse than one candidate alone."""
    level_one, count = level_one.sample(MOST_SEARCHED_CELLS // level_one.task.width), len(level_one.predictions)
    starts = [best_single(level_one), cc_ls(level_one), Weighted(np.full(count, 1 / count))]
    start = min(starts, key=lambda blend: level_one.metric.risk(level_one.task, level_one.blended(blend)))
    return search_weights(level_one, start, SEARCH_STEPS, np.arange(count))


def glm(level_one: LevelOne) -> Weighted | Logistic:
    """Least squares or logistic regression, with an intercept and no constraint."""
    task, count = level_one.task, len(level_one.predictions)
    if not task.n_classes:
        root, means = np.sqrt(task.relative_weight), np.average(level_one.predictions[:, :, 0], 1, task.relative_weight)
        matrix = (level_one.predictions[:, :, 0].T - means) * root[:, None]
        weights = solvers.unconstrained(matrix, (task.y - task.base_rate) * root)
        return Weighted(weights, task.base_rate - weights @ means) if weights.any() else discrete(level_one)
    intercepts = np.broadcast_to(np.eye(task.width)[1:, None], (task.width - 1, len(task), task.width))
    terms, weight = np.concatenate([Logistic.terms(level_one.predictions), intercepts]), task.relative_weight
    found, converged = solvers.most_likely(terms, task.targets, weight, solvers.unconstrained)
    if not converged:  # the classes are separable; one more row of each keeps the probabilities off 0 and 1
        smoothed = (len(task) * task.targets + 1) / (len(task) + task.width)
        found, _ = solvers.most_likely(terms, smoothed, weight, solvers.unconstrained)
    return Logistic(found[:count], np.append(0, found[count:])) if found[:count].any() else discrete(level_one)
