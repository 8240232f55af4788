"""Parameters that every learner has, because they change the target before it and the predictions after it."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.learner import Job
from autoens.core.model import Model
from autoens.core.rows import Array
from autoens.core.stopping import QUARTERS
from autoens.core.task import Task
from autoens.engine.trend import learn_trend
from autoens.models.linear import Constant, Exponentiated
from autoens.models.trend import Trended
from autoens.plans.plan import Plan

LOG_TARGET, TREND, FOLD_CODES = COMMON_PARAMS = "log_target", "trend", "fold_codes"
LOG_SHIFT_SHARE = 0.1  # of the mean, added to a target with zeros before its logarithm is taken
TREND_HEADROOM = math.log(100)  # how far a trend in logs may carry predictions above the largest target


def learn_transformed(learn: Callable[[Job], Model], job: Job, plan: Plan) -> tuple[Model, Array]:
    """Give the model, and its predictions for the held-out rows, none of which was chosen by its own target."""
    objective, y = job.train.objective, job.train.y
    in_logs = job.params.pop(LOG_TARGET, False) and objective.allows_log_scale(plan.task)
    trend_column = plan.trend_column if job.params.pop(TREND, False) else None
    if not in_logs:
        model, by_quarter = _learn_detrended(learn, job, trend_column)
        return model, _assembled(job, by_quarter)
    shift = 0.0 if y.min() > 0 else LOG_SHIFT_SHARE * float(y.mean()) + 1e-12
    logged = _with_targets(job, lambda task: np.log(np.maximum(task.y, y.min()) + shift))
    model, by_quarter = _learn_detrended(learn, logged, trend_column)
    ceiling = float(logged.train.y.max()) + TREND_HEADROOM * (trend_column is not None)
    restored = Exponentiated(model, shift, job.chosen.get("log_correction", 0.0), ceiling)
    if (stopper := logged.stopper) is None:
        return restored, _assembled(job, [])

    def corrected(logs: Array, rows: Array) -> Exponentiated:
        correction = objective.log_correction(stopper.valid.y[rows], logs[rows, 0]) if rows.any() else 0.0
        return replace(restored, correction=correction)

    held_out = [corrected(logs, stopper.quarter != at).restore(logs) for at, logs in enumerate(by_quarter)]
    restored = corrected(stopper.assembled(by_quarter), np.ones(len(stopper.valid), bool))
    job.chosen["log_correction"] = restored.correction
    return restored, stopper.assembled(held_out)


def _with_targets(job: Job, new: Callable[[Task], Array]) -> Job:
    valid = None if job.valid is None else replace(job.valid, y=new(job.valid))
    return replace(job, train=replace(job.train, y=new(job.train)), valid=valid)


def _learn_detrended(learn: Callable[[Job], Model], job: Job, column: int | None) -> tuple[Model, list[Array]]:
    if column is None:
        return _learn(learn, job)
    trend = learn_trend(job.train, column)
    model, by_quarter = _learn(learn, _with_targets(job, lambda task: task.y - trend.at(task.rows)[:, 0]))
    height = 0.0 if job.valid is None else trend.at(job.valid.rows)
    return Trended(model, trend), [predictions + height for predictions in by_quarter]


def _learn(learn: Callable[[Job], Model], job: Job) -> tuple[Model, list[Array]]:
    """The model, and for each quarter of the held-out rows the predictions that were chosen without it."""
    train = job.train
    model = learn(job) if train.rows.values.shape[1] else Constant(train.objective.baseline(train))
    if (stopper := job.stopper) is None:
        return model, []
    by_quarter = stopper.best_without or [np.asarray(model.predict(stopper.valid.rows), np.float64)] * QUARTERS
    if (shape := by_quarter[0].shape) != stopper.valid.targets.shape:
        raise AutoEnsError(f"its predictions have shape {shape}, not {stopper.valid.targets.shape}")
    return model, by_quarter


def _assembled(job: Job, by_quarter: list[Array]) -> Array:
    return np.empty((0, job.train.width)) if job.stopper is None else job.stopper.assembled(by_quarter)
