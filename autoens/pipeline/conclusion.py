"""From the finished trials to a blend, and what can honestly be said about it."""

import math
import time
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from autoens.assess import diagnostics
from autoens.assess.importance import importances
from autoens.assess.score import cross_fit, learn_threshold, score_with_interval
from autoens.combine.search import best_single
from autoens.combine.weighted import Weighted
from autoens.core.blend import Blend
from autoens.core.combiner import Combiner, LevelOne
from autoens.core.ensemble import Ensemble, Member
from autoens.core.errors import AutoEnsError, one_line
from autoens.core.insights import Columns, Insights
from autoens.core.rows import Array
from autoens.core.run import HarderScore, Outcome
from autoens.core.task import some_of
from autoens.core.waiting import run_within
from autoens.engine.local import one_thread
from autoens.engine.trial import Trial, level_one_of
from autoens.models.uncertainty import Conformal
from autoens.pipeline.combining import combiner_for, with_real_shares
from autoens.pipeline.setup import Setup
from autoens.pipeline.trials import Trials
from autoens.store.archive import holds_foreign_code
from autoens.table.encoding.schema import Schema

FEWEST_ROWS, MOST_ROWS = 3000, 200_000  # of the held-out rows, that the blend and its score are of
MOST_CELLS = 500_000
DESCRIBED_CELLS = 30_000
TIMED_ROWS = 1000
BLENDS_TO_ASSESS = 12  # cross-fitting takes five more blends, and must leave as much time for the steps after it
LEAST_CPU_SECONDS = 0.05  # fits quicker than this say nothing about how busy the machine is


@dataclass(frozen=True)
class Conclusion:
    """A blend and its assessment."""

    trials: list[Trial]  # the candidates of `level_one`
    level_one: LevelOne
    blend: Blend
    class_factors: Array | None = None
    score: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)
    harder: tuple[HarderScore, ...] = ()
    assessed_rows: int = 0
    conformal: Conformal | None = None
    insights: Insights = field(default_factory=Insights)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # notes that call for action
    stand_in: Member | None = None  # the one model that ships, once the members are distilled or merged

    @property
    def members(self) -> list[Trial]:
        """The trials that have a weight."""
        return [self.trials[index] for index in np.flatnonzero(self.blend.weights)]

    @property
    def ensemble(self) -> Ensemble:
        """What ships."""
        objective = self.level_one.task.objective
        if self.stand_in:
            return Ensemble((self.stand_in,), Weighted(np.ones(1)), objective)
        return Ensemble(tuple(member.member() for member in self.members), self.blend, objective)

    def warned(self, warning: str) -> Conclusion:
        """Add a warning."""
        return replace(self, warnings=(*self.warnings, warning))


def conclude(setup: Setup, trials: Trials, schema: Schema) -> Conclusion:
    """Blend and assess. Each step has a deadline, so that not even a combiner that hangs can make the run late."""
    budget = setup.budget
    with one_thread():
        level_one = _level_one(setup, trials.usable)
        end, began = budget.end_of_blending(_slowdown(trials.usable), trials.late), budget.elapsed
        combiner, found = _combine(setup, trials.usable, level_one, budget.until(end))
        if not setup.settings.assess or len(level_one.task) < 2:
            return found
        end = max(end, budget.end_of_blending(1, late=False))  # a combiner that hung has used up the time
        affordable = len(level_one.task) * budget.until(end) / (BLENDS_TO_ASSESS * (budget.elapsed - began) + 1e-3)
        try:
            rows = int(np.clip(affordable, FEWEST_ROWS, MOST_ROWS))
            found = run_within(budget.until(end), partial(_assessed, found, combiner, rows))
        except Exception as error:  # the model is sound without its score
            mishap = "time ran out" if isinstance(error, TimeoutError) else one_line(error)
            found = found.warned(f"The score could not be cross-validated: {mishap}.")
        for describe in (
            _diversity,
            partial(_families, combiner, trials.outcomes),
            partial(_importances, setup, schema, end),
        ):
            try:
                tables = run_within(budget.until(end), partial(describe, found))
            except TimeoutError:
                break
            except Exception as error:
                found = replace(found, notes=(*found.notes, f"A part of the report is missing: {one_line(error)}."))
            else:
                found = replace(found, insights=replace(found.insights, **tables))
    return _with_earlier_importances(found, setup)


def _with_earlier_importances(found: Conclusion, setup: Setup) -> Conclusion:
    """A refitted member of an earlier search has lost the fold models that importances are measured with."""
    if found.insights.importances or not (earlier := setup.settings.earlier) or not earlier.insights.importances:
        return found
    insights = replace(found.insights, importances=earlier.insights.importances)
    return replace(found, insights=insights, notes=(*found.notes, "The importances are those of the earlier model."))


def _slowdown(trials: list[Trial]) -> float:
    fits = [fit for trial in trials for fit in trial.fits.values()]
    return sum(fit.seconds for fit in fits) / (sum(fit.cpu_seconds for fit in fits) + LEAST_CPU_SECONDS)


def _level_one(setup: Setup, trials: list[Trial]) -> LevelOne:
    among = np.flatnonzero(~np.isnan(trials[0].held_out[:, 0]))
    most = min(MOST_ROWS, max(MOST_CELLS // setup.plan.task.width, FEWEST_ROWS))
    if setup.settings.assess and len(among) > most:
        among = among[some_of(len(among), most)]
    level_one = level_one_of(trials, setup.metric, setup.settings.recipe.combiner.options, among)
    if "max_predict_ms" not in level_one.options or level_one.costs is None or not len(among):
        return level_one
    # A foreign estimator states no cost. Timing it makes a run unrepeatable, so that is done only to keep a cap.
    costs, rows = level_one.costs.copy(), level_one.task.rows.take(np.arange(TIMED_ROWS) % len(among))
    for at, trial in enumerate(trials):
        if holds_foreign_code(trial.models[0]):
            before = time.thread_time()
            trial.models[0].predict(rows)
            costs[at] = 1e9 * (time.thread_time() - before) / TIMED_ROWS * len(trial.models)
    return replace(level_one, costs=costs)


def _combine(setup: Setup, trials: list[Trial], level_one: LevelOne, seconds: float) -> tuple[Combiner, Conclusion]:
    """The combiner that was used, and its blend. One that fails or hangs gives way to the best single candidate."""
    combiner, warnings = combiner_for(setup, trials), []
    try:
        blend = run_within(seconds, lambda: with_real_shares(combiner.fit(level_one), level_one))
    except Exception as error:
        if math.isinf(seconds) or isinstance(error, AutoEnsError) or not len(level_one.task):
            raise
        mishap = "ran out of time" if isinstance(error, TimeoutError) else f"failed ({one_line(error)})"
        warnings.append(f"The combiner {combiner.name} {mishap}, so the best single candidate is used.")
        combiner, blend = Combiner("best", best_single), best_single(level_one)
    milliseconds = 0 if level_one.costs is None else level_one.costs[blend.weights != 0].sum() / 1000
    if milliseconds > level_one.options.get("max_predict_ms", math.inf):
        quickest = f"the quickest takes about {milliseconds:.3g} ms for 1,000 rows"
        warnings.append(f"No candidate is within max_predict_ms; {quickest}.")
    found = Conclusion(trials, level_one, blend, warnings=tuple(warnings))
    if merged := combiner.merge([member.models for member in found.members], blend.weights[blend.weights != 0]):
        found = replace(found, stand_in=Member(found.members[0].candidate.learner, (merged,)))
    if setup.metric.wants_threshold and len(level_one.task):
        found = replace(found, class_factors=learn_threshold(level_one.task, level_one.blended(blend), setup.metric))
    return combiner, found


def _assessed(found: Conclusion, combiner: Combiner, rows: int) -> Conclusion:
    task, predictions, decisions = cross_fit(found.level_one.sample(rows), combiner)
    score, interval = score_with_interval(task, found.level_one.metric, decisions)
    if reason := task.objective.too_little_evidence(task):
        found, interval = found.warned(f"{reason}, so the score means little."), found.level_one.metric.bounds
    return replace(
        found,
        score=score,
        interval=interval,
        assessed_rows=len(task),
        conformal=task.objective.calibrate(task, predictions),
        insights=Insights(**task.objective.curves(task, predictions, decisions)),
    )


def _described(found: Conclusion) -> LevelOne:
    return found.level_one.sample(DESCRIBED_CELLS // found.level_one.task.width)


def _diversity(found: Conclusion) -> dict[str, Columns]:
    return {"diversity": diagnostics.diversity(_described(found), found.blend, [one.name for one in found.trials])}


def _families(combiner: Combiner, outcomes: dict[Trial, Outcome], found: Conclusion) -> dict[str, Columns]:
    offered = [outcomes[trial] for trial in found.trials]
    return {"families": diagnostics.families(_described(found), found.blend, combiner, offered, [*outcomes.values()])}


def _importances(setup: Setup, schema: Schema, end: float, found: Conclusion) -> dict[str, Columns]:
    if any(len(member.folds) < member.plan.n_folds for member in found.members):
        return {}
    if not all(member.has_fold_models for member in found.members):
        return {}
    left = partial(setup.budget.until, setup.budget.end_of_importances(end))
    measured = (found.members, found.blend, schema, setup.metric, found.class_factors)
    return {"importances": importances(*measured, left, setup.settings.cores)}
