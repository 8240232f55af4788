"""Combiners that learn nothing: their weights are equal, or set by hand."""

import numpy as np

from autoens.plugin import Array, AutoEnsError, LevelOne, LinkedSum, Votes, Weighted


def _shares(level_one: LevelOne) -> Array:
    weights = np.array(level_one.options.get("weights", np.ones(len(level_one.predictions))), float)
    if not weights.any():
        raise AutoEnsError("no learner with a weight above 0 could be fitted")
    return weights / weights.sum()


def mean(level_one: LevelOne) -> Weighted:
    """Average the predictions."""
    return Weighted(_shares(level_one))


def vote(level_one: LevelOne) -> Votes:
    """Count the votes for each class."""
    return Votes(_shares(level_one))


def mixture(level_one: LevelOne) -> LinkedSum:
    """What the mean of linear models' parameters predicts: the mean of their scores."""
    return LinkedSum(_shares(level_one), np.zeros(level_one.task.n_scores), level_one.task.objective)
