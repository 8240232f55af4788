"""What all boosters share: their starting point, a learning rate sized to the time, and when to stop."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from autoens import Array, Job, link_for, linked

TOTAL_RATE = 22.0  # rounds x learning rate that most tables need
FASTEST_RATE = 0.3
FIRST_SHARE = 0.3  # of a hurried rate


@dataclass
class Rounds:
    """Boosters learn departures from `base`, in units of `scale`."""

    job: Job
    seconds_each: float  # an estimate, from the table's shape alone
    share: float = 0.9  # of the job's effort
    seconds_before: float = 0.0  # spent on binning

    def __post_init__(self) -> None:
        job, task = self.job, self.job.train
        self.outputs = task.n_classes if task.n_classes > 2 else 1
        self.link, self.scale = link_for(task.n_classes), 1.0 if task.n_classes else float(task.y.std()) or 1.0
        if task.n_classes:
            logs = np.log(task.base_rate)
            self.base = logs if task.n_classes > 2 else logs[1:] - logs[0]
        else:
            self.base = np.array([np.median(task.y)]) if job.loss == "absolute" else task.base_rate
        self.most, self.rate = int(job.params["rounds"]), float(job.params["learning_rate"])
        if job.effort is not None:
            affordable = max(int((self.share * job.effort - self.seconds_before) / self.seconds_each), 10)
            self.most = int(job.adapted("rounds", min(self.most, affordable)))
            hurried = min(TOTAL_RATE / math.sqrt(self.outputs) / self.most, FASTEST_RATE)
            self.rate = job.adapted("learning_rate", max(self.rate, hurried))
        if job.valid is None:
            unguided = job.adapted("rounds", min(self.most, TOTAL_RATE / 2 / self.rate))
            self.most = int(job.chosen.get("rounds", unguided))
            self.rate = job.adapted("learning_rate", job.chosen.get("rate", self.rate))
        self.planned = job.chosen.get("planned", self.most)
        self.stride = int(np.clip(0.3 / self.rate, 2, 10))
        self.best = 1

    def rising_rate(self, done: int) -> float:
        """A hurried rate starts low and rises to keep its mean, which spares the tables that need few rounds."""
        first = min(max(self.job.params["learning_rate"], FIRST_SHARE * self.rate), self.rate)
        return min(first + 2 * (self.rate - first) * done / self.planned, max(1.2 * FASTEST_RATE, self.rate))

    @property
    def labels(self) -> Array:
        task = self.job.train
        return task.y if task.n_classes else (task.y - self.base) / self.scale

    def start(self, count: int) -> Array:
        """The raw scores of `count` rows before the first tree."""
        return np.tile(self.base * bool(self.job.train.n_classes), (count, 1))

    def due(self, done: int) -> bool:
        """Whether to score the validation rows after this many rounds."""
        return self.job.valid is not None and (done % self.stride == 0 or done in (1, self.most))

    def observe(self, done: int, predictions: Array, raw: bool) -> None:
        """Note the validation rows' scores, which the booster may already have turned into probabilities."""
        assert self.job.stopper
        predictions = predictions.reshape(len(predictions), -1)
        if not self.job.train.n_classes:
            predictions = self.base + self.scale * predictions
        elif raw:
            predictions = linked(predictions, self.link)
        elif self.outputs == 1:
            predictions = np.hstack([1 - predictions, predictions])
        if self.job.stopper.improved(done, predictions):
            self.best = done
            self.job.chosen |= {"rounds": done, "rate": self.rate, "planned": self.planned}

    def enough(self, done: int) -> bool:
        if self.job.valid is None:
            self.best = done
        self.job.used["rounds"] = self.best
        stale = done - self.best > 1.2 / self.rate + self.best / 10
        return done >= self.most or stale or self.job.clock.expired()
