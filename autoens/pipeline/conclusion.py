"""From the finished candidates to a blend, and what can honestly be said about it."""

from __future__ import annotations

import contextlib
import math
import time
from dataclasses import dataclass, field, replace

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
from autoens.pipeline.combining import combiner_for, mixed
from autoens.pipeline.training import Training
from autoens.table.schema import Schema

FEWEST_ROWS, MOST_ROWS = 3000, 200_000
MOST_CELLS = 500_000
FEWEST_OF_A_CLASS = 5
DESCRIBED_CELLS = 30_000


@dataclass
class Conclusion:
    attempts: list[Attempt]
    level: LevelOne
    blend: Blend
    class_factors: Array | None = None
    score: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)
    conformal: Conformal | None = None
    insights: Insights = field(default_factory=Insights)
    notes: list[str] = field(default_factory=list)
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
    level = level_one(attempts, training.metric, settings.recipe.combiner.options, among)
    combiner, notes = combiner_for(settings, attempts), []
    deadline = max(run.deadline - 0.35, time.time() + 0.3) if (run.budget or 0) >= 5 else math.inf
    began = time.time()
    try:
        blend = by(deadline, lambda: combiner.fit(level))
    except Exception as error:
        if math.isinf(deadline) or isinstance(error, AutoEnsError) or not len(level.task):
            raise
        mishap = "ran out of time" if isinstance(error, TimeoutError) else f"failed ({one_line(error)})"
        notes.append(f"The combiner {combiner.name} {mishap}, so the best single candidate is used.")
        combiner, blend, deadline = Combiner("best", best_single), best_single(level), deadline + 0.3
    # Cross-fitting takes five more blends, so a slow combiner gets fewer rows for it.
    affordable = len(level.task) * (deadline - time.time()) / (12 * (time.time() - began) + 1e-3)
    found = Conclusion(attempts, level, blend, notes=notes)
    if settings.averages_parameters:
        found.student = mixed(found.members, blend)
    if training.metric.wants_threshold and len(level.task):
        found.class_factors = learn_threshold(level.task, level.blended(blend), training.metric)
    if settings.assess and len(level.task) > 1:
        try:
            by(deadline, lambda: _assess(found, combiner, int(np.clip(affordable, FEWEST_ROWS, MOST_ROWS))))
        except TimeoutError:
            found.notes.append("Time ran out before the score could be cross-validated.")
        seconds = min(0.2 + 0.012 * (run.budget or math.inf), 30)
        with contextlib.suppress(TimeoutError):
            by(deadline, lambda: _explain(found, combiner, training, schema, seconds, deadline))
    return replace(found)  # a step that overran may still write to the original


def _assess(found: Conclusion, combiner: Combiner, rows: int) -> None:
    task, predictions, decisions = cross_fit(found.level.sample(rows), combiner)
    found.score, found.interval = score_with_interval(task, found.level.metric, decisions)
    if task.n_classes == 2 and (rarer := np.bincount(task.y, minlength=2).min()) < FEWEST_OF_A_CLASS:
        found.interval = found.level.metric.bounds
        found.notes.append(f"The rarer class has only {rarer} of the held-out rows, so the score means little.")
    found.conformal = calibrate(task, predictions)
    found.insights = Insights(**diagnostics.curves(task, predictions, decisions))


def _explain(
    found: Conclusion, combiner: Combiner, training: Training, schema: Schema, seconds: float, deadline: float
) -> None:
    level = found.level.sample(DESCRIBED_CELLS // found.level.task.width)
    offered, every = [training.outcomes[attempt] for attempt in found.attempts], list(training.outcomes.values())
    found.insights = replace(
        found.insights,
        diversity=diagnostics.diversity(level, found.blend, [attempt.name for attempt in found.attempts]),
        families=diagnostics.families(level, found.blend, combiner, offered, every),
    )
    if all(len(member.folds) == member.plan.n_folds for member in found.members):
        soon = min(time.time() + seconds, deadline - 0.1)
        table = importances(found.members, found.blend, schema, level.metric.loss, soon, training.settings.cores)
        found.insights = replace(found.insights, importances=table)
