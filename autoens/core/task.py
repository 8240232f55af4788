"""Rows with their target, weights, groups and time order, kept aligned through every split."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from autoens.core.rows import NO_COLUMNS, Array, Rows

TaskKind: TypeAlias = Literal["binary", "multiclass", "regression"]
TASK_KINDS: tuple[TaskKind, ...] = get_args(TaskKind)


def some_of(count: int, size: int, seed: int = 0) -> Array:
    """At most `size` of `count` positions, at random and in order."""
    return np.sort(np.random.default_rng(seed).choice(count, min(count, size), replace=False))


@dataclass(frozen=True, eq=False)
class Task:
    rows: Rows
    y: Array  # class positions (int64), or numbers (float64)
    n_classes: int = 0  # 0 for regression; a part of a task may lack some classes
    weight: Array | None = None  # positive float64
    groups: Array | None = None  # integers from 0; rows of one group are never split
    time: Array | None = None  # integer ranks; equal ranks are simultaneous
    labels: tuple[Any, ...] = ()  # the user's name for each class
    positive: int = 1  # of two classes, the one that one-class metrics and the threshold are about

    @classmethod
    def of_target(cls, y: Array, n_classes: int, weight: Array | None = None) -> Task:
        """A task with no columns, which is all that a metric needs."""
        return cls(Rows(np.empty((len(y), 0), np.float32), NO_COLUMNS), y, n_classes, weight)

    def without_columns(self) -> Task:
        return replace(self, rows=Rows(np.empty((len(self), 0), np.float32), NO_COLUMNS))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def kind(self) -> TaskKind:
        return "regression" if not self.n_classes else "binary" if self.n_classes == 2 else "multiclass"

    @property
    def width(self) -> int:
        """The number of columns in a prediction."""
        return self.n_classes or 1

    @cached_property
    def targets(self) -> Array:
        """What a perfect model would predict: one-hot classes, or the numbers as one column."""
        return np.eye(self.n_classes, dtype=np.float32)[self.y] if self.n_classes else self.y[:, None]

    @cached_property
    def relative_weight(self) -> Array:
        """The weights with a mean of 1; all ones where none were given."""
        return np.ones(len(self)) if self.weight is None else self.weight / self.weight.mean()

    @property
    def units(self) -> Array:
        """A label per row that is shared by the rows that must stay together."""
        return np.arange(len(self)) if self.groups is None else self.groups

    @cached_property
    def base_rate(self) -> Array:
        """The prediction that needs no skill: the mean, or each class's share, which is never quite 0."""
        if not self.n_classes:
            return np.array([np.average(self.y, weights=self.weight)])
        counts = np.maximum(np.bincount(self.y, self.relative_weight, self.n_classes), 1e-2)
        return counts / counts.sum()

    def take(self, index: Array | slice) -> Task:
        weight, groups, time = (None if part is None else part[index] for part in (self.weight, self.groups, self.time))
        return replace(self, rows=self.rows.take(index), y=self.y[index], weight=weight, groups=groups, time=time)

    def sample(self, size: int, seed: int = 0) -> Task:
        """At most `size` random rows."""
        return self if len(self) <= size else self.take(some_of(len(self), size, seed))

    @cached_property
    def fingerprint(self) -> str:
        words = None if self.rows.words is None else self.rows.words.indices
        digest = hashlib.sha256()
        for part in (self.rows.values, words, self.y, self.weight, self.groups, self.time):
            digest.update(b"-" if part is None else np.ascontiguousarray(part).data)
        return digest.hexdigest()[:16]
