"""What two classes and many have in common: labels, probabilities and the log loss."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.link import log_of, softmax
from autoens.core.metric import Metric
from autoens.core.model import stored_fields
from autoens.core.objective import Objective
from autoens.core.rows import Array, Rows
from autoens.core.task import Task
from autoens.models.uncertainty import Conformal
from autoens.scoring.conformal import calibrate_sets
from autoens.scoring.metrics import SMALLEST_CHANCE

ROWS_OF_AN_ABSENT_CLASS = 1e-2  # keeps its base rate above zero
ROWS_PER_RAREST = 5  # see Phillips, van der Laan, Lee and Gruber (2023)
LEAST_IMITATED = 0.005  # a teacher's smaller probabilities are not worth a row
RIDGE_PER_NOISE, LEAST_RIDGE_FACTOR = 2.5, 0.1
COMMONEST_GUESSES = 3


@dataclass(frozen=True)
class Classification(Objective):
    """The base of objectives whose prediction is a probability for each class.

    Parameters
    ----------
    labels : tuple
        The user's labels, sorted. A task's `y` holds positions among them.
    dtype : str, default="object"
        The NumPy type in which the user gave them.
    """

    labels: tuple[Any, ...]
    dtype: str = "object"

    reads = "classification"
    estimator_type = "classifier"
    mean_link = "shares"
    loss_name = "log loss"
    predicts = "probabilities"
    score_metric = "accuracy"
    has_outliers = False

    @classmethod
    def for_target(cls, y: Array, inferred: Objective) -> Self:
        if inferred.kind != cls.kind:
            raise AutoEnsError(f"the objective {cls.name} does not suit a {inferred.kind} task")
        return cls(**stored_fields(inferred))

    @property
    def width(self) -> int:
        return len(self.labels)

    @cached_property
    def classes(self) -> Array:
        """The labels, as an array of the user's type."""
        return np.fromiter(self.labels, self.dtype, len(self.labels))

    @property
    def n_classes(self) -> int:
        return len(self.labels)

    def targets(self, y: Array) -> Array:
        targets = np.zeros((len(y), self.width), np.float32)
        targets[np.arange(len(y)), y] = 1
        return targets

    def decoded(self, y: Array) -> Array:
        return self.classes[y]

    def base_rate(self, task: Task) -> Array:
        counts = np.maximum(np.bincount(task.y, task.relative_weight, self.width), ROWS_OF_AN_ABSENT_CLASS)
        return counts / counts.sum()

    def loss(self, targets: Array, predictions: Array, unit: float = 1.0) -> Array:
        return -np.log(np.maximum(np.einsum("rk,rk->r", targets, predictions), SMALLEST_CHANCE))

    def temperatures(self, choices: Sequence[float] | Array) -> Sequence[float] | Array:
        return choices

    def intercept(self, train: Task, scores: Array) -> Array:
        return self.scores_of(train.base_rate)

    def fault_in(self, predictions: Array, train: Task, valid: Task) -> str:
        proper = predictions.min() >= -1e-6 and np.abs(predictions.sum(axis=1) - 1).max() <= 1e-3
        return "" if proper else "not probabilities"

    def imitation(self, predictions: Array) -> tuple[Array, Array, Array]:
        row, label = np.nonzero(predictions >= np.minimum(LEAST_IMITATED, predictions.max(axis=1, keepdims=True)))
        return row, label, predictions[row, label]

    def strata(self, task: Task) -> Array:
        return task.y

    def subset_strata(self, task: Task) -> Array:
        return self.strata(task)

    def effective_size(self, task: Task) -> int:
        counts = np.bincount(task.y)
        return min(super().effective_size(task), ROWS_PER_RAREST * int(counts[counts > 0].min()))

    def average(self, predictions: Array) -> Array:
        return softmax(log_of(predictions).sum(axis=0) / len(predictions))

    def ridge_factor(self, task: Task, mean_loss: float) -> float:
        # Where the classes are nearly separable, large weights are right.
        noise = mean_loss / -(task.base_rate @ np.log(task.base_rate))
        return max(RIDGE_PER_NOISE * noise, LEAST_RIDGE_FACTOR)

    def range_of(self, task: Task) -> None:
        return None

    def constant_answers(self, task: Task, metric: Metric) -> list[Array]:
        commonest = np.argsort(-task.base_rate)[: COMMONEST_GUESSES if metric.of_labels else 0]
        return [task.base_rate, *self.targets(commonest)]

    def wrong_predictions(self, task: Task) -> Array:
        return np.roll(task.targets, 1, axis=1)

    def calibrate(self, task: Task, predictions: Array) -> Conformal:
        return calibrate_sets(task, predictions)

    def answers(self, predictions: Array) -> Array:
        return self.classes[predictions.argmax(axis=1)]

    def probabilities(self, predictions: Array) -> Array:
        return predictions

    def sets(self, conformal: Conformal, predictions: Array, coverage: float) -> Array:
        return conformal.sets(predictions, coverage)

    def columns(self, predictions: Array, decisions: Array) -> dict[str, Array]:
        chances = {f"proba_{label}": column for label, column in zip(self.classes, predictions.T, strict=True)}
        return {"prediction": self.answers(decisions), **chances}

    def uncertainty_columns(
        self, conformal: Conformal, rows: Rows, predictions: Array, coverage: float
    ) -> dict[str, Array]:
        sets, index = np.unique(self.sets(conformal, predictions, coverage), axis=0, return_inverse=True)
        lists = [json.dumps(self.classes[chosen].tolist(), ensure_ascii=False, default=str) for chosen in sets]
        return {"set": np.array(lists, object)[index]}

    @property
    def description(self) -> str:
        return f"{self.width:,} classes"
