"""Two classes, by the log odds of the second."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.combine.weighted import Weighted
from autoens.core.blend import Blend
from autoens.core.insights import Columns
from autoens.core.link import log_of
from autoens.core.metric import Metric
from autoens.core.model import storable
from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.objectives.classification import Classification
from autoens.scoring import curves
from autoens.scoring.giveaways import BY_AUC
from autoens.scoring.metrics import METRICS

SHOWN_METRICS = ("roc_auc", "average_precision", "log_loss", "brier", "accuracy", "balanced_accuracy", "f1")
LARGEST_SCORE = 30  # keeps exp within float32
THRESHOLD_STEPS = np.linspace(-5, 7, 49)  # in log odds; the positive class is usually the rarer
FEWEST_OF_A_CLASS = 5
FEWEST_FOR_INTERCEPT = 50
INTERCEPT_STEPS, LONGEST_STEP = 4, 2
INTERCEPT_DAMPING = 0.2  # keeps chance in the class counts from undoing a clean separation


def _chance(scores: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE)))


@storable("binary")
@dataclass(frozen=True)
class Binary(Classification):
    """Two classes, under the log loss.

    Parameters
    ----------
    labels, dtype
        As for `Classification`.
    positive : int, default=1
        The position of the class that one-class metrics and the threshold are about.
    """

    positive: int = 1

    name = kind = "binary"
    link = "logistic"
    giveaway_test = BY_AUC

    @property
    def n_scores(self) -> int:
        return 1

    @property
    def positive_label(self) -> Any:
        label = self.classes[self.positive]
        return label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label

    def gradient(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        return _chance(scores) - targets[:, 1:]

    def curvature(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        chance = _chance(scores)
        return chance * (1 - chance)

    def loss_of_scores(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        return np.logaddexp(0, scores[:, 0]) - targets[:, 1] * scores[:, 0]

    def scores_of(self, predictions: Array) -> Array:
        return np.diff(log_of(predictions))

    def completed(self, scored: Array) -> Array:
        return np.hstack([1 - scored, scored])

    def intercept(self, train: Task, scores: Array) -> Array:
        # Newton steps bring the mean probability to the base rate, which needs no labels.
        base, bias = train.base_rate, super().intercept(train, scores)
        for _ in range(INTERCEPT_STEPS if len(scores) >= FEWEST_FOR_INTERCEPT else 0):
            chance = _chance(scores + bias)
            curvature = (chance * (1 - chance)).mean() + INTERCEPT_DAMPING * base.prod()
            bias = bias + np.clip((base[1] - chance.mean()) / curvature, -LONGEST_STEP, LONGEST_STEP)
        return bias

    def strata(self, task: Task) -> Array:
        if task.groups is None:
            return task.y
        holds_rarer = np.bincount(task.groups, task.y == task.base_rate.argmin()) > 0
        return holds_rarer[task.groups].astype(np.int64)

    def blend(self, task: Task, coefficients: Array) -> Blend:
        (weights,) = coefficients
        return Weighted(weights, (1 - weights.sum()) * np.log(task.base_rate), in_logs=True)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return tuple(METRICS[name] for name in SHOWN_METRICS)

    def too_little_evidence(self, task: Task) -> str:
        rarer = min(len(np.unique(task.units[task.y == label])) for label in range(2))
        what = "rows" if task.groups is None else "groups"
        return f"The rarer class has only {rarer} of the held-out {what}" if rarer < FEWEST_OF_A_CLASS else ""

    def metric_inputs(self, of_positive: bool) -> list[Callable[[Array], Array]]:
        return [lambda predictions: predictions[:, self.positive if of_positive else 1], self.answers]

    def scored_classes(self, present: Array) -> Array:
        return np.array([self.positive])

    def threshold_path(self, task: Task) -> tuple[Array, Array]:
        return np.eye(2)[self.positive], THRESHOLD_STEPS

    def curves(self, task: Task, predictions: Array, decisions: Array) -> dict[str, Columns]:
        positive, chances = task.y == self.positive, predictions[:, self.positive]
        return {
            "confusion": curves.confusion_cells(task, decisions),
            "roc": curves.roc(task, chances, positive),
            "calibration": curves.bands(task, chances, positive),
        }

    def question(self, target: str, quote: Callable[[object], str]) -> str:
        return f"whether {target} is {quote(self.classes[self.positive])} or {quote(self.classes[1 - self.positive])}"

    def calibration_axes(self, quote: Callable[[object], str]) -> tuple[str, str]:
        sought = quote(self.classes[self.positive])
        return f"Predicted chance of {sought}", f"Rows that were {sought}"
