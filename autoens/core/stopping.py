"""When a fit stops: at its deadline, or at its best step."""

import math
import time
from dataclasses import dataclass

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task

QUARTERS = 4


@dataclass
class Deadline:
    """A fit's deadline. It records how many checks came before it, so that a retraining stops at the same step."""

    moment: float = math.inf
    expires_at_check: int | None = None
    checks: int = 0

    def expired(self) -> bool:
        """Say whether the learner must stop now."""
        self.checks += 1
        if self.expires_at_check is None and time.time() >= self.moment:
            self.expires_at_check = self.checks
        return bool(self.stopped_at)

    @property
    def stopped_at(self) -> int:
        """The check at which it expired, or 0."""
        return self.expires_at_check if self.expires_at_check and self.checks >= self.expires_at_check else 0


class Stopper:
    """Early stopping that does not flatter the validation rows.

    The model keeps the step that was best on all of them. But each quarter of the rows is predicted by the step that
    was best on the other three, so no held-out prediction was chosen by its own label.
    """

    def __init__(self, valid: Task) -> None:
        self.valid = valid
        self.quarter = np.unique(valid.units, return_inverse=True)[1] % QUARTERS
        self._least, self._least_without = math.inf, np.full(QUARTERS, np.inf)
        self.best_without: list[Array] = []  # for each quarter, all the predictions of the step that the others chose

    def improved(self, step: int, predictions: Array) -> bool:
        """Take note of one step's predictions for the validation rows, and say whether they are the best yet."""
        by_quarter = np.bincount(self.quarter, self.valid.losses(predictions), QUARTERS)
        total = by_quarter.sum()
        better = total - by_quarter <= self._least_without
        self._least_without[better] = (total - by_quarter)[better]
        if better.any() or not self.best_without:
            kept = np.array(predictions, np.float64)
            earlier = self.best_without or [kept] * QUARTERS
            self.best_without = [kept if is_better else old for is_better, old in zip(better, earlier, strict=True)]
        if not total < self._least:
            return False
        self._least = total
        return True

    def assembled(self, by_quarter: list[Array]) -> Array:
        """Take each row from the predictions that were chosen without its quarter."""
        return np.choose(self.quarter[:, None], by_quarter)
