"""A quick blend of the candidates so far, which tells the search what is paying."""

import math
from collections import Counter

from autoens.combine.pool import pool
from autoens.core.metric import Metric
from autoens.core.rows import Array
from autoens.core.task import some_of
from autoens.engine.trial import Trial, level_one_of
from autoens.plans.plan import Plan

MOST_CELLS = 16_000
FEWEST_ROWS = 1500
MOST_KEPT = 40  # trials
# A gain counts if it exceeds the sum of these shares: of the loss, of its standard error, and of the first loss.
# Picking among ever more random folds gains a little for ever, which is what the standard error allows for.
LEAST_GAIN, GAIN_BY_CHANCE, LEAST_GAIN_OF_FIRST = 0.002, 0.25, 1e-4
FEWEST_BEFORE_STOPPING = 12


class InterimBlend:
    """The pool of the finished trials, on a sample of the held-out rows."""

    def __init__(self, plan: Plan, metric: Metric) -> None:
        self.metric = metric
        self.among = some_of(len(plan.predicted), max(MOST_CELLS // plan.task.width, FEWEST_ROWS))
        self.sample = plan.task.take(plan.predicted[self.among])
        self.weights: dict[Trial, float] = {}
        self.score = self._standard_error = math.nan
        self._losses: list[float] = []

    def row_losses(self, trial: Trial) -> Array:
        """NaN for rows of folds that it has not fitted."""
        return self.sample.losses(trial.held_out[self.among])

    def add(self, trial: Trial) -> list[Trial]:
        """Blend again with one more candidate. Returns those no longer worth keeping."""
        trials = [*self.weights, trial]
        level_one = level_one_of(trials, self.metric, {"trim": False}, self.among)
        blend = pool(level_one)
        blended = level_one.blended(blend)
        self.weights = dict(zip(trials, blend.weights / blend.weights.sum(), strict=True))
        self.score = self.metric(level_one.task, blended)
        losses = level_one.task.losses(blended)
        self._losses.append(losses.mean())
        self._standard_error = losses.std() / math.sqrt(len(losses))
        if len(trials) <= MOST_KEPT:
            return []
        least = min(trials, key=lambda other: (self.weights[other], -self.row_losses(other).mean()))
        del self.weights[least]
        return [least]

    def shares(self, key: str | None = None) -> Counter[object]:
        """The weight earned by each learner, or by each value of a parameter."""
        earned: Counter[object] = Counter()
        for trial, weight in self.weights.items():
            earned[trial.candidate.params.get(key) if key else trial.candidate.learner] += weight  # type: ignore[assignment]
        return earned

    @property
    def has_levelled_off(self) -> bool:
        """Whether the later half of the candidates gained no more than chance would give."""
        if len(self._losses) < FEWEST_BEFORE_STOPPING:
            return False
        earlier, latest = self._losses[len(self._losses) // 2 - 1], self._losses[-1]
        least = (
            LEAST_GAIN * abs(earlier) + GAIN_BY_CHANCE * self._standard_error + LEAST_GAIN_OF_FIRST * self._losses[0]
        )
        return earlier - latest <= least
