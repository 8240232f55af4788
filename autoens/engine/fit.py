"""One fit of one candidate, as a worker runs it."""

import math
import time
import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.learner import Deferred, Job, Learner
from autoens.core.model import Model, storable
from autoens.core.rows import Array
from autoens.core.stopping import Deadline
from autoens.core.task import Task
from autoens.engine.transforms import FOLD_CODES, learn_transformed
from autoens.models.recoded import LevelCodes, Recoded
from autoens.plans.plan import Plan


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
    codes, params = None, {**learner.defaults, **candidate.params}
    if params.pop(FOLD_CODES, True) and valid is not None and not (learner.fixed_codes or plan.reads_shards):
        codes = LevelCodes.learn(train.rows, plan.keeps_single_levels)
    if codes and valid is not None:
        train, valid = (replace(task, rows=codes.apply(task.rows)) for task in (train, valid))
    job = Job(
        train=train,
        valid=valid,
        params=params,
        seed=seed,
        effort=candidate.effort,
        clock=request.deadline(started),
        chosen=dict(request.chosen),
        exact=candidate.exact,
        share=1.0 if candidate.subset is None else float(plan.sizes[candidate.subset] / plan.n_rows),
    )
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        model, held_out = learn_transformed(learn, job, plan)
    if valid is not None:
        _check(held_out, train, valid)
    seconds, cpu_seconds = time.time() - started, time.thread_time() - cpu_before
    model = Recoded(model, codes) if codes else model
    return Fit(model, held_out, job.chosen, job.clock.stopped_at, seconds, job.used, cpu_seconds)


def _check(predictions: Array, train: Task, valid: Task) -> None:
    if not np.isfinite(predictions).all():
        raise AutoEnsError("its predictions hold NaN or infinity")
    if fault := valid.objective.fault_in(predictions, train, valid):
        raise AutoEnsError(f"its predictions are {fault}")
