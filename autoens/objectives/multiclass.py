"""Three classes or more, by the softmax of a score for each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from autoens.combine.weighted import Weighted, root_of
from autoens.core.blend import Blend
from autoens.core.insights import Columns
from autoens.core.link import log_of, softmax
from autoens.core.metric import Metric
from autoens.core.model import storable
from autoens.core.objective import Scaling
from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.objectives.classification import Classification
from autoens.scoring import curves
from autoens.scoring.giveaways import BY_BALANCED_ACCURACY
from autoens.scoring.metrics import METRICS

SHOWN_METRICS = ("log_loss", "roc_auc", "brier", "accuracy", "balanced_accuracy", "f1")
THRESHOLD_POWERS = np.linspace(-0.5, 1.5, 25)  # of one over the base rates


@storable("multiclass")
@dataclass(frozen=True)
class Multiclass(Classification):
    """Three classes or more, under the log loss. Its parameters are those of `Classification`."""

    name = kind = "multiclass"
    link = "softmax"
    giveaway_test = BY_BALANCED_ACCURACY

    def gradient(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        return softmax(scores) - targets

    def curvature(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        chances = softmax(scores)
        return chances * (1 - chances)

    def loss_of_scores(self, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        shifted = scores - scores.max(axis=1, keepdims=True)
        return np.log(np.exp(shifted).sum(axis=1)) - np.einsum("rk,rk->r", targets, shifted)

    def whitened(self, terms: Array, targets: Array, scores: Array, unit: float = 1.0) -> Array:
        # A row's Hessian is the covariance of the classes under its probabilities.
        chances = softmax(scores).astype(terms.dtype)
        centred = terms - np.einsum("trk,rk->tr", terms, chances)[:, :, None]
        return np.multiply(centred, np.sqrt(chances), out=centred)

    def scores_of(self, predictions: Array) -> Array:
        return log_of(predictions)

    def scaling(self, task: Task) -> Scaling:
        logs = np.log(task.base_rate)
        return Scaling(np.zeros(1), 1.0, logs - logs.mean())

    def blend_terms(self, predictions: Array) -> list[Array]:
        # The roots mend a candidate that is right about the likely classes and wrong about the unlikely ones.
        narrow = predictions.astype(np.float32)
        return [root_of(narrow), log_of(narrow)]

    def blend(self, task: Task, coefficients: Array) -> Blend:
        roots, weights = coefficients
        whole = weights + np.abs(roots)
        bends = np.divide(roots, whole, out=np.zeros_like(roots), where=whole > 0)
        intercept = (1 - weights.sum()) * np.log(task.base_rate) - roots.sum() * root_of(task.base_rate)
        return Weighted(whole, intercept, in_logs=True, bends=bends)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return tuple(METRICS[name] for name in SHOWN_METRICS)

    def metric_inputs(self, of_positive: bool) -> list[Callable[[Array], Array]]:
        return [self.probabilities, self.answers]

    def scored_classes(self, present: Array) -> Array:
        return present

    def threshold_path(self, task: Task) -> tuple[Array, Array]:
        # One power of the base rates is steadier than a free factor for each class.
        return -np.log(task.base_rate), THRESHOLD_POWERS

    def curves(self, task: Task, predictions: Array, decisions: Array) -> dict[str, Columns]:
        return {
            "confusion": curves.confusion_cells(task, decisions),
            "calibration": curves.bands(task, predictions.max(axis=1), predictions.argmax(axis=1) == task.y),
        }

    def question(self, target: str, quote: Callable[[object], str]) -> str:
        return f"which of {self.description} {target} is"

    def calibration_axes(self, quote: Callable[[object], str]) -> tuple[str, str]:
        return "Predicted chance of the likeliest class", "Rows where it was right"
