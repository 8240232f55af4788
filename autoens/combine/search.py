"""Weights found on the metric itself, which needs no gradient."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from autoens.combine.weighted import Weighted
from autoens.core.blend import Blend
from autoens.core.combiner import LevelOne
from autoens.core.rows import Array


def best_single(level_one: LevelOne) -> Weighted:
    """Give all the weight to the candidate that is best by the run's metric.

    Parameters
    ----------
    level_one : LevelOne
    """
    risks = level_one.metric_risks()
    return Weighted(np.eye(len(risks))[risks.argmin()])


def search_weights(
    level_one: LevelOne, start: Any, steps: Iterable[float], movable: Array, shift: float = 0, least_gain: float = 0
) -> Any:
    """Improve a blend by pattern search, keeping the sum of its weights.

    Parameters
    ----------
    level_one : LevelOne
        Its metric is the one that is improved.
    start : Blend
        A dataclass with `weights`, and with `intercept` if `shift` is given.
    steps : iterable of float
        For each round, the share of the whole weight that is added to, then taken from, each candidate in turn.
    movable : ndarray of int
        Those candidates.
    shift : float, default=0
        How far a step of 1 moves the intercept.
    least_gain : float, default=0
        The share of the risk that a move must save.

    Returns
    -------
    Blend
        Never worse than `start`.
    """

    def reweighted(candidate: int, change: float) -> Any:
        weights, total = best.weights.copy(), best.weights.sum()
        weights[candidate] = max(weights[candidate] + change * total, 0)
        return replace(best, weights=weights * total / weights.sum()) if weights.any() else best

    def neighbours(step: float) -> Iterator[Any]:
        for change in (step, -step):
            yield from (reweighted(candidate, change) for candidate in movable)
            if shift:
                yield replace(best, intercept=best.intercept + change * shift)

    def risk(blend: Blend) -> float:
        return level_one.metric.risk(level_one.task, level_one.blended(blend))

    best, least = start, risk(start)
    for step in steps:
        for neighbour in neighbours(step):
            if (found := risk(neighbour)) + least_gain * abs(found) < least:
                best, least = neighbour, found
    return best
