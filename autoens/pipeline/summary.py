"""The record of a finished run."""

import contextlib
import platform
from collections.abc import Iterator
from functools import cache
from importlib.metadata import PackageNotFoundError, version

import numpy as np

from autoens import __version__
from autoens.assess.score import no_skill
from autoens.core.budget import Budget
from autoens.core.run import Run, Summary
from autoens.pipeline.conclusion import Conclusion
from autoens.pipeline.replay import replay_recipe
from autoens.pipeline.setup import Setup
from autoens.pipeline.trials import Trials
from autoens.plans.plan import Plan
from autoens.table.prepare import Prepared
from autoens.table.wild import WILD

LIBRARIES = ("numpy", "pandas", "scikit-learn", "numba", "optuna")  # learners name their own


@cache
def _versions(libraries: tuple[str, ...]) -> dict[str, str]:
    found = {"autoens": __version__, "python": platform.python_version()}
    for library in libraries:
        with contextlib.suppress(PackageNotFoundError):
            found[library] = version(library)
    return found


def lateness(budget: Budget, first_model_was_late: bool) -> list[str]:
    """Warn if the run has missed a deadline that it promised."""
    if not (first_model_was_late or budget.is_overrun):
        return []
    cause = "it was short of CPU time"
    if first_model_was_late:
        cause = "no model was ready by then, so it went on to the first"
    took = f"{budget.elapsed:.0f} s on a budget of {budget.seconds:g} s"
    return [f"The fit was late, taking {took}: {cause}. A larger budget or an idle machine would give a better model."]


def _notes_on_settings(setup: Setup, found: Conclusion) -> Iterator[str]:
    task, metric = setup.plan.task, setup.metric
    if task.weight is not None and (unable := [name for name, one in setup.learners.items() if not one.weighted]):
        yield f"These learners cannot use sample weights: {', '.join(unable)}."
    if setup.plan.subsets is not None and len(found.trials) < len(setup.candidates):
        yield f"Only {len(found.trials)} of the {len(setup.candidates)} models of subsets were finished and used."
    if (
        task.time is not None
        and task.objective.allows_trend
        and setup.plan.trend_column is None
        and setup.settings.recipe.search
    ):
        yield "No column holds the time, so no trend can be carried forward."
    if metric.is_custom:
        judged = "labels" if metric.of_labels else task.objective.predicts
        better = "higher" if metric.higher_is_better else "lower"
        yield f"The metric {metric.name} was taken to judge {judged}, with {better} being better."


def _scope(table: Prepared, plan: Plan) -> str:
    """Whom the score is for."""
    scope = "new rows" if table.task.time is None else "later rows"
    if plan.is_given and not plan.reads_shards:
        scope = "rows like the validation rows"
    elif table.task.groups is not None and not (plan.reads_shards and table.groups is None):
        scope = f"{scope.removeprefix('new ')} of new groups"
    return scope + " without a wild target" * (WILD in table.ledger.left_out)


def summarise(run: Run, table: Prepared, setup: Setup, trials: Trials, found: Conclusion, notes: list[str]) -> Summary:
    """Make the record that the saved model keeps."""
    plan, metric, weights = setup.plan, setup.metric, found.blend.weights
    shares = weights[weights != 0] / np.abs(weights).sum()
    libraries = [library for learner in setup.learners.values() for library in learner.libraries]
    return Summary(
        name=run.name,
        task=plan.task.objective.kind,
        rows=table.n_rows,
        fingerprint=plan.task.fingerprint,
        metric=metric.name,
        higher_is_better=metric.higher_is_better,
        validation=plan.description,
        score=found.score,
        interval=found.interval,
        baseline=no_skill(found.level_one.task, metric),
        outcomes=tuple(trials.outcomes.values()),
        weights={member.name: float(share) for member, share in zip(found.members, shares, strict=True)},
        recipe=replay_recipe(setup.settings, metric, found.members),
        seconds=setup.elapsed,
        versions=_versions((*LIBRARIES, *libraries)),
        notes=(*notes, *_notes_on_settings(setup, found)),
        interrupted=run.interrupted,
        positive=metric.class_named(plan.task),
        harder=found.harder,
        scope=_scope(table, plan),
        weighted=plan.task.weight is not None,
        sampled_rows=found.assessed_rows if 0 < found.assessed_rows < len(plan.predicted) else None,
    )
