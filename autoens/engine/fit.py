"""One fit of one candidate, as a worker runs it."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.learner import Deferred, Job, Learner
from autoens.core.model import Model, storable
from autoens.core.rows import Array
from autoens.core.stopping import Clock, Loss
from autoens.core.task import Task
from autoens.models.linear import Constant, Exponentiated
from autoens.plans.plan import Plan

LOG_TARGET = "log_target"  # a parameter that every learner has, because it is applied here


@storable("candidate")
@dataclass(frozen=True)
class Candidate:
    """All that decides a model, given the task and the plan."""

    name: str
    learner: str
    params: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    effort: float | None = None
    rows: int | None = None  # learn from a sample of at most this many
    repeat: int = 0  # which random folds
    subset: int | None = None
    stops: tuple[int, ...] = ()  # per fit, the count at which its clock struck in an earlier run, or 0
    exact: tuple[str, ...] = ()  # the parameters that the user set


@dataclass(frozen=True, eq=False)
class Shared:
    """What each worker receives once."""

    plan: Plan
    learners: dict[str, Learner]
    loss: Loss


@dataclass(frozen=True)
class Order:
    candidate: Candidate
    fit: int  # a fold, or the refit after them
    seconds: float = math.inf  # counted from when the learner starts
    until: float = math.inf
    chosen: dict[str, float] = field(default_factory=dict)
    if_late: float = 0.0  # the seconds that it gets if it starts after `until`


@storable("fit")
@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    held_out: Array  # for the fold's rows; a refit has none
    chosen: dict[str, float]
    stop: int
    seconds: float
    used: dict[str, float] = field(default_factory=dict)  # see `Job.used`
    cpu_seconds: float = 0.0


def run_fit(shared: Shared, order: Order) -> Fit:
    candidate, task = order.candidate, shared.plan.task
    learner = shared.learners[candidate.learner]
    learn = learner.fit.load() if isinstance(learner.fit, Deferred) else learner.fit
    started, cpu_before = time.time(), time.thread_time()
    seed = int(np.random.SeedSequence([candidate.seed, order.fit]).generate_state(1)[0] >> 1)
    train, valid = shared.plan.tasks(order.fit, candidate.repeat, candidate.subset, candidate.rows, seed)
    if not len(train):
        raise AutoEnsError("a fold has no rows to learn from")
    params = {**learner.defaults, **candidate.params}
    stop = candidate.stops[order.fit] if order.fit < len(candidate.stops) else 0
    deadline = min(started + order.seconds, order.until) if started < order.until else started + order.if_late
    job = Job(
        train=train,
        valid=valid,
        params=params,
        seed=seed,
        loss=shared.loss,
        effort=candidate.effort,
        clock=Clock(deadline, stop or None),
        chosen=dict(order.chosen),
        exact=candidate.exact,
    )
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        in_logs = params.pop(LOG_TARGET, False) and not task.n_classes and task.y.min() >= 0
        model, held_out = (_learn_in_logs if in_logs else _learn)(learn, job)
    if job.valid is not None:
        _check(held_out, job.valid, float(np.abs(job.train.y).max() + np.abs(job.valid.y).max()))
    struck = job.clock.strike_at if job.clock.strike_at and job.clock.asked >= job.clock.strike_at else 0
    return Fit(model, held_out, job.chosen, struck, time.time() - started, job.used, time.thread_time() - cpu_before)


def _learn(learn: Callable[[Job], Model], job: Job) -> tuple[Model, Array]:
    model = learn(job) if job.train.rows.values.shape[1] else Constant(job.train.base_rate)
    if job.valid is None or job.stopper is None:
        return model, np.empty((0, job.train.width))
    held_out = job.stopper.held_out
    return model, np.asarray(model.predict(job.valid.rows) if held_out is None else held_out, np.float64)


def _learn_in_logs(learn: Callable[[Job], Model], job: Job) -> tuple[Model, Array]:
    y = job.train.y
    shift = 0.0 if y.min() > 0 else 0.1 * float(y.mean()) + 1e-12

    def logged(task: Task) -> Task:
        return replace(task, y=np.log(np.maximum(task.y, y.min()) + shift))

    inner = replace(job, train=logged(job.train), valid=job.valid and logged(job.valid))
    model, logs = _learn(learn, inner)
    if inner.valid is not None and job.loss == "squared":
        # Large values decide the squared error, so their spread decides the correction.
        job.chosen["log_correction"] = float(
            np.average((logs[:, 0] - inner.valid.y) ** 2, weights=np.exp(logs[:, 0])) / 2
        )
    restored = Exponentiated(model, shift, job.chosen.get("log_correction", 0.0), float(inner.train.y.max()))
    return restored, restored.restore(logs)


def _check(predictions: Array, valid: Task, usual: float) -> None:
    if predictions.shape != (len(valid), valid.width):
        raise AutoEnsError(f"its predictions have shape {predictions.shape}, not {(len(valid), valid.width)}")
    if not np.isfinite(predictions).all():
        raise AutoEnsError("its predictions hold NaN or infinity")
    if not valid.n_classes and np.abs(predictions).max() > 1e9 * usual + 1:
        raise AutoEnsError("its predictions are wildly beyond the target's range")
    if valid.n_classes and (predictions.min() < -1e-6 or np.abs(predictions.sum(axis=1) - 1).max() > 1e-3):
        raise AutoEnsError("its predictions are not probabilities")
