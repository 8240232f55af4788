"""Rows with their target, weights, groups and time order, kept aligned through every split."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from autoens.core.objective import Objective, Scaling
from autoens.core.rows import NO_COLUMNS, Array, Rows


def some_of(count: int, size: int, seed: int = 0) -> Array:
    """At most `size` of `count` positions, at random and in order."""
    return np.sort(np.random.default_rng(seed).choice(count, min(count, size), replace=False))


@dataclass(frozen=True, eq=False)
class Task:
    """Rows, with what is to be predicted of them.

    Parameters
    ----------
    rows : Rows
    y : ndarray of shape (rows,)
        Positions among the classes (int64), or numbers (float64). A part of a task may lack some classes.
    objective : Objective
    weight : ndarray of shape (rows,), optional
        Positive.
    groups : ndarray of shape (rows,), optional
        Integers from 0. The rows of a group are never split.
    time : ndarray of shape (rows,), optional
        Integer ranks. Equal ranks are simultaneous.
    """

    rows: Rows
    y: Array
    objective: Objective
    weight: Array | None = None
    groups: Array | None = None
    time: Array | None = None

    @classmethod
    def of_target(cls, y: Array, objective: Objective, weight: Array | None = None) -> Task:
        """Make a task with no columns, which is all that a metric needs."""
        return cls(Rows(np.empty((len(y), 0), np.float32), NO_COLUMNS), y, objective, weight)

    def without_columns(self) -> Task:
        """Drop the columns, which makes `take` cheap."""
        return replace(self, rows=Rows(np.empty((len(self), 0), np.float32), NO_COLUMNS))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_classes(self) -> int:
        """The number of classes, or 0."""
        return self.objective.n_classes

    @property
    def width(self) -> int:
        """The number of columns in a prediction."""
        return self.objective.width

    @property
    def n_scores(self) -> int:
        """The number of raw scores that a model needs for a row."""
        return self.objective.n_scores

    @cached_property
    def targets(self) -> Array:
        """What a perfect model would predict: one-hot classes, or the numbers as one column."""
        return self.objective.targets(self.y)

    @cached_property
    def relative_weight(self) -> Array:
        """The weights with a mean of 1; all ones where none were given."""
        return np.ones(len(self)) if self.weight is None else self.weight / self.weight.mean()

    @property
    def units(self) -> Array:
        """A label for each row, shared by the rows that must stay together."""
        return np.arange(len(self)) if self.groups is None else self.groups

    @cached_property
    def base_rate(self) -> Array:
        """The mean of `targets`. A class's share is never quite 0."""
        return self.objective.base_rate(self)

    @cached_property
    def scaling(self) -> Scaling:
        """The units in which a learner should fit these rows."""
        return self.objective.scaling(self)

    def centred(self, train: Task | None = None) -> Array:
        """Give the targets for a least-squares fit, as rows x `n_scores`, in the units of `train` or their own."""
        train = train or self
        return ((self.targets - train.base_rate) / train.scaling.unit)[:, -self.n_scores :]

    def losses(self, predictions: Array) -> Array:
        """Give each row's weighted loss."""
        return self.objective.loss(self.targets, predictions) * self.relative_weight

    def take(self, index: Array | slice) -> Task:
        """Select rows by their positions, a mask or a slice."""
        weight, groups, time = (None if part is None else part[index] for part in (self.weight, self.groups, self.time))
        return replace(self, rows=self.rows.take(index), y=self.y[index], weight=weight, groups=groups, time=time)

    def sample(self, size: int, seed: int = 0) -> Task:
        """Select at most `size` random rows."""
        return self if len(self) <= size else self.take(some_of(len(self), size, seed))

    @property
    def fingerprint(self) -> str:
        """A short hash of the data."""
        return self.digest[:16]

    @cached_property
    def digest(self) -> str:
        """The whole hash. It is never stored, so it can serve as a key that only the data gives."""
        words = None if self.rows.words is None else self.rows.words.indices
        digest = hashlib.sha256()
        for part in (self.rows.values, words, self.y, self.weight, self.groups, self.time):
            digest.update(b"-" if part is None else np.ascontiguousarray(part).data)
        return digest.hexdigest()
