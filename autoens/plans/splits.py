"""Ways to part a task's rows. None of them splits a group or lets a fit see the future."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from autoens.core.errors import AutoEnsError, one_line
from autoens.core.rows import Array
from autoens.core.task import Task

SIZE_BANDS = 32  # groups are also stratified by their size, in powers of two
FIRST_PERIOD = 0.5  # of the rows; a fold that learns from less is too unlike the final model, and misses the seasons


class Split(NamedTuple):
    train: Array
    valid: Array


def turns(task: Task, seed: int | tuple[int, ...], within: Array | None = None, strata: Array | None = None) -> Array:
    """Each row's turn when whole groups are dealt out at random, one stratum after another.

    The strata are the objective's, unless they are given. Each label of `within` has strata of its own.
    """
    strata = task.objective.strata(task) if strata is None else strata
    if within is not None:
        strata = strata + within * (strata.max() + 1)
    unit = np.arange(len(task))
    if task.groups is not None:
        _, first, unit = np.unique(task.groups, return_index=True, return_inverse=True)
        strata = strata[first] * SIZE_BANDS + np.log2(np.bincount(unit)).astype(np.int64)
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    narrow = strata[shuffled].astype(np.min_scalar_type(strata.max()))  # NumPy sorts narrow integers in linear time
    turn = np.empty(len(strata), np.int64)
    turn[shuffled[np.argsort(narrow, kind="stable")]] = np.arange(len(strata))
    return turn[unit]


def evenly(turn: Array, share: float) -> Array:
    """Which rows have one of an evenly spaced share of the turns."""
    return np.floor((turn + 1) * share + 1e-9) > np.floor(turn * share + 1e-9)


def unit_name(task: Task) -> str:
    return "rows" if task.groups is None else "groups"


def by_labels(fold: Array) -> list[Split]:
    return [Split(np.flatnonzero(fold != label), np.flatnonzero(fold == label)) for label in range(fold.max() + 1)]


def folds(
    task: Task, count: int, seed: int | tuple[int, ...], within: Array | None = None, first: float = FIRST_PERIOD
) -> list[Split]:
    """V folds; with a time order, each period after the `first` share of the rows is predicted from all before it."""
    if task.time is not None:
        return _forward(task, np.linspace(max(first, 1 / (count + 1)), 1, count + 1)[:-1], seed)
    return by_labels(turns(task, seed, within) % count)


def holdout(task: Task, share: float, seed: int) -> list[Split]:
    if task.time is not None:
        return _forward(task, np.array([1 - share]), seed)
    held = evenly(turns(task, seed), share)
    return [Split(np.flatnonzero(~held), np.flatnonzero(held))]


def _forward(task: Task, starts: Array, seed: int | tuple[int, ...]) -> list[Split]:
    assert task.time is not None
    moments = np.unique(task.time)
    if len(moments) < 2:
        raise AutoEnsError("the time column has only one value, so there is no later period to predict")
    edges = np.unique(np.maximum(np.quantile(task.time, starts, method="higher"), moments[1]))
    period = np.searchsorted(edges, task.time, side="right") - 1
    splits = []
    for index in range(len(edges)):
        before, during = period < index, period == index
        if task.groups is not None:
            before, during = _apart(task, before, during, index, seed)
        if before.any() and during.any():
            splits.append(Split(np.flatnonzero(before), np.flatnonzero(during)))
    return splits


def _apart(task: Task, before: Array, during: Array, index: int, seed: int | tuple[int, ...]) -> tuple[Array, Array]:
    """Of the groups on both sides of a cut in time, every third is predicted, and the others are learned from."""
    spanning = np.intersect1d(task.units[before], task.units[during])
    predicted = np.roll(np.random.default_rng(seed).permutation(spanning), index)[::3]
    learned = np.setdiff1d(spanning, predicted)
    return before & ~np.isin(task.units, predicted), during & ~np.isin(task.units, learned)


def among(cv: Any, kept: Array | None) -> Any:
    """Splits that name the caller's rows, for a task that has kept only some of them."""
    if kept is None or not (isinstance(cv, Iterable) or hasattr(cv, "test_fold")):
        return cv

    def placed(side: Any) -> Array:
        return np.flatnonzero(np.isin(kept, np.flatnonzero(side) if np.asarray(side).dtype == bool else side))

    with _reading_cv():
        pairs = cv if isinstance(cv, Iterable) else cv.split()
        splits = [Split(placed(train), placed(valid)) for train, valid in pairs]
    return [split for split in splits if len(split.valid)]


@contextmanager
def _reading_cv() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError, IndexError) as error:
        raise AutoEnsError(f"cv must be a count, a splitter or pairs of row positions: {one_line(error)}") from error


def from_splitter(splitter: Any, task: Task) -> list[Split]:
    """The splits of a scikit-learn splitter or of a list of index pairs, checked against groups and time."""
    with _reading_cv():
        if hasattr(splitter, "split"):
            grouped = {} if task.groups is None else {"groups": task.groups}
            splitter = splitter.split(task.rows.values, task.y, **grouped)
        positions = np.arange(len(task))
        splits = [Split(positions[np.asarray(train)], positions[np.asarray(valid)]) for train, valid in splitter]
    if not splits or not all(len(train) and len(valid) for train, valid in splits):
        raise AutoEnsError("cv must give at least one split, each with rows to learn from and rows to predict")
    for train, valid in splits:
        if np.isin(task.units[valid], task.units[train]).any():
            raise AutoEnsError("cv puts a row or a group on both sides of a split; use a count or a group splitter")
        if task.time is not None and task.time[train].max() > task.time[valid].min():
            raise AutoEnsError("cv learns from rows later than those it predicts; use a count or a time splitter")
    return splits
