"""A way to score predictions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from autoens.core.rows import Array

if TYPE_CHECKING:
    from autoens.core.task import Task


@dataclass(frozen=True)
class Metric:
    """A score of predictions, in its own units. Call it with a `Task` and predictions for its rows.

    Parameters
    ----------
    name : str
    function : callable
        From a `Task` and an array of shape (rows, width) to a number.
    higher_is_better : bool
    tasks : tuple of str, default=()
        The kinds of task on which a user may ask for it by name.
    of_labels : bool, default=False
        Whether it sees only the predicted class.
    objective : str, optional
        The objective that asking for this metric chooses, unless the user names another.
    served_by_loss : bool, default=True
        False if the objective's loss does not stand in for it, so that weights are searched on the metric itself.
    bounds : (float, float), default=(-inf, inf)
    of_one_class : bool, default=False
        Whether, with two classes, it is about the positive one.
    is_custom : bool, default=False
        Whether it wraps a user's function or a scikit-learn scorer.
    """

    name: str
    function: Callable[[Task, Array], Any]
    higher_is_better: bool
    tasks: tuple[str, ...] = ()
    of_labels: bool = False
    objective: str | None = None
    served_by_loss: bool = True
    bounds: tuple[float, float] = (-np.inf, np.inf)
    of_one_class: bool = False
    is_custom: bool = False

    @property
    def wants_threshold(self) -> bool:
        """Whether to tune a threshold for it. Precision or recall alone would push one to its end."""
        return self.of_labels and self.name.removesuffix("_score") not in ("accuracy", "precision", "recall")

    @property
    def is_error(self) -> bool:
        """Whether zero is perfect, so that a ratio of two scores means something."""
        return not self.higher_is_better and self.bounds[0] == 0

    def class_named(self, task: Task) -> str | None:
        """Name the class that a score of this task is about, if it is about one."""
        label = task.objective.positive_label
        return str(label) if self.of_one_class and label is not None else None

    def __call__(self, task: Task, predictions: Array) -> float:
        """Give the score, or NaN where these rows do not define it."""
        if not len(task):
            return np.nan
        with np.errstate(all="ignore"):
            return float(self.function(task, predictions))

    def risk(self, task: Task, predictions: Array) -> float:
        """Give the score, turned so that lower is better; infinity where it is not defined."""
        score = self(task, predictions)
        return np.inf if np.isnan(score) else -score if self.higher_is_better else score
