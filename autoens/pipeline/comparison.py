"""Whole recipes, searches and combiners included, run inside the same outer folds."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from autoens.assess.score import decided, jackknife, learn_threshold, margin, score_with_interval
from autoens.core.errors import AutoEnsError
from autoens.core.metric import Metric
from autoens.core.rows import Array
from autoens.core.run import Run
from autoens.core.task import Task
from autoens.core.wording import scored
from autoens.pipeline.fitting import Result, fit
from autoens.pipeline.listeners import Listeners
from autoens.pipeline.planning import sound_plan
from autoens.pipeline.settings import Settings
from autoens.pipeline.sources import InMemory, with_copies_together, with_objective
from autoens.plans.choose import choose_plan
from autoens.plans.plan import Plan
from autoens.plans.splits import among
from autoens.predictor import Predictor
from autoens.recipe import PlanSpec
from autoens.scoring.choose import resolve_metric
from autoens.table.prepare import Prepared
from autoens.table.wild import without_wild_targets

OUTER_FOLDS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """A Super Learner called "a" also has the entries "a/discrete" and "a/<learner>"."""

    metric: str
    validation: str
    table: pd.DataFrame  # an entry per row, the best recipe first
    rows: Array  # the positions of the rows that were predicted, fold after fold
    predictions: dict[str, Array]  # by entry, for those rows
    weights: dict[str, pd.DataFrame]  # by recipe, outer folds x members
    notes: tuple[str, ...] = ()  # what failed or ran out of time
    positive: str | None = None  # the class that the metric is about, if it is about one

    def __repr__(self) -> str:
        table = self.table.drop(columns="run_id").to_string()
        return f"{scored(self.metric, self.positive)} over {self.validation}\n{table}"


@dataclass
class _Entry:
    by_fold: list[Array] = field(default_factory=list)
    seconds: float = 0.0


@dataclass
class _Contender:
    """One recipe's way through the outer folds."""

    name: str
    settings: Settings
    entries: dict[str, _Entry] = field(default_factory=dict)
    weights: list[dict[str, float]] = field(default_factory=list)
    lost: dict[str, list[str]] = field(default_factory=dict)  # by candidate, the cause in each fold that lacked it
    run_id: str | None = None

    def run(self, prepared: Prepared, outer: Plan, metric: Metric) -> None:
        settings, recipe = self.settings, self.settings.recipe.to_toml()
        name = f"{settings.data_name} {self.name} compared"
        run = Run(name, self.name, recipe, None, settings.seed, settings.tracking)
        with Listeners(run, ()) as listeners:
            for train, valid in outer.first:
                last = self._fold(_part(prepared, train), outer.task.take(valid))
            listeners.predictor = self._with_outer_score(last, outer, metric)
        self.run_id = run.tracking_id

    def _fold(self, seen: Prepared, unseen: Task) -> Predictor:
        started = time.time()
        result = fit(InMemory(lambda _: seen), replace(self.settings, tracking=False, assess=False))
        predictor = result.predictor
        if predictor.summary.interrupted:
            raise KeyboardInterrupt
        answers = decided(predictor.ensemble.predict(unseen.rows), predictor.class_factors)
        seconds = time.time() - started
        self._add(self.name, answers, seconds)
        self.weights.append(predictor.summary.weights)
        if self.settings.recipe.search is None:
            self._note_losses(result)
        if _is_super_learner(result):
            self._add_library(result, unseen, seconds)
        return predictor

    def _add_library(self, result: Result, unseen: Task, seconds: float) -> None:
        """Each learner gets a threshold of its own, or the ensemble's would pass for a gain from combining."""
        trials, level_one = result.conclusion.trials, result.conclusion.level_one
        each = [
            decided(
                trial.member().predict(unseen.rows, level_one.task.objective),
                learn_threshold(level_one.task, held_out, level_one.metric),
            )
            for trial, held_out in zip(trials, level_one.predictions, strict=True)
        ]
        self._add(f"{self.name}/discrete", each[self.settings.combiner().risks(level_one).argmin()], seconds)
        for trial, own in zip(trials, each, strict=True):
            self._add(f"{self.name}/{trial.name}", own, trial.seconds)
        self.weights[-1] = {trial.name: 0.0 for trial in trials} | self.weights[-1]

    def _note_losses(self, result: Result) -> None:
        outcomes = {outcome.name: outcome for outcome in result.predictor.summary.outcomes}
        for candidate in result.setup.candidates:
            if (outcome := outcomes.get(candidate.name)) is None or outcome.status != "finished":
                self.lost.setdefault(candidate.name, []).append(outcome.cause if outcome else "time ran out")

    def notes(self) -> list[str]:
        alike: dict[tuple[int, str], list[str]] = {}
        for name, causes in self.lost.items():
            alike.setdefault((len(causes), causes[0]), []).append(name)
        return [
            f"In {count} of {len(self.weights)} outer folds, {self.name} lacked {', '.join(names)}: {cause}"
            for (count, cause), names in alike.items()
        ]

    def _add(self, name: str, predictions: Array, seconds: float) -> None:
        entry = self.entries.setdefault(name, _Entry())
        entry.by_fold.append(predictions)
        entry.seconds += seconds

    def _with_outer_score(self, last: Predictor, outer: Plan, metric: Metric) -> Predictor:
        entry, task = self.entries[self.name], _predicted(outer)
        score, interval = score_with_interval(task, metric, np.concatenate(entry.by_fold))
        summary = replace(
            last.summary,
            metric=metric.name,
            positive=metric.class_named(task),
            higher_is_better=metric.higher_is_better,
            validation=f"outer {outer.description}",
            score=score,
            interval=interval,
            seconds=entry.seconds,
            notes=(*last.summary.notes, "The score is over all outer folds. This model is the last fold's."),
        )
        return replace(last, summary=summary)


def _is_super_learner(result: Result) -> bool:
    settings, plan = result.setup.settings, result.setup.plan
    learns_weights = "held-out rows" in settings.combiner().needs
    return learns_weights and settings.recipe.search is None and plan.subsets is None and plan.holdout is None


def _part(prepared: Prepared, rows: Array) -> Prepared:
    return replace(prepared, task=prepared.task.take(rows), kept=rows if prepared.kept is None else prepared.kept[rows])


def _predicted(outer: Plan) -> Task:
    """A row that several splits predict is one group, so that it is not counted as so much more evidence."""
    rows = np.concatenate([split.valid for split in outer.first])
    task = outer.task.without_columns().take(rows)
    return task if len(rows) == len(outer.predicted) else replace(task, groups=outer.task.units[rows])


def compare_recipes(
    prepared: Prepared,
    recipes: Mapping[str, Settings],
    metric: Any,
    cv: Any,
    seed: int,
    announce: Callable[[str], object] = id,
) -> Comparison:
    """`announce` hears each recipe's name as it starts. All recipes are checked before any is fitted."""
    if not any(own.recipe.plan.keep_wild for own in recipes.values()):
        prepared = without_wild_targets(prepared)
    task = with_copies_together(prepared, cv)
    first, *others = (with_objective(prepared, own).task.objective for own in recipes.values())
    task = replace(task, objective=first) if all(other == first for other in others) else task
    judge = resolve_metric(metric, task)
    outer = choose_plan(task, PlanSpec(folds=OUTER_FOLDS), among(cv, prepared.kept), np.inf, seed)
    contenders = [_Contender(name, replace(own, metric=own.metric or metric)) for name, own in recipes.items()]
    smallest = _part(prepared, min((split.train for split in outer.first), key=len))
    for contender in contenders:
        try:
            sound_plan(with_objective(smallest, contender.settings).task, smallest, contender.settings, np.inf)
        except AutoEnsError as error:
            raise AutoEnsError(f"recipe {contender.name}: {error}") from error
    contenders, notes = _run_all(contenders, prepared, outer, judge, announce)
    rows = np.concatenate([split.valid for split in outer.first])
    table, predictions = _tabulate(contenders, outer, judge)
    weights = {contender.name: pd.DataFrame(contender.weights).fillna(0.0) for contender in contenders}
    rows = rows if prepared.kept is None else prepared.kept[rows]
    return Comparison(
        judge.name, outer.description, table, rows, predictions, weights, tuple(notes), judge.class_named(task)
    )


def _run_all(
    contenders: list[_Contender], prepared: Prepared, outer: Plan, metric: Metric, announce: Callable[[str], object]
) -> tuple[list[_Contender], list[str]]:
    """Those that gave a model in every fold, and notes. One that fails does not cost the others' work."""
    finished, notes = [], []
    for contender in contenders:
        announce(contender.name)
        try:
            contender.run(prepared, outer, metric)
        except AutoEnsError as error:
            notes.append(f"recipe {contender.name} failed in outer fold {len(contender.weights) + 1}: {error}")
        else:
            finished.append(contender)
            notes += contender.notes()
    if not finished:
        raise AutoEnsError("; ".join(notes))
    return finished, notes


def _tabulate(contenders: list[_Contender], outer: Plan, metric: Metric) -> tuple[pd.DataFrame, dict[str, Array]]:
    task, bare = _predicted(outer), outer.task.without_columns()
    contenders = sorted(
        contenders, key=lambda contender: metric.risk(task, np.concatenate(contender.entries[contender.name].by_fold))
    )
    best = np.concatenate(contenders[0].entries[contenders[0].name].by_fold)
    best_score, best_left_out = metric(task, best), jackknife(task, metric, best)
    lines, predictions = {}, {}
    for contender in contenders:
        for name, entry in contender.entries.items():
            if len(entry.by_fold) < outer.n_folds:  # a learner that failed in some fold
                continue
            predictions[name] = own = np.concatenate(entry.by_fold)
            score, (low, high) = score_with_interval(task, metric, own)
            reach = margin(jackknife(task, metric, own) - best_left_out)
            folds = pd.Series(
                metric(bare.take(split.valid), part) for split, part in zip(outer.first, entry.by_fold, strict=True)
            )
            lines[name] = {
                "score": score,
                "low": low,
                "high": high,
                "difference": score - best_score,
                "difference_low": score - best_score - reach,
                "difference_high": score - best_score + reach,
                "fold_mean": folds.mean(),
                "fold_min": folds.min(),
                "fold_max": folds.max(),
                "seconds": entry.seconds,
                "run_id": contender.run_id,
            }
    return pd.DataFrame.from_dict(lines, orient="index").rename_axis("recipe"), predictions
