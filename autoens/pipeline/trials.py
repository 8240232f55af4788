"""Sets the engine to work on a recipe's trials, and keeps the record of each."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from autoens.assess.score import at_best_threshold
from autoens.core.errors import AutoEnsError
from autoens.core.learner import Deferred
from autoens.core.run import Outcome
from autoens.engine.engine import Engine, FitEnded, Proposer, TrialEnded, TrialReleased
from autoens.engine.fit import Shared
from autoens.engine.transforms import LOG_TARGET
from autoens.engine.trial import Trial
from autoens.engine.workers import Workers
from autoens.pipeline.setup import Setup
from autoens.pipeline.warm_start import earlier_trials
from autoens.search.listed import Listed, ListedShards
from autoens.search.portfolio import Entry
from autoens.search.search import Search
from autoens.store.journal import EARLIER_MODEL, Journal

NEARLY_RIGHT = 0.9  # the share of the truth in predictions that any metric must be able to score


@dataclass(frozen=True)
class Trials:
    """What the trials gave, in the order proposed."""

    usable: list[Trial]  # for a blend; empty only if the run was interrupted
    outcomes: dict[Trial, Outcome]  # of all
    late: bool  # whether no fit had ended by the deadline


def open_journal(setup: Setup) -> Journal | None:
    """Start the journal of finished fits, or open it again for a resumed run."""
    if (folder := setup.settings.journal) is None:
        return None
    earlier = setup.settings.earlier
    identity = setup.identity | ({EARLIER_MODEL: earlier.summary.recipe} if earlier else {})
    return Journal(folder, identity, setup.settings.resume)


def proposer_for(
    setup: Setup, slots: int, journal: Journal | None = None, earlier: Mapping[Trial, Outcome] | None = None
) -> Proposer:
    """Make the recipe's search, or its list of trials. Those in the journal start with their finished fits."""
    plan, settings, schedule = setup.plan, setup.settings, setup.schedule()
    resumed: dict[str, Trial] = {}
    for candidate, fit, result in journal.entries if journal else []:
        resumed.setdefault(candidate.name, Trial(candidate, plan)).fits[fit] = result
    if settings.recipe.search is None:
        waits = {one.name: setup.learners[one.learner].chooses or LOG_TARGET in one.params for one in setup.candidates}
        trials = [resumed.get(one.name) or Trial(one, plan, refit_waits=waits[one.name]) for one in setup.candidates]
        return (ListedShards if plan.reads_shards and schedule.is_timed else Listed)(deque(trials), schedule, slots)
    return Search(
        plan=plan,
        metric=setup.metric,
        spec=settings.recipe.search,
        wanted=[Entry(learner.name, spec.params) for spec, learner in setup.entries],
        learners=setup.learners,
        schedule=schedule,
        slots=slots,
        seed=settings.seed,
        stop_early=settings.stop_early or settings.budget is None,
        resumed=deque(resumed.values()),
        earlier=earlier or {},
    )


def run_trials(
    setup: Setup,
    workers: Workers,
    journal: Journal | None = None,
    announce: Callable[[Outcome], object] = id,
    interrupted: Callable[[], bool] = lambda: False,
) -> Trials:
    """Run the fits, and `announce` each trial as it ends. Raise `AutoEnsError` if none gives a model."""
    workers.share(Shared(setup.plan, setup.learners))
    earlier = earlier_trials(setup)
    proposer = proposer_for(setup, workers.slots, journal, earlier)
    slow_to_load = {name for name, learner in setup.learners.items() if isinstance(learner.fit, Deferred)}
    engine = Engine(workers, proposer, setup.schedule(), partial(_fault_of, setup), interrupted, slow_to_load)
    outcomes = dict(earlier)
    for event in engine.run():
        match event:
            case FitEnded(trial, fit) if journal:
                journal.record(trial.candidate, fit, trial.fits[fit])
            case TrialEnded(trial, ensemble_score) if trial not in earlier:
                outcomes[trial] = _outcome(setup, trial, ensemble_score)
                announce(outcomes[trial])
            case TrialReleased(trial) if journal and setup.budget.seconds:  # with no limit, a resumed run repeats it
                journal.forget(trial.candidate)
    usable = _usable(engine.trials)
    if not usable and not interrupted():
        raise _no_model(setup, engine.trials)
    return Trials(usable, {trial: outcomes[trial] for trial in (*earlier, *engine.trials)}, engine.late)


def _fault_of(setup: Setup, trial: Trial) -> str:
    """A metric of the user's may refuse some predictions, as the Poisson deviance refuses those below zero."""
    metric, plan = setup.metric, setup.plan
    if not (metric.is_custom and plan.n_folds):
        return ""
    task = plan.task.without_columns().take(plan.predicted)
    nearly_right = NEARLY_RIGHT * task.targets + (1 - NEARLY_RIGHT) * task.base_rate
    if math.isnan(metric(task, trial.held_out)) and not math.isnan(metric(task, nearly_right)):
        return f"the metric {metric.name} is not defined for its predictions"
    return ""


def _usable(trials: list[Trial]) -> list[Trial]:
    """With no trial whole, the fold models of the one that came nearest are still a model."""
    finished = [trial for trial in trials if trial.status == "finished" and trial.fits]
    started = [trial for trial in trials if trial.folds and trial.status != "failed"]
    return finished or sorted(started, key=lambda trial: -len(trial.folds))[:1]


def _no_model(setup: Setup, trials: list[Trial]) -> AutoEnsError:
    if not trials or any(trial.status != "failed" for trial in trials):
        return AutoEnsError(
            f"no model could be fitted to this table in {setup.budget.seconds:g} s; try a larger budget"
        )
    last = {trial.candidate.learner: trial for trial in trials}
    error = AutoEnsError("every learner failed: " + "; ".join(f"{name}: {one.cause}" for name, one in last.items()))
    for trial in last.values():
        if trial.traceback:
            error.add_note(f"In {trial.name}:\n{trial.traceback}")
    return error


def _outcome(setup: Setup, trial: Trial, ensemble_score: float) -> Outcome:
    assert trial.status
    metric, task, candidate = setup.metric, setup.plan.task.without_columns(), trial.candidate
    params = {**setup.learners[candidate.learner].defaults, **candidate.params, **trial.used()}
    whole = trial.status == "finished"
    return Outcome(
        name=candidate.name,
        learner=candidate.learner,
        params={key: _plain(value) for key, value in params.items()},
        status=trial.status,
        metric=metric.name,
        score=at_best_threshold(task.take(setup.plan.predicted), trial.held_out, metric) if whole else math.nan,
        fold_scores=tuple(metric(task.take(trial.valid_rows(at)), trial.fits[at].held_out) for at in trial.folds),
        seconds=trial.seconds,
        elapsed=setup.elapsed,
        ensemble_score=ensemble_score,
        cause=trial.cause,
        traceback=trial.traceback,
    )


def _plain(value: object) -> object:
    return value if value is None or isinstance(value, str | int | float) else repr(value)
