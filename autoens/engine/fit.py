"""One fit of one candidate, as a worker runs it."""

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
from autoens.core.stopping import QUARTERS, Deadline
from autoens.core.task import Task
from autoens.models.linear import Constant, Exponentiated
from autoens.models.recoded import LevelCodes, Recoded
from autoens.plans.plan import Plan

LOG_TARGET = "log_target"  # a parameter that every learner has, because it is applied here
LOG_SHIFT_SHARE = 0.1  # of the mean, added to a target with zeros before its logarithm is taken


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
    stops: tuple[int, ...] = ()  # per fit, the check at which its deadline expired in an earlier run, or 0
    exact: tuple[str, ...] = ()  # the parameters that the user set


@dataclass(frozen=True, eq=False)
class Shared:
    """What each worker receives once."""

    plan: Plan
    learners: dict[str, Learner]


@dataclass(frozen=True)
class FitRequest:
    """One fit to run. `seconds`, `until` and `if_late` are those of a `FitLimit`."""

    candidate: Candidate
    fit: int  # a fold, or the refit after them
    seconds: float = math.inf
    until: float = math.inf
    if_late: float = 0.0
    chosen: dict[str, float] = field(default_factory=dict)

    def deadline(self, started: float) -> Deadline:
        """Make the deadline of a learner that starts at this moment."""
        moment = min(started + self.seconds, self.until) if started < self.until else started + self.if_late
        stops = self.candidate.stops
        return Deadline(moment, (stops[self.fit] if self.fit < len(stops) else 0) or None)


@storable("fit")
@dataclass(frozen=True, eq=False)
class Fit:
    """What one fit gave."""

    model: Model
    held_out: Array  # for the fold's rows; a refit has none
    chosen: dict[str, float]
    stop: int  # see `Deadline.stopped_at`
    seconds: float
    used: dict[str, float] = field(default_factory=dict)  # see `Job.used`
    cpu_seconds: float = 0.0


def run_fit(shared: Shared, request: FitRequest) -> Fit:
    """Fit one fold, or the refit. This is the fold boundary: all that follows sees only the fit's own rows."""
    candidate, plan = request.candidate, shared.plan
    learner = shared.learners[candidate.learner]
    learn = learner.fit.load() if isinstance(learner.fit, Deferred) else learner.fit
    started, cpu_before = time.time(), time.thread_time()
    seed = int(np.random.SeedSequence([candidate.seed, request.fit]).generate_state(1)[0] >> 1)
    train, valid = plan.tasks(request.fit, candidate.repeat, candidate.subset, candidate.rows, seed)
    if not len(train):
        raise AutoEnsError("a fold has no rows to learn from")
    codes = None
    if valid is not None and not (learner.fixed_codes or plan.reads_shards):
        codes = LevelCodes.learn(train.rows, plan.keeps_single_levels)
    if codes and valid is not None:
        train, valid = (replace(task, rows=codes.apply(task.rows)) for task in (train, valid))
    job = Job(
        train=train,
        valid=valid,
        params={**learner.defaults, **candidate.params},
        seed=seed,
        effort=candidate.effort,
        clock=request.deadline(started),
        chosen=dict(request.chosen),
        exact=candidate.exact,
        share=1.0 if candidate.subset is None else float(plan.sizes[candidate.subset] / plan.n_rows),
    )
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        in_logs = job.params.pop(LOG_TARGET, False) and train.objective.allows_log_scale(plan.task)
        model, held_out = (_learn_in_logs if in_logs else _learn)(learn, job)
    if valid is not None:
        _check(held_out, train, valid)
    seconds, cpu_seconds = time.time() - started, time.thread_time() - cpu_before
    model = Recoded(model, codes) if codes else model
    return Fit(model, held_out, job.chosen, job.clock.stopped_at, seconds, job.used, cpu_seconds)


def _learn(learn: Callable[[Job], Model], job: Job) -> tuple[Model, Array]:
    """The model, and its predictions for the held-out rows."""
    train = job.train
    model = learn(job) if train.rows.values.shape[1] else Constant(train.objective.baseline(train))
    if (stopper := job.stopper) is None:
        return model, np.empty((0, train.width))
    if stopper.best_without:
        return model, stopper.assembled(stopper.best_without)
    return model, np.asarray(model.predict(stopper.valid.rows), np.float64)


def _learn_in_logs(learn: Callable[[Job], Model], job: Job) -> tuple[Model, Array]:
    """The same on a log scale. Each quarter of the held-out rows is brought back with the others' correction."""
    y, objective = job.train.y, job.train.objective
    shift = 0.0 if y.min() > 0 else LOG_SHIFT_SHARE * float(y.mean()) + 1e-12

    def logged(task: Task) -> Task:
        return replace(task, y=np.log(np.maximum(task.y, y.min()) + shift))

    inner = replace(job, train=logged(job.train), valid=job.valid and logged(job.valid))
    model, logs = _learn(learn, inner)
    restored = Exponentiated(model, shift, job.chosen.get("log_correction", 0.0), float(inner.train.y.max()))
    if (stopper := inner.stopper) is None:
        return restored, logs

    def corrected(predicted: Array, rows: Array) -> Exponentiated:
        correction = objective.log_correction(stopper.valid.y[rows], predicted[rows, 0]) if rows.any() else 0.0
        return replace(restored, correction=correction)

    by_quarter = enumerate(stopper.best_without or [logs] * QUARTERS)
    held_out = stopper.assembled([corrected(own, stopper.quarter != at).restore(own) for at, own in by_quarter])
    restored = corrected(logs, np.ones(len(logs), bool))
    job.chosen["log_correction"] = restored.correction
    return restored, held_out


def _check(predictions: Array, train: Task, valid: Task) -> None:
    if predictions.shape != (len(valid), valid.width):
        raise AutoEnsError(f"its predictions have shape {predictions.shape}, not {(len(valid), valid.width)}")
    if not np.isfinite(predictions).all():
        raise AutoEnsError("its predictions hold NaN or infinity")
    if fault := valid.objective.fault_in(predictions, train, valid):
        raise AutoEnsError(f"its predictions are {fault}")
