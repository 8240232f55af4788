"""One number with no link, under any loss; and the usual loss, the squared error."""

from dataclasses import dataclass

import numpy as np

from autoens.combine.weighted import Weighted
from autoens.core.blend import Blend
from autoens.core.insights import Columns
from autoens.core.metric import Metric
from autoens.core.model import storable
from autoens.core.objective import Objective, Scaling
from autoens.core.rows import Array, Rows
from autoens.core.task import Task
from autoens.models.uncertainty import Conformal
from autoens.scoring import curves
from autoens.scoring.conformal import calibrate_intervals
from autoens.scoring.giveaways import BY_RANK_R2
from autoens.scoring.metrics import METRICS

LEAST_BLEND_UNIT = 1e-3  # of the target's spread, so that a perfect candidate leaves the problem well scaled
DECILES = np.linspace(0.1, 0.9, 9)


@dataclass(frozen=True)
class Regression(Objective):
    """The base of objectives that predict one number with no link.

    A subclass needs only `name`, `loss`, `gradient` and `curvature`. Every regression learner can join its ensemble.
    Those that follow gradients minimise its loss, and so do early stopping and the default combiner.
    """

    kind = "regression"
    allows_trend = True
    giveaway_test = BY_RANK_R2

    def scaling(self, task: Task) -> Scaling:
        mean, unit = task.base_rate[:1], float(task.y.std()) or 1.0
        return Scaling(mean, unit, (self.baseline(task) - mean) / unit)

    def typical_error(self, errors: Array) -> Array:
        """Give the size of each candidate's errors, from candidates x rows."""
        return np.abs(errors).mean(axis=1)

    def blend_units(self, task: Task, predictions: Array) -> Scaling:
        least = self.typical_error(predictions[:, :, 0] - task.y).min()
        return Scaling(self.baseline(task), max(least, LEAST_BLEND_UNIT * task.y.std(), 1e-30), np.zeros(1))

    def blend(self, task: Task, coefficients: Array) -> Blend:
        (weights,) = coefficients
        return Weighted(weights, (1 - weights.sum()) * self.baseline(task), least=0.0 if task.y.min() >= 0 else None)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return *super().metrics, METRICS["rmse"], METRICS["mae"], METRICS["r2"]

    def constant_answers(self, task: Task, metric: Metric) -> list[Array]:
        return [task.base_rate, *np.quantile(task.y, DECILES)[:, None]]

    def calibrate(self, task: Task, predictions: Array) -> Conformal:
        return calibrate_intervals(task, predictions)

    def curves(self, task: Task, predictions: Array, decisions: Array) -> dict[str, Columns]:
        predicted = predictions[:, 0]
        return {"calibration": curves.number_bands(task, predicted), "residuals": curves.residuals(task, predicted)}

    def intervals(self, conformal: Conformal, rows: Rows, predictions: Array, coverage: float) -> Array:
        return conformal.intervals(rows, predictions[:, 0], coverage)


@storable("squared-error")
@dataclass(frozen=True)
class SquaredError(Regression):
    """The mean of a number, by least squares. It is the default for a target of numbers."""

    name = "regression"
    loss_name = "squared error"

    def loss(self, targets: Array, predictions: Array, unit: float = 1.0) -> Array:
        return np.square(predictions[:, 0] - targets[:, 0]) / 2

    def gradient(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        return scores - targets

    def curvature(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        return np.ones_like(scores)

    def typical_error(self, errors: Array) -> Array:
        return np.sqrt(np.square(errors).mean(axis=1))

    def allows_log_scale(self, task: Task) -> bool:
        return bool(task.y.min() >= 0)

    def log_correction(self, logs: Array, predicted: Array) -> float:
        # The mean of a log-normal number is exp(mu + variance / 2). Large values decide the squared error, so the
        # variance is weighted towards them.
        return float(np.average(np.square(predicted - logs), weights=np.exp(predicted)) / 2)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return METRICS["rmse"], METRICS["mae"], METRICS["r2"]
