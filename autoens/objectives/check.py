"""Finds the usual mistakes in an objective before any fit, where they would show only as a poor model."""

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.link import LINKS
from autoens.core.task import Task

CHECKED_ROWS = 200
STEPS = (1e-4, 1e-7, 1e-10)  # against the gradient, in the units of the scores; a long one can pass a loss's kink


def check_objective(task: Task) -> None:
    """Raise `AutoEnsError` if the task's objective has a wrong link or shape, or a gradient that points uphill."""
    objective, task = task.objective, task.sample(CHECKED_ROWS)

    def require(holds: object, fault: str) -> None:
        if not holds:
            raise AutoEnsError(f"the objective {objective.name} cannot be used: {fault}")

    is_known = objective.link in LINKS if isinstance(objective.link, str) else hasattr(objective.link, "predictions")
    require(is_known, f"its link must be one of {', '.join(LINKS)}, or an OwnLink")
    with np.errstate(all="ignore"):
        targets, unit = task.scaling.standardised(task.targets), task.scaling.unit
        scores = np.tile(task.scaling.start, (len(task), 1))
        loss = objective.loss_of_scores(targets, scores, unit)
        gradient, curvature = objective.gradient(targets, scores, unit), objective.curvature(targets, scores, unit)
    require(np.shape(loss) == (len(task),), f"its loss has shape {np.shape(loss)} for {len(task)} rows")
    require(np.shape(gradient) == np.shape(curvature) == scores.shape, "its derivatives must be rows x n_scores")
    require(np.isfinite(loss).all() and np.isfinite(gradient).all(), "its loss is not finite for this target")
    require((curvature >= 0).all(), "its curvature is negative")
    after = [objective.loss_of_scores(targets, scores - step * np.sign(gradient), unit).sum() for step in STEPS]
    require(
        (after <= loss.sum() + np.array(STEPS) * np.abs(gradient).sum() / 2).any(),
        "its loss rises against its gradient",
    )
