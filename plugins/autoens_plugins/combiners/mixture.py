"""AVGM and SAVGM (Zhang, Duchi and Wainwright 2013): one linear model per shard, and the mean of their parameters."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from autoens.plugin import (
    Array,
    AutoEnsError,
    Constant,
    Foreign,
    Job,
    Learner,
    Linear,
    Model,
    Plan,
    Task,
    without_gaps,
)

STAND_IN_ROWS = 8  # see `_with_every_class`


def fit_shard(learner: Learner, job: Job) -> Model:
    """Fit a model whose parameters line up with the other shards', even if classes or values are missing here."""
    train = _with_every_class(job.train)
    if train.rows.source is not None:
        train = replace(train, rows=replace(train.rows, source=without_gaps(train.rows.source, train.rows)))
    assert learner.on_share
    params = job.params | learner.on_share(job.params, job.share)  # the same penalty per row as all rows would have
    job.used |= {name: value for name, value in params.items() if value is not job.params.get(name)}
    model = learner.fit(replace(job, train=train, params=params, effort=None))  # with an effort, it might sample rows
    return replace(model, saw_gaps=False, offers_gaps=False) if isinstance(model, Foreign) else model


def _with_every_class(task: Task) -> Task:
    """Give each absent class the weight of half a row, spread over a few copied rows, to keep its parameters finite."""
    absent = np.setdiff1d(np.arange(task.n_classes), task.y).astype(task.y.dtype)
    if not len(absent):
        return task
    stand_ins = np.tile(np.linspace(0, len(task) - 1, STAND_IN_ROWS).astype(int), len(absent))
    weight = np.ones(len(task)) if task.weight is None else task.weight
    return replace(
        task.take(np.append(np.arange(len(task)), stand_ins)),
        y=np.append(task.y, np.repeat(absent, STAND_IN_ROWS)),
        weight=np.append(weight, np.full(len(stand_ins), weight.mean() / 2 / STAND_IN_ROWS)),
    )


def mixture_weights(plan: Plan, subsets: Sequence[int | None]) -> Array:
    """Each fit's weight, from its count of rows.

    With subsamples of ratio r, the weights give SAVGM's (mean of shards - r * mean of subsamples) / (1 - r).
    """
    sizes, is_subsample = plan.sizes[np.array(subsets)], np.array(subsets) >= plan.n_subsets
    if is_subsample.all() or not is_subsample.any():
        return sizes / sizes.sum()
    whole, sampled = sizes[~is_subsample], sizes[is_subsample]
    ratio = sampled.mean() / whole.mean()
    if ratio >= 1:
        raise AutoEnsError("the subsamples are as large as their shards; use fewer shards or a smaller subsample")
    return sizes * np.where(is_subsample, -ratio / sampled.sum(), 1 / whole.sum()) / (1 - ratio)


def average_parameters(members: Sequence[Sequence[Any]], weights: Array) -> Model:
    """One model whose parameters are the weighted mean of the members'."""
    models, counts = [model for member in members for model in member], [len(member) for member in members]
    weights = np.repeat(weights / counts, counts)

    def mean(owners: Sequence[Any], name: str) -> Any:
        parts = [getattr(owner, name) for owner in owners]
        if len({np.shape(part) for part in parts}) > 1:
            raise AutoEnsError("the shards' models have different columns, so their parameters cannot be averaged")
        return None if parts[0] is None else np.tensordot(weights, parts, 1)[()]

    first = models[0]
    if isinstance(first, Linear):
        return replace(first, **{name: mean(models, name) for name in ("weights", "bias", "word_weights")})
    if isinstance(first, Foreign):
        estimators, averaged = [model.estimator for model in models], copy.copy(first.estimator)
        averaged.coef_, averaged.intercept_ = mean(estimators, "coef_"), mean(estimators, "intercept_")
        return replace(first, estimator=averaged)
    if isinstance(first, Constant):  # a table with no usable column
        return replace(first, prediction=np.mean([model.prediction for model in models], axis=0))
    raise AutoEnsError(f"a {type(first).__name__} model has no parameters to average")
