"""The median of a number, by the absolute error."""

from dataclasses import dataclass

import numpy as np

from autoens.core.metric import Metric
from autoens.core.model import storable
from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.objectives.regression import Regression
from autoens.scoring.metrics import METRICS

ROUNDED_WITHIN = 0.1  # units of zero, so that the loss has derivatives at its corner


@storable("absolute-error")
@dataclass(frozen=True)
class AbsoluteError(Regression):
    """The median of a number. The metrics `mae` and `mape` choose it."""

    name = "absolute"
    loss_name = "absolute error"

    def baseline(self, task: Task) -> Array:
        return np.array([np.median(task.y)])

    def allows_log_scale(self, task: Task) -> bool:
        return bool(task.y.min() >= 0)

    def loss(self, targets: Array, predictions: Array, unit: float = 1.0) -> Array:
        return np.abs(predictions[:, 0] - targets[:, 0])

    def gradient(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        return np.clip((scores - targets) / ROUNDED_WITHIN, -1, 1)

    def curvature(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        # With this stand-in, Newton's method is iteratively reweighted least squares.
        return 1 / np.maximum(np.abs(scores - targets), ROUNDED_WITHIN)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return METRICS["mae"], METRICS["rmse"], METRICS["r2"]
