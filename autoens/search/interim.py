"""A quick blend of the candidates so far, which tells the search what is paying."""

import math
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

import numpy as np

from autoens.combine.pool import pool
from autoens.core.clock import Clock
from autoens.core.link import linked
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
SMALL_SHARE, FAR_BEHIND = 0.1, 0.25
SHARES = (0.3, 0.6, 1.0)  # none is 0, so that trials which gain nothing are still ranked


def is_worse(losses: Array, others: Array, margin: float) -> bool:
    """Whether row losses exceed others by this share and a standard error, on the rows where they are not NaN."""
    seen = ~np.isnan(losses)
    excess = losses[seen] - others[seen]
    return len(excess) > 1 and bool(
        excess.mean() - excess.std() / math.sqrt(len(excess)) > margin * abs(others[seen].mean())
    )


class Blended(NamedTuple):
    """One blend's results."""

    weights: dict[Trial, float]  # they sum to 1
    score: float
    losses: Array  # by row


class InterimBlend:
    """The pool of the finished trials, on a sample of the held-out rows. It is fitted beside the scheduling thread."""

    def __init__(self, plan: Plan, metric: Metric, clock: Clock) -> None:
        self.metric, self.clock = metric, clock
        self.among = some_of(len(plan.predicted), max(MOST_CELLS // plan.task.width, FEWEST_ROWS))
        self.sample = plan.task.without_columns().take(plan.predicted[self.among])
        self.weights: dict[Trial, float] = {}
        self.score = self._standard_error = math.nan
        self._losses: list[float] = []
        self._waiting: list[Trial] = []
        self._running: Future[Blended] | None = None

    def sampled(self, trial: Trial) -> Array:
        """Its predictions for the sample; NaN for rows of folds that it has not fitted."""
        return trial.held_out[self.among]

    def row_losses(self, trial: Trial) -> Array:
        """The losses of those predictions."""
        return self.sample.losses(self.sampled(trial))

    def add(self, trial: Trial) -> None:
        """Have one more candidate in the next blend."""
        self._waiting.append(trial)

    def update(self, wait: bool) -> list[Trial]:
        """Take in a blend that is ready, and start the next. Returns the trials that are no longer worth keeping."""
        dropped = []
        while True:
            if self._running and (wait or self._running.done()):
                dropped += self._adopt(self._running.result())
                self._running = None
            if self._running or not self._waiting:
                return dropped
            self._running, self._waiting = self.clock.aside(partial(self._blend, [*self.weights, *self._waiting])), []

    def _blend(self, trials: list[Trial]) -> Blended:
        level_one = level_one_of(trials, self.metric, {"trim": False}, self.among)
        blend = pool(level_one)
        blended, weights = level_one.blended(blend), blend.weights / blend.weights.sum()
        weighted = dict(zip(trials, weights, strict=True))
        return Blended(weighted, self.metric(level_one.task, blended), level_one.task.losses(blended))

    def _adopt(self, blended: Blended) -> list[Trial]:
        self.weights, self.score, losses = blended
        self._losses.append(losses.mean())
        self._standard_error = losses.std() / math.sqrt(len(losses))
        if len(self.weights) <= MOST_KEPT:
            return []
        ranked = sorted(self.weights, key=lambda trial: (-self.weights[trial], self.row_losses(trial).mean()))
        self.weights = {trial: weight for trial, weight in self.weights.items() if trial in ranked[:MOST_KEPT]}
        return ranked[MOST_KEPT:]

    def _mixed(self, members: list[Trial], predictions: Array, shares: Sequence[float]) -> tuple[Array, list[Array]]:
        """The row losses of the members' blend: alone, and with each of these shares given to other predictions."""
        objective, weights = self.sample.objective, [self.weights[member] for member in members]
        rest = np.average([objective.scores_of(self.sampled(member)) for member in members], 0, weights)
        step = objective.scores_of(predictions) - rest
        mixed = [self.sample.losses(linked(rest + share * step, objective.link)) for share in shares]
        return self.sample.losses(linked(rest, objective.link)), mixed

    def loss_with(self, learner: str, predictions: Array | None) -> float:
        """The loss of the other learners' blend once these `sampled` predictions, if any, have a fair share in it."""
        others = [trial for trial, weight in self.weights.items() if weight and trial.candidate.learner != learner]
        if not others:
            return math.nan if predictions is None else float(np.nanmean(self.sample.losses(predictions)))
        if predictions is None:
            return float(self._mixed(others, self.sampled(others[0]), ())[0].mean())
        alone, mixed = self._mixed(others, predictions, SHARES)
        return float(alone.mean() + min(np.nanmean(losses - alone) for losses in mixed))

    def is_useless(self, trial: Trial) -> bool:
        """Whether a trial's first folds are far behind the best member, and harm the blend even at a small share."""
        members = [member for member, weight in self.weights.items() if weight]
        alone, (with_some,) = self._mixed(members, self.sampled(trial), (SMALL_SHARE,))
        best = min(map(self.row_losses, members), key=np.mean)
        return is_worse(self.row_losses(trial), best, FAR_BEHIND) and is_worse(with_some, alone, 0)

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
