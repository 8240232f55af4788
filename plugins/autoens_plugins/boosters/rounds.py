"""What all boosters share: their starting point, a learning rate sized to the time, and when to stop."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoens.plugin import Array, Job, Task, linked

TOTAL_RATE = 22.0  # rounds x learning rate that most tables need
FASTEST_RATE = 0.3  # the most that a learning rate is raised to, on average, to save rounds
FIRST_SHARE, LAST_RATE = 0.3, 0.36  # a raised rate starts at this share of its average, and rises to at most this
USUAL_SHARE = 0.9  # of the job's effort, for boosting
FEWEST_ROUNDS = 10
RATE_BETWEEN_CHECKS, FEWEST_BETWEEN_CHECKS, MOST_BETWEEN_CHECKS = 0.3, 2, 10  # as rounds x rate, and as rounds
PATIENCE, PATIENCE_SHARE = 1.2, 0.1  # as rounds x rate, and as a share of the rounds so far


@dataclass
class Rounds:
    """The plan and early stopping of one booster, whose trees predict offsets from `base` in units of `scale`."""

    job: Job
    seconds_each: float  # an estimate, from the table's shape alone
    share: float = USUAL_SHARE  # of the job's effort
    seconds_before: float = 0.0  # spent on binning

    def __post_init__(self) -> None:
        job, task = self.job, self.job.train
        self.outputs, self.link, self.scaling = task.n_scores, task.objective.link, task.scaling
        self.base, self.scale = self.scaling.restored(self.scaling.start), self.scaling.unit
        self.most, self.rate = int(job.params["rounds"]), float(job.params["learning_rate"])
        if job.effort is not None:
            affordable = max(int((self.share * job.effort - self.seconds_before) / self.seconds_each), FEWEST_ROUNDS)
            self.most = int(job.adapted("rounds", min(self.most, affordable)))
            needed = min(TOTAL_RATE / math.sqrt(self.outputs) / self.most, FASTEST_RATE)
            self.rate = job.adapted("learning_rate", max(self.rate, needed))
        if job.valid is None:
            without_validation = job.adapted("rounds", min(self.most, TOTAL_RATE / 2 / self.rate))
            self.most = int(job.chosen.get("rounds", without_validation))
            self.rate = job.adapted("learning_rate", job.chosen.get("rate", self.rate))
        self.planned = job.chosen.get("planned", self.most)
        self.stride = int(np.clip(RATE_BETWEEN_CHECKS / self.rate, FEWEST_BETWEEN_CHECKS, MOST_BETWEEN_CHECKS))
        self.best = 1

    def rising_rate(self, done: int) -> float:
        """The rate after this many rounds.

        A rate that was raised to save time starts below its mean and ends above it, so that a table that needs only a
        few rounds is not overshot.
        """
        first = min(max(self.job.params["learning_rate"], FIRST_SHARE * self.rate), self.rate)
        return min(first + 2 * (self.rate - first) * done / self.planned, max(LAST_RATE, self.rate))

    def labels(self, task: Task) -> Array:
        """The target as a booster's own objectives take it."""
        return self.scaling.standardised(task.y).astype(task.y.dtype)

    def start(self, count: int) -> Array:
        """The raw scores of `count` rows before the first tree."""
        return np.tile(self.scaling.start, (count, 1))

    @cached_property
    def _targets(self) -> Array:
        return self.scaling.standardised(self.job.train.targets)

    @cached_property
    def _row_factors(self) -> Array:
        """The weights, scaled so that the mean Hessian starts at 1 and the booster's penalties keep their meaning."""
        task = self.job.train
        usual = task.objective.curvature(self._targets, self.start(len(task)), self.scale).mean()
        return task.relative_weight[:, None] / usual

    def derivatives(self, scores: Array, _: object) -> tuple[Array, Array]:
        """The gradient and Hessian at the training rows' raw scores, for an objective that the booster lacks."""
        objective, at = self.job.train.objective, (self._targets, scores.reshape(len(scores), -1), self.scale)
        gradient, curvature = (self._row_factors * of(*at) for of in (objective.gradient, objective.curvature))
        return gradient.reshape(scores.shape), curvature.reshape(scores.shape)

    def due(self, done: int) -> bool:
        """Whether to score the validation rows after this many rounds."""
        return self.job.valid is not None and (done % self.stride == 0 or done in (1, self.most))

    def observe(self, done: int, predictions: Array, raw: bool) -> None:
        """Score the validation predictions for early stopping. They are `raw` if the link is still to be applied."""
        assert self.job.stopper
        scores = self.scaling.restored(predictions.reshape(len(predictions), -1))
        predictions = linked(scores, self.link) if raw else self.job.train.objective.completed(scores)
        if self.job.stopper.improved(done, predictions):
            self.best = done
            self.job.chosen |= {"rounds": done, "rate": self.rate, "planned": self.planned}

    def enough(self, done: int) -> bool:
        """Whether to stop: all rounds are done, validation has stopped improving, or time is up."""
        if self.job.valid is None:
            self.best = done
        self.job.used["rounds"] = self.best
        stale = done - self.best > PATIENCE / self.rate + PATIENCE_SHARE * self.best
        return done >= self.most or stale or self.job.clock.expired()
