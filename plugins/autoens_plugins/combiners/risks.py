"""The risks that R's SuperLearner reports, on its scales. The discrete Super Learner has the lowest."""

import numpy as np
from scipy.special import xlogy

from autoens.plugin import METRICS, Array, LevelOne, LogOdds, Task, two_sided


def _weights(task: Task) -> Array:
    return np.ones(len(task)) if task.weight is None else task.weight


def auc(level_one: LevelOne) -> Array:
    """One minus the AUC, which R computes without the weights."""
    unweighted = Task.of_target(level_one.task.y, level_one.task.objective)
    return np.array([1 - METRICS["roc_auc"](unweighted, one) for one in level_one.predictions])


def deviance(level_one: LevelOne) -> Array:
    """Twice the summed log loss of the trimmed probabilities."""
    task = level_one.task
    return -2 * (two_sided(task.targets) * LogOdds.terms(level_one.predictions)).sum(axis=2) @ _weights(task)


def log_loss(level_one: LevelOne) -> Array:
    """The mean log loss."""
    task = level_one.task
    return -xlogy(two_sided(task.targets), two_sided(level_one.predictions)).sum(axis=2) @ _weights(task) / len(task)
