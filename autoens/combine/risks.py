"""The risks that R's SuperLearner reports. The least of them names the discrete Super Learner."""

from __future__ import annotations

import numpy as np
from scipy.special import xlogy

from autoens.combine.blends import LogOdds, two_sided
from autoens.core.blend import LevelOne
from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.metrics import METRICS


def cv_risks(level: LevelOne, method: str) -> Array:
    """Each candidate's risk under the method's own loss, on the scale that R reports it."""
    task, predictions = level.task, level.predictions
    weight = np.ones(len(task)) if task.weight is None else task.weight
    if method == "auc":
        unweighted = Task.of_target(task.y, task.n_classes)
        return np.array([1 - METRICS["roc_auc"](unweighted, one) for one in predictions])
    if method == "cc-nloglik":
        return -2 * (two_sided(task.targets) * LogOdds.terms(predictions)).sum(axis=2) @ weight
    if method == "nnloglik":
        return -xlogy(two_sided(task.targets), two_sided(predictions)).sum(axis=2) @ weight / len(task)
    if method in ("metric", "discrete"):
        return np.array([level.metric.risk(task, one) for one in predictions])
    return np.square(predictions - task.targets).sum(axis=2) @ weight / len(task) / (2 if task.n_classes == 2 else 1)
