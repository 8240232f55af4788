"""The record of a finished run."""

from __future__ import annotations

import contextlib
import platform
import time
from functools import cache
from importlib.metadata import PackageNotFoundError, version

import numpy as np

from autoens import __version__
from autoens.assess.score import no_skill
from autoens.core.run import Summary
from autoens.metrics import METRICS
from autoens.pipeline.candidates import candidates_of
from autoens.pipeline.conclusion import Conclusion
from autoens.pipeline.replay import replay_recipe
from autoens.pipeline.training import STRICT_FROM_SECONDS, Training

LIBRARIES = ("numpy", "pandas", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu", "catboost", "numba", "optuna")


@cache
def _versions() -> dict[str, str]:
    found = {"autoens": __version__, "python": platform.python_version()}
    for library in LIBRARIES:
        with contextlib.suppress(PackageNotFoundError):
            found[library] = version(library)
    return found


def lateness(training: Training) -> list[str]:
    """A warning if the run has missed a deadline that it promised."""
    run = training.run
    if run.budget is None or not (
        training.late or (run.budget >= STRICT_FROM_SECONDS and time.time() > run.deadline + 0.2)
    ):
        return []
    cause = "no model was ready by then, so it went on to the first" if training.late else "it was short of CPU time"
    took = f"{time.time() - run.started:.0f} s on a budget of {run.budget:g} s"
    return [f"The fit was late, taking {took}: {cause}. A larger budget or an idle machine would give a better model."]


def summarise(training: Training, found: Conclusion, notes: list[str]) -> Summary:
    task, weights = training.plan.task, found.blend.weights
    if task.weight is not None and (deaf := [name for name, one in training.learners.items() if not one.weighted]):
        notes = [*notes, f"These learners cannot use sample weights: {', '.join(deaf)}."]
    if training.plan.subsets is not None:
        planned = len(candidates_of(training.pairs, training.plan, training.settings))
        if len(found.attempts) < planned:
            notes = [*notes, f"Only {len(found.attempts)} of the {planned} models of subsets were finished and used."]
    if training.metric.name not in METRICS:
        judged = "labels" if training.metric.of_labels else "probabilities" if task.n_classes else "numbers"
        better = "higher" if training.metric.higher_is_better else "lower"
        notes = [*notes, f"The metric {training.metric.name} was taken to judge {judged}, with {better} being better."]
    shares = weights[weights != 0] / np.abs(weights).sum()
    return Summary(
        name=training.run.name,
        task=task.kind,
        rows=training.plan.n_rows,
        fingerprint=task.fingerprint,
        metric=training.metric.name,
        higher_is_better=training.metric.higher_is_better,
        validation=training.plan.description,
        score=found.score,
        interval=found.interval,
        baseline=no_skill(found.level.task, training.metric),
        outcomes=tuple(training.outcomes.values()),
        weights={member.name: float(share) for member, share in zip(found.members, shares, strict=True)},
        recipe=replay_recipe(training.settings, training.metric, found.members),
        seconds=time.time() - training.run.started,
        versions=_versions(),
        notes=(*notes, *found.notes, *found.warnings),
        interrupted=training.run.interrupted,
        positive=training.metric.class_named(task),
        weighted=task.weight is not None,
        sampled_rows=found.assessed_rows if 0 < found.assessed_rows < len(training.plan.predicted) else None,
    )
