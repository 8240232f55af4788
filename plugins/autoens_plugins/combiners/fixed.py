"""Combiners that learn nothing: their weights are equal, or set by hand."""

from __future__ import annotations

import numpy as np

from autoens import Array, AutoEnsError, LevelOne, Votes, Weighted


def _shares(level: LevelOne) -> Array:
    weights = np.array(level.options.get("weights", np.ones(len(level.predictions))), float)
    if not weights.any():
        raise AutoEnsError("no learner with a weight above 0 could be fitted")
    return weights / weights.sum()


def mean(level: LevelOne) -> Weighted:
    return Weighted(_shares(level))


def vote(level: LevelOne) -> Votes:
    return Votes(_shares(level))


def mixture(level: LevelOne) -> Weighted:
    """What the mean of linear models' parameters predicts: for classes, the mean of their log probabilities."""
    return Weighted(_shares(level), in_logs=bool(level.task.n_classes), floor=1e-300)
