"""A quick blend of the candidates so far, which tells the search what is paying."""

from __future__ import annotations

import math
from collections import Counter

from autoens.combine.pool import pool
from autoens.core.rows import Array
from autoens.core.stopping import row_losses
from autoens.core.task import some_of
from autoens.engine.attempt import Attempt, level_one
from autoens.metrics import Metric
from autoens.plans.plan import Plan

MOST_CELLS = 16_000
MOST_KEPT = 40
FEWEST_BEFORE_STOPPING = 12


class Standings:
    def __init__(self, plan: Plan, metric: Metric) -> None:
        self.metric = metric
        self.among = some_of(len(plan.predicted), max(MOST_CELLS // plan.task.width, 1500))
        self.sample = plan.task.take(plan.predicted[self.among])
        self.weights: dict[Attempt, float] = {}
        self.score = math.nan
        self._losses: list[float] = []

    def row_losses(self, attempt: Attempt) -> Array:
        """NaN for rows of folds that it has not fitted."""
        return row_losses(self.sample, attempt.held_out[self.among], self.metric.loss)

    def add(self, attempt: Attempt) -> list[Attempt]:
        """Blend again with one more candidate. Returns those no longer worth keeping."""
        attempts = [*self.weights, attempt]
        level = level_one(attempts, self.metric, {"trim": False}, self.among)
        blend = pool(level)
        blended = level.blended(blend)
        self.weights = dict(zip(attempts, blend.weights / blend.weights.sum(), strict=True))
        self.score = self.metric(level.task, blended)
        self._losses.append(row_losses(level.task, blended, self.metric.loss).mean())
        if len(attempts) <= MOST_KEPT:
            return []
        least = min(attempts, key=lambda other: (self.weights[other], -self.row_losses(other).mean()))
        del self.weights[least]
        return [least]

    def shares(self, key: str | None = None) -> Counter[object]:
        """The weight earned by each learner, or by each value of a parameter."""
        earned: Counter[object] = Counter()
        for attempt, weight in self.weights.items():
            earned[attempt.candidate.params.get(key) if key else attempt.candidate.learner] += weight  # type: ignore[assignment]
        return earned

    @property
    def has_levelled_off(self) -> bool:
        """Whether the later half of the candidates gained no more than chance would give."""
        if len(self._losses) < FEWEST_BEFORE_STOPPING:
            return False
        earlier, latest = self._losses[len(self._losses) // 2 - 1], self._losses[-1]
        return earlier - latest <= earlier * (0.002 + 3 / len(self.sample)) + 1e-4 * self._losses[0]
