"""Measures the score for each suspect's harder case, by fitting the leading members again on its splits.

Each such fit also holds out random rows of its own. They are like its training rows, so a gap between them and the
harder rows is due to the dependence, and not to the fit's being smaller and quicker than a member's.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from autoens.assess.score import decided, learn_threshold, score_with_interval
from autoens.combine.pool import pool
from autoens.core.combiner import LevelOne
from autoens.core.rows import Array
from autoens.core.run import HarderScore
from autoens.core.schedule import LEAST_EFFORT
from autoens.core.task import Task, some_of
from autoens.core.wording import whom
from autoens.dependence.suspect import Suspect
from autoens.engine.engine import Engine
from autoens.engine.fit import Candidate, Shared
from autoens.engine.local import one_thread
from autoens.engine.trial import Trial, level_one_of
from autoens.engine.workers import Workers
from autoens.pipeline.conclusion import Conclusion
from autoens.pipeline.setup import Setup
from autoens.pipeline.trials import Trials
from autoens.plans.choose import seconds_per_row
from autoens.plans.plan import Plan
from autoens.plans.splits import Split
from autoens.search.listed import Listed

MOST_MEMBERS, ENOUGH_WEIGHT = 3, 0.8
SHORTEST_FIT = 0.1  # seconds; fewer members are fitted before fits get shorter than this
BLENDED_CELLS, FEWEST_BLENDED = 16_000, 1000
CONTROL_SHARE, MOST_CONTROL_ROWS, MOST_HARDER_ROWS = 0.15, 1500, 3000
FEWEST_ROWS, ROWS_SLACK = 4000, 3  # a fit gets this many times the rows that a decent booster could afford
LEAST_Z = 3.0
UNSEEN_KIN = 0.25  # for each row of an entity that a model of five folds learns from


@dataclass(frozen=True)
class Measured:
    """What was found about one suspect. `score` is None if it could not be measured."""

    suspect: Suspect
    score: HarderScore | None = None
    beyond_chance: bool = False


def check_suspects(setup: Setup, trials: Trials, workers: Workers, interrupted: Callable[[], bool]) -> list[Measured]:
    """Measure as many suspects as the time allows."""
    schedule, task = setup.budget.for_checks(setup.schedule()), setup.plan.task
    if not setup.has_checks or len(trials.usable[0].folds) < setup.plan.n_folds:
        return [Measured(suspect) for suspect in setup.suspects]
    turns = zip_longest(*([(suspect, split) for split in suspect.splits] for suspect in setup.suspects))
    owners = [pair for turn in turns for pair in turn if pair]  # if time runs out, each has had its first split
    plan = Plan(task, [_with_control(task, split.train, at) for at, (_, split) in enumerate(owners)], "", refit=False)
    among = some_of(len(setup.plan.predicted), max(BLENDED_CELLS // task.width, FEWEST_BLENDED))
    level_one = level_one_of(trials.usable, setup.metric, {"trim": False}, among)
    # A fit that sees few of the rows cannot lean on their kin, so a large table gets fewer and longer fits.
    shortest = max(SHORTEST_FIT, len(task) * seconds_per_row(task) / ROWS_SLACK)
    affordable = int(min(schedule.per_check(plan.n_folds, workers.slots) / shortest, MOST_MEMBERS))
    leading = _leading(level_one)[: max(affordable, 1)]
    seconds = schedule.per_check(len(leading) * plan.n_folds, workers.slots)
    refits = deque(Trial(_hurried(trials.usable[at], seconds), plan) for at in leading)
    workers.share(Shared(plan, setup.learners))

    def must_end() -> bool:
        return interrupted() or schedule.clock.now() > schedule.cutoff

    engine = Engine(workers, Listed(refits, schedule, workers.slots), schedule, interrupted=must_end)
    deque(engine.run(), maxlen=0)
    found = []
    for suspect in setup.suspects:
        own = {fold: split for fold, (owner, split) in enumerate(owners) if owner is suspect}
        done = max(([fold for fold in own if fold in trial.fits] for trial in engine.trials), key=len, default=[])
        members = {at: trial for at, trial in zip(leading, engine.trials, strict=False) if set(done) <= set(trial.fits)}
        with one_thread():
            found.append(
                _measure(suspect, {fold: own[fold] for fold in done}, members, level_one) if done else Measured(suspect)
            )
    return found


def _with_control(task: Task, rows: Array, seed: int) -> Split:
    share = min(CONTROL_SHARE, MOST_CONTROL_ROWS / max(len(rows), 1))
    units = np.unique(task.units[rows], return_inverse=True)[1]
    turns = np.random.default_rng(seed).permutation(units.max(initial=0) + 1)
    is_control = turns[units] < math.ceil(share * len(turns))
    return Split(rows[~is_control], rows[is_control])


def _leading(level_one: LevelOne) -> list[int]:
    """The candidates that hold most of the weight, the heaviest first."""
    weights = np.abs(pool(level_one).weights)
    order = np.argsort(-weights)
    return order[: np.searchsorted(np.cumsum(weights[order]), ENOUGH_WEIGHT * weights.sum()) + 1].tolist()


def _hurried(trial: Trial, seconds: float) -> Candidate:
    candidate, usual, task = (
        replace(trial.candidate, repeat=0, stops=()),
        trial.seconds / len(trial.fits),
        trial.plan.task,
    )
    if usual <= seconds:
        return candidate
    effort = max((candidate.effort or usual) * seconds / max(usual, candidate.effort or 0), LEAST_EFFORT)
    rows = min(max(int(ROWS_SLACK * effort / seconds_per_row(task)), FEWEST_ROWS), candidate.rows or len(task))
    return replace(candidate, effort=effort, rows=rows)


def _measure(suspect: Suspect, folds: dict[int, Split], members: dict[int, Trial], level_one: LevelOne) -> Measured:
    metric, level_one, plan = level_one.metric, level_one.of(np.array([*members])), next(iter(members.values())).plan
    blend = pool(level_one)
    factors = learn_threshold(level_one.task, level_one.blended(blend), metric)

    def blended(rows: list[Array], each: list[list[Array]]) -> tuple[Task, Array]:
        own = replace(plan.task, groups=suspect.groups, time=suspect.time).take(np.concatenate(rows))
        return own, LevelOne(np.array([np.concatenate(parts) for parts in each]), own, metric).blended(blend)

    rows = {at: valid[some_of(len(valid), MOST_HARDER_ROWS // len(folds))] for at, (_, valid) in folds.items()}
    batches = {fold: plan.task.rows.take(own) for fold, own in rows.items()}
    each = [[trial.fits[fold].model.predict(batches[fold]) for fold in folds] for trial in members.values()]
    harder, predictions = blended([*rows.values()], each)
    each = [[trial.fits[fold].held_out for fold in folds] for trial in members.values()]
    control, usual = blended([plan.first[fold].valid for fold in folds], each)
    score, interval = score_with_interval(harder, metric, decided(predictions, factors))
    if math.isnan(score):
        return Measured(suspect)
    worse, better = harder.losses(predictions), control.losses(usual)
    doubt = math.sqrt(worse.var() / len(worse) + better.var() / len(better))
    # The losses show most gaps soonest, but not one in a rare class, so the metric is compared too.
    other, bounds = score_with_interval(replace(control, time=None), metric, decided(usual, factors))
    gap = (other - score) * (1 if metric.higher_is_better else -1)
    reach = math.hypot(max(np.abs(np.subtract(interval, score))), max(np.abs(np.subtract(bounds, other))))
    beyond_chance = bool(worse.mean() - better.mean() > LEAST_Z * doubt or gap > reach)
    return Measured(
        suspect, HarderScore(suspect.population, suspect.usual, score, interval, suspect.remedy), beyond_chance
    )


def with_checks(found: Conclusion, measured: Sequence[Measured], earlier: Sequence[HarderScore]) -> Conclusion:
    """Add each score that is worse by more than chance, and say what else was looked into.

    Where there was no time to measure one, that of a search which this one went on with still stands.
    """
    known = {score.population: score for score in earlier}
    measured = [
        one if one.score else Measured(one.suspect, known.get(one.suspect.population), True) for one in measured
    ]
    metric = found.level_one.metric
    worst = min(found.interval) if metric.higher_is_better else max(found.interval)
    for one in measured:
        population = whom(one.suspect.population)
        if one.score is None:
            warning = f"The score may not hold for {population}, which could not be measured; {one.suspect.remedy}."
            found = found.warned(warning)
        elif one.beyond_chance and not (
            one.score.score >= worst if metric.higher_is_better else one.score.score <= worst
        ):
            if one.suspect.time is None:
                found = replace(found, interval=_allowing_for_all_kin(found, one.score))
            found = replace(found, harder=(*found.harder, one.score)).warned(
                f"Expect {metric.name} {found.score:.4g} for {one.score.usual}, but {one.score.score:.4g} for "
                f"{population}. Intervals and sets cover only the former. "
                f"To train for the latter, {one.score.remedy}."
            )
        else:
            figure = f"quick fits gave {metric.name} {one.score.score:.4g}"
            note = f"The score was also measured for {population}, and was not clearly worse: {figure}."
            found = replace(found, notes=(*found.notes, note))
    return found


def _allowing_for_all_kin(found: Conclusion, harder: HarderScore) -> tuple[float, float]:
    """A held-out row's model saw only part of its kin, and the model that ships saw all, so it may do better."""
    gain, (low, high) = UNSEEN_KIN * (found.score - harder.score), found.interval
    low, high = np.clip([low + min(gain, 0), high + max(gain, 0)], *found.level_one.metric.bounds).tolist()
    return low, high
