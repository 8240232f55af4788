"""What the classic learners share: a sample that they can afford, and probabilities from mere scores."""

from __future__ import annotations

import numpy as np

from autoens import Array, Job, Model, Task, link_for, linked

USUAL_EFFORT = 1.5
FEWEST_ROWS = 300
AWKWARD_SPREAD = 1e-3
SHARPNESS = np.geomspace(1 / 8, 8, 19)


def affordable(job: Job, rows_in_a_second: float, power: float, most: int) -> Task:
    """The rows to learn from, for a fit whose time grows as this power of their count."""
    rows = rows_in_a_second * (job.effort or USUAL_EFFORT) ** (1 / power)
    return job.train.sample(int(min(max(rows, FEWEST_ROWS), most)), job.seed)


def spread(task: Task) -> float:
    """The unit in which a regression's target is learned."""
    return 1.0 if task.n_classes else float(task.y.std()) or 1.0


def tree_units(task: Task) -> tuple[float, float]:
    """The origin and unit in which scikit-learn's trees get the target.

    They stop splitting at a fixed impurity, which they compute from sums of squares. So numbers that are tiny, or far
    from zero, are standardised. Others are left alone, and give exactly scikit-learn's trees.
    """
    mean, deviation = float(task.base_rate[0]), spread(task)
    is_awkward = not task.n_classes and deviation < AWKWARD_SPREAD * max(abs(mean), 1)
    return (mean, deviation) if is_awkward else (0.0, 1.0)


def tree_labels(task: Task) -> Array:
    """The target in `tree_units`."""
    origin, unit = tree_units(task)
    return task.y if task.n_classes else (task.y - origin) / unit


def sharpness(job: Job, scorer: Model, usual: float) -> float:
    """The factor that makes a classifier's scores the best log odds for the validation rows."""
    if job.valid is not None and job.stopper is not None:
        scores: Array = scorer.predict(job.valid.rows)
        for step, factor in enumerate(usual * SHARPNESS):
            if job.stopper.improved(step, linked(factor * scores, link_for(job.train.n_classes))):
                job.chosen["sharpness"] = factor
    return job.chosen.get("sharpness", usual)
