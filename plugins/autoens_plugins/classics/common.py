"""What the classic learners share: a sample that they can afford, and probabilities from uncalibrated scores."""

from types import ModuleType
from typing import Any

import numpy as np

from autoens.plugin import Array, Job, Model, Task, linked

USUAL_EFFORT = 1.5  # seconds, for a job that sets no effort
FEWEST_ROWS = 300  # however small the effort
AWKWARD_SPREAD = 1e-3  # a target is standardised if its deviation is below this share of its mean, or of 1
SHARPNESS = np.geomspace(1 / 8, 8, 19)  # the inverse temperatures to try, as multiples of a learner's usual one


def affordable(job: Job, rows_in_a_second: float, power: float, most: int) -> Task:
    """The rows to learn from, for a fit whose time grows as this power of their count."""
    rows = rows_in_a_second * (job.effort or USUAL_EFFORT) ** (1 / power)
    return job.train.sample(int(min(max(rows, FEWEST_ROWS), most)), job.seed)


def sklearn_class(module: ModuleType, family: str, task: Task) -> Any:
    """The classifier or regressor for the task, such as `RandomForestClassifier` from "RandomForest"."""
    return getattr(module, family + task.objective.estimator_type.capitalize())


def tree_units(task: Task) -> tuple[float, float]:
    """The origin and unit in which scikit-learn's trees get the target.

    They stop splitting at a fixed impurity, which they compute from sums of squares. So numbers that are tiny, or far
    from zero, are standardised. Others are left alone, and give exactly scikit-learn's trees.
    """
    mean, deviation = task.scaling.origin.item(), task.scaling.unit
    is_awkward = deviation < AWKWARD_SPREAD * max(abs(mean), 1)
    return (mean, deviation) if is_awkward else (0.0, 1.0)


def tree_labels(task: Task) -> Array:
    """The target in `tree_units`."""
    origin, unit = tree_units(task)
    return ((task.y - origin) / unit).astype(task.y.dtype)


def sharpness(job: Job, train: Task, scorer: Model, usual: float) -> float:
    """Temperature scaling: the factor that turns scores into the best log odds on validation. 1 in regression."""
    objective = train.objective
    if job.stopper is not None:
        scores: Array = scorer.predict(job.stopper.valid.rows)
        for step, factor in enumerate(objective.temperatures(usual * SHARPNESS)):
            if job.stopper.improved(step, linked(train.scaling.restored(factor * scores), objective.link)):
                job.chosen["sharpness"] = factor
    return objective.temperatures([job.chosen.get("sharpness", usual)])[0]
