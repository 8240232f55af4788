"""One run, from top to bottom.

To add                  write                         and offer it in
a learner               a `Learner`                   the hook `autoens_learners`; see `autoens_plugins.network`
a combiner              a `Combiner`                  the hook `autoens_combiners`
an objective            a file in `objectives/`       `builtin.py`, or the hook `autoens_objectives`
a metric                a `Metric`                    `METRICS` in `scoring/metrics.py`, or an objective's `metrics`
a file format           a file in `table/reading/`    `TableFile._read`, which yields Arrow tables of cells
a kind of column        a `ColumnEncoder`             the hook `autoens_encoders`

A module with hooks is found through the entry-point group `autoens`, as in pyproject.toml.
"""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module

from autoens.core.budget import Budget
from autoens.core.model import Model
from autoens.core.run import Run, Summary
from autoens.dependence.find import find_suspects
from autoens.dependence.leaks import giveaways
from autoens.dependence.suspect import Suspect
from autoens.engine.trial import Trial
from autoens.models.linear import Exponentiated
from autoens.models.recoded import Recoded
from autoens.models.trend import Trended
from autoens.pipeline.checks import check_suspects, with_checks
from autoens.pipeline.conclusion import Conclusion, conclude
from autoens.pipeline.distil import distil
from autoens.pipeline.interrupts import noting_interrupts
from autoens.pipeline.listeners import Listeners
from autoens.pipeline.settings import Settings
from autoens.pipeline.setup import Setup
from autoens.pipeline.sources import Source
from autoens.pipeline.summary import lateness, summarise
from autoens.pipeline.trials import open_journal, run_trials
from autoens.pipeline.warm_start import check_warm_start, search_state
from autoens.pipeline.workers import open_workers
from autoens.plans.plan import Plan
from autoens.predictor import Predictor
from autoens.scoring.choose import resolve_metric
from autoens.store.journal import Journal
from autoens.table.plain_text import with_plain_text
from autoens.table.prepare import Prepared


@dataclass(frozen=True)
class Result:
    """A fitted model, with the steps that led to it."""

    predictor: Predictor
    run: Run
    setup: Setup
    conclusion: Conclusion
    journal: Journal | None  # the caller discards it once the model is saved
    warnings: list[str]  # those of the notes that call for action


def fit(source: Source, settings: Settings, announce: Callable[[Prepared], object] = id) -> Result:
    """Fit a recipe to a table. `announce` is called once the table and the settings have been found sound."""
    run = _new_run(settings)
    with ExitStack() as stack:
        workers = stack.enter_context(open_workers(settings))  # they start up while the table is read
        table, plan = source.load(settings, workers)
        metric = resolve_metric(settings.metric or settings.recipe.metric, plan.task)
        plain = with_plain_text(table, plan.task)  # topics follow from their column, so the checks would misread them
        suspects = _suspects(plain, plan, settings, groups_were_given=table.task.groups is not None)
        setup = Setup(plan, metric, settings, Budget(run.budget, run.started), suspects)
        check_warm_start(setup, table.schema)
        journal = open_journal(setup)
        announce(table)

        stack.enter_context(noting_interrupts(run))
        listeners = stack.enter_context(Listeners(run, settings.listeners))
        leaks = []
        if settings.assess:
            _warm_up()
            leaks = giveaways(plain, plain.task, setup.suspects)

        trials = run_trials(setup, workers, journal, listeners.fit_finished, lambda: run.interrupted)
        if not trials.usable:  # Ctrl-C came before the first model
            raise KeyboardInterrupt
        checks = check_suspects(setup, trials, workers, lambda: run.interrupted)
        slots = workers.slots
        workers.close()

        conclusion = conclude(setup, trials, table.schema)
        if settings.recipe.distil and not run.interrupted:
            conclusion = distil(setup, conclusion, lambda: run.interrupted)
        conclusion = with_checks(conclusion, checks, settings.earlier.summary.harder if settings.earlier else ())

        warnings = [*conclusion.warnings, *lateness(setup.budget, trials.late)]
        notes = [*table.ledger.notes(), *leaks, *conclusion.notes, *warnings]
        summary = summarise(run, table, setup, trials, conclusion, notes)
        predictor = _predictor(table, setup, conclusion, summary)
        listeners.predictor = predictor = replace(predictor, search=search_state(setup, trials, conclusion, slots))
    return Result(predictor, run, setup, conclusion, journal, [*table.ledger.warnings(), *leaks, *warnings])


def _new_run(settings: Settings) -> Run:
    started = time.time()
    settings.learners()  # a misspelt name is refused before any process starts
    name = f"{settings.data_name} {settings.recipe_name}" + (f" {settings.budget:g}s" if settings.budget else "")
    recipe = settings.recipe.to_toml()
    return Run(name, settings.recipe_name, recipe, settings.budget, settings.seed, settings.tracking, started)


def _suspects(table: Prepared, plan: Plan, settings: Settings, groups_were_given: bool) -> list[Suspect]:
    """The caller's own splits say what a new row is, so with those nothing is suspected."""
    if not (settings.assess and plan.n_folds) or plan.is_given:
        return []
    return find_suspects(table.task, table.schema, groups_were_given)


@cache
def _warm_up() -> None:
    """Load the compiled predictors in the background, once, so that the assessment does not wait for them."""
    threading.Thread(target=lambda: import_module("autoens.models.warm_up").warm_up()).start()


def _predictor(table: Prepared, setup: Setup, conclusion: Conclusion, summary: Summary) -> Predictor:
    return Predictor(
        schema=table.schema,
        target=table.target,
        ensemble=conclusion.ensemble,
        summary=summary,
        wants_source=any(_reads_source(member, setup) for member in conclusion.members),
        class_factors=conclusion.class_factors,
        conformal=conclusion.conformal,
        insights=conclusion.insights,
        ledger=table.ledger,
    )


def _reads_source(member: Trial, setup: Setup) -> bool:
    """An estimator that refused the caller's own table has no more use for it."""
    took_it = any(getattr(unwrapped(model), "inputs", "source") == "source" for model in member.models)
    return took_it and setup.learners[member.candidate.learner].wants_source


def unwrapped(model: Model) -> Model:
    """Give the learner's own model, without what the engine has put around it."""
    return unwrapped(model.model) if isinstance(model, Recoded | Exponentiated | Trended) else model
