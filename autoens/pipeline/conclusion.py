"""From the finished candidates to a blend, and what can honestly be said about it."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from autoens.assess import diagnostics
from autoens.assess.conformal import calibrate
from autoens.assess.importance import importances
from autoens.assess.score import cross_fit, learn_threshold, score_with_interval
from autoens.combine.weighted import Weighted
from autoens.core.blend import Blend, Combiner, LevelOne
from autoens.core.ensemble import Ensemble
from autoens.core.errors import AutoEnsError, one_line
from autoens.core.insights import Insights
from autoens.core.rows import Array
from autoens.core.task import some_of
from autoens.core.waiting import by
from autoens.engine.attempt import Attempt, level_one
from autoens.models.uncertainty import Conformal
from autoens.pipeline.combining import combiner_for, mixed, with_real_shares
from autoens.pipeline.training import STRICT_FROM_SECONDS, Training
from autoens.store.archive import holds_foreign_code
from autoens.table.encoding.schema import Schema

FEWEST_ROWS, MOST_ROWS = 3000, 200_000
MOST_CELLS = 500_000
FEWEST_OF_A_CLASS = 5
DESCRIBED_CELLS = 30_000
TIMED_ROWS = 1000
BUSY_SLOWDOWN, MOST_SLOWDOWN = 2.5, 20  # the fits' seconds for each second of CPU
LATE_SECONDS = 1.5  # of CPU, for the blend and its assessment once the deadline is lost anyway


@dataclass
class Conclusion:
    attempts: list[Attempt]
    level: LevelOne
    blend: Blend
    class_factors: Array | None = None
    score: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)
    assessed_rows: int = 0
    conformal: Conformal | None = None
    insights: Insights = field(default_factory=Insights)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # notes that call for action
    student: Ensemble | None = None  # what stands in for the members, once they are distilled or averaged

    @property
    def members(self) -> list[Attempt]:
        return [self.attempts[index] for index in np.flatnonzero(self.blend.weights)]

    @property
    def ensemble(self) -> Ensemble:
        return self.student or Ensemble(tuple(member.member() for member in self.members), self.blend)


def best_single(level: LevelOne) -> Weighted:
    risks = [level.metric.risk(level.task, predictions) for predictions in level.predictions]
    return Weighted(np.eye(len(risks))[np.argmin(risks)])


def conclude(training: Training, attempts: list[Attempt], schema: Schema) -> Conclusion:
    """Each step has a deadline, so that not even a combiner that hangs can make the run late."""
    settings, run, plan = training.settings, training.run, training.plan
    among = np.flatnonzero(~np.isnan(attempts[0].held_out[:, 0]))
    most = min(MOST_ROWS, max(MOST_CELLS // plan.task.width, FEWEST_ROWS))
    if settings.assess and len(among) > most:
        among = among[some_of(len(among), most)]
    level = _with_measured_costs(
        level_one(attempts, training.metric, settings.recipe.combiner.options, among), attempts
    )
    combiner, warnings = combiner_for(settings, attempts), []
    deadline = _deadline(training, attempts)
    began = time.time()
    try:
        blend = by(deadline, lambda: with_real_shares(combiner.fit(level), level))
    except Exception as error:
        if math.isinf(deadline) or isinstance(error, AutoEnsError) or not len(level.task):
            raise
        mishap = "ran out of time" if isinstance(error, TimeoutError) else f"failed ({one_line(error)})"
        warnings.append(f"The combiner {combiner.name} {mishap}, so the best single candidate is used.")
        combiner, blend, deadline = Combiner("best", best_single), best_single(level), deadline + 0.3
    # Cross-fitting takes five more blends, so a slow combiner gets fewer rows for it.
    affordable = len(level.task) * (deadline - time.time()) / (12 * (time.time() - began) + 1e-3)
    found = Conclusion(attempts, level, blend, warnings=warnings + _over_the_cap(level, blend))
    if settings.averages_parameters:
        found.student = mixed(found.members, blend)
    if training.metric.wants_threshold and len(level.task):
        found.class_factors = learn_threshold(level.task, level.blended(blend), training.metric)
    if settings.assess and len(level.task) > 1:
        try:
            by(deadline, lambda: _assess(found, combiner, int(np.clip(affordable, FEWEST_ROWS, MOST_ROWS))))
        except Exception as error:  # the model is sound without its score
            mishap = "time ran out" if isinstance(error, TimeoutError) else one_line(error)
            found.warnings.append(f"The score could not be cross-validated: {mishap}.")
        seconds = min(0.2 + 0.012 * (run.budget or math.inf), 30)
        members = partial(_weigh_members, found, training, combiner)
        for step in (members, partial(_weigh_columns, found, training, schema, seconds, deadline)):
            try:
                by(deadline, step)
            except TimeoutError:
                break
            except Exception as error:
                found.notes.append(f"A part of the report is missing: {one_line(error)}.")
    return replace(found)  # a step that overran may still write to the original


def _deadline(training: Training, attempts: list[Attempt]) -> float:
    """That of the run, but for the least that the blend needs. On a busy machine that takes longer."""
    if (training.run.budget or 0) < STRICT_FROM_SECONDS:
        return math.inf
    fits = [fit for attempt in attempts for fit in attempt.fits.values()]
    slowdown = min(sum(fit.seconds for fit in fits) / (sum(fit.cpu_seconds for fit in fits) + 0.05), MOST_SLOWDOWN)
    least = LATE_SECONDS * max(slowdown, 1) if training.late or slowdown > BUSY_SLOWDOWN else 0.3
    return max(training.run.deadline - 0.35, time.time() + least)


def _with_measured_costs(level: LevelOne, attempts: list[Attempt]) -> LevelOne:
    """A foreign estimator states no cost. Timing it makes a run unrepeatable, so that is done only to keep a cap."""
    if "max_predict_ms" not in level.options or level.costs is None or not len(level.task):
        return level
    costs, rows = level.costs.copy(), level.task.rows.take(np.arange(TIMED_ROWS) % len(level.task))
    for at, attempt in enumerate(attempts):
        if holds_foreign_code(attempt.models[0]):
            before = time.thread_time()
            attempt.models[0].predict(rows)
            costs[at] = 1e9 * (time.thread_time() - before) / TIMED_ROWS * len(attempt.models)
    return replace(level, costs=costs)


def _over_the_cap(level: LevelOne, blend: Blend) -> list[str]:
    milliseconds = 0 if level.costs is None else level.costs[blend.weights != 0].sum() / 1000
    if milliseconds <= level.options.get("max_predict_ms", math.inf):
        return []
    return [f"No candidate is within max_predict_ms; the quickest takes about {milliseconds:.3g} ms for 1,000 rows."]


def _assess(found: Conclusion, combiner: Combiner, rows: int) -> None:
    task, predictions, decisions = cross_fit(found.level.sample(rows), combiner)
    found.score, found.interval = score_with_interval(task, found.level.metric, decisions)
    if task.n_classes == 2 and (rarer := np.bincount(task.y, minlength=2).min()) < FEWEST_OF_A_CLASS:
        found.interval = found.level.metric.bounds
        found.warnings.append(f"The rarer class has only {rarer} of the held-out rows, so the score means little.")
    found.assessed_rows = len(task)
    found.conformal = calibrate(task, predictions)
    found.insights = Insights(**diagnostics.curves(task, predictions, decisions))


def _weigh_members(found: Conclusion, training: Training, combiner: Combiner) -> None:
    level = found.level.sample(DESCRIBED_CELLS // found.level.task.width)
    offered, every = [training.outcomes[attempt] for attempt in found.attempts], list(training.outcomes.values())
    diversity = diagnostics.diversity(level, found.blend, [attempt.name for attempt in found.attempts])
    found.insights = replace(found.insights, diversity=diversity)
    found.insights = replace(
        found.insights, families=diagnostics.families(level, found.blend, combiner, offered, every)
    )


def _weigh_columns(found: Conclusion, training: Training, schema: Schema, seconds: float, deadline: float) -> None:
    if all(len(member.folds) == member.plan.n_folds for member in found.members):
        soon, cores = min(time.time() + seconds, deadline - 0.1), training.settings.cores
        table = importances(found.members, found.blend, schema, found.level.metric, found.class_factors, soon, cores)
        found.insights = replace(found.insights, importances=table)
