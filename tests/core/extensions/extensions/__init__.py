"""A stranger's package: three objectives, a kind of column, and a learner with a plain model of its own."""

import re
from dataclasses import dataclass

import numpy as np

from autoens.plugin import AutoEnsError, ColumnEncoder, Deferred, Learner, Objective, Regression, hookimpl, storable


@storable("extensions.huber")
@dataclass(frozen=True)
class Huber(Regression):
    delta: float

    name = "huber"

    @classmethod
    def for_target(cls, y, inferred):
        return cls(float(np.median(np.abs(y - np.median(y)))) / 2)

    def loss(self, targets, predictions, unit=1.0):
        size, delta = np.abs(predictions - targets)[:, 0], self.delta / unit
        return np.where(size < delta, size**2 / 2, delta * (size - delta / 2))

    def gradient(self, targets, scores, unit=1.0):
        return np.clip(scores - targets, -self.delta / unit, self.delta / unit)

    def curvature(self, targets, scores, unit=1.0):
        return self.delta / unit / np.maximum(np.abs(scores - targets), self.delta / unit)


@storable("extensions.exp")
@dataclass(frozen=True)
class Exp:
    def predictions(self, scores):
        return np.exp(scores)


@storable("extensions.counts")
@dataclass(frozen=True)
class Counts(Objective):
    name = kind = "counts"
    link = Exp()

    @classmethod
    def for_target(cls, y, inferred):
        if y.min() < 0:
            raise AutoEnsError("counts cannot be negative")
        return cls()

    def scores_of(self, predictions):
        return np.log(predictions)

    def loss(self, targets, predictions, unit=1.0):
        return (predictions - targets + targets * np.log(np.maximum(targets, 1e-9) / predictions))[:, 0]

    def gradient(self, targets, scores, unit=1.0):
        return np.exp(scores) - targets

    def curvature(self, targets, scores, unit=1.0):
        return np.exp(scores)


@storable("extensions.quartiles")
@dataclass(frozen=True)
class Quartiles(Regression):
    name = kind = "quartiles"
    levels = np.array([0.25, 0.5, 0.75])
    width = 3

    def baseline(self, task):
        return np.quantile(task.y, self.levels)

    def loss(self, targets, predictions, unit=1.0):
        return ((targets - predictions) * (self.levels - (targets < predictions))).sum(axis=1)

    def gradient(self, targets, scores, unit=1.0):
        return (targets < scores) - self.levels

    def curvature(self, targets, scores, unit=1.0):
        return np.full(scores.shape, 0.5)


@storable("extensions.colour")
@dataclass(frozen=True)
class Colour(ColumnEncoder):
    kind = "colour"

    @classmethod
    def recognises(cls, name, cells):
        return all(re.fullmatch("#[0-9a-f]{6}", cell) for cell in cells if cell)

    def encode(self, cells):
        valid = [cell if re.fullmatch("#[0-9a-f]{6}", cell or "") else None for cell in cells]
        return np.array([list(bytes.fromhex(cell[1:])) if cell else [np.nan] * 3 for cell in valid])


@hookimpl
def autoens_objectives():
    return [Huber, Counts, Quartiles]


@hookimpl
def autoens_encoders():
    return [Colour]


@hookimpl
def autoens_learners():
    portfolio = [{"waves": 7}, {"waves": 3}]
    fit, crash = Deferred("extensions.waves:fit"), Deferred("extensions.waves:crash")
    return [
        Learner("waves", fit, defaults={"waves": 1}, tasks=("regression",), portfolio=portfolio),
        Learner("crash", crash, tasks=("multiclass",)),
    ]


@hookimpl
def autoens_models():
    from extensions.waves import Waves

    return [Waves]
