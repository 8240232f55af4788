"""When a fit stops: at its deadline, or at its best step."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task

Loss: TypeAlias = Literal["squared", "absolute"]

PARTS = 4


def row_losses(task: Task, predictions: Array, loss: Loss = "squared") -> Array:
    """Each row's weighted loss. Classes always take the log loss."""
    if task.n_classes:
        losses = -np.log(np.maximum(predictions[np.arange(len(task)), task.y], 1e-9))
    else:
        errors = predictions[:, 0] - task.y
        losses = np.abs(errors) if loss == "absolute" else np.square(errors)
    return losses * task.relative_weight


@dataclass
class Clock:
    """A deadline that can be replayed: it counts how often it is asked, and records the count at which it struck."""

    deadline: float = math.inf
    strike_at: int | None = None
    asked: int = 0

    def expired(self) -> bool:
        self.asked += 1
        if self.strike_at is None and time.time() >= self.deadline:
            self.strike_at = self.asked
        return self.strike_at is not None and self.asked >= self.strike_at


class Stopper:
    """Early stopping that does not flatter the validation rows.

    The model keeps the step that was best on all of them. But each quarter of the rows keeps the predictions of
    the step that was best on the other three, so no held-out prediction was chosen by its own label.
    """

    def __init__(self, valid: Task, loss: Loss) -> None:
        self.valid, self.loss = valid, loss
        self.part = np.unique(valid.units, return_inverse=True)[1] % PARTS
        self.best_loss, self.best_step = math.inf, 0
        self.best_of_others = np.full(PARTS, np.inf)
        self.held_out: Array | None = None

    def improved(self, step: int, predictions: Array) -> bool:
        """Take note of one step's predictions for the validation rows, and say whether they are the best yet."""
        by_part = np.bincount(self.part, row_losses(self.valid, predictions, self.loss), PARTS)
        total = by_part.sum()
        if self.held_out is None:
            self.held_out = np.array(predictions, np.float64)
        better = total - by_part <= self.best_of_others
        self.best_of_others[better] = (total - by_part)[better]
        np.copyto(self.held_out, predictions, where=better[self.part, None])
        if not total < self.best_loss:
            return False
        self.best_loss, self.best_step = total, step
        return True
