"""Made-up results of runs, so that every shape of report can be drawn without fitting."""

import math
from dataclasses import dataclass, replace

import numpy as np

from autoens.core.insights import Insights
from autoens.core.run import Outcome, Summary
from autoens.core.task import Task
from autoens.objectives.binary import Binary
from autoens.objectives.multiclass import Multiclass
from autoens.objectives.regression import SquaredError
from autoens.report import render
from autoens.table.encoding.schema import Schema
from autoens.table.prepare import prepare
from autoens.table.target import Target

ROWS = 1000
HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=absent.png onerror=alert(1)>',
    "</style></title></svg><marquee>&amp;",
    "{{7*7}} $x$ 'quoted'",
]


@dataclass(frozen=True)
class Findings:
    summary: Summary
    insights: Insights
    target: Target
    schema: Schema

    def but(self, **changes):
        return replace(self, summary=replace(self.summary, **changes))

    def html(self, compact=False):
        return render(self.summary, self.insights, self.target, self.schema, compact)


def findings(labels=("no", "yes"), names=("age", "income", "visits"), candidates=12, unit=1.0):
    """A regression in multiples of `unit` if there are no labels. The target and the learners borrow the names."""
    rng = np.random.default_rng(0)
    if labels:
        y = np.arange(ROWS) % len(labels)
        odds = np.exp(rng.normal(size=(ROWS, len(labels))) + 2 * np.eye(len(labels))[y])
        predictions = odds / odds.sum(axis=1, keepdims=True)
        objective = (Binary if len(labels) == 2 else Multiclass)(tuple(labels))
    else:
        predictions = unit * rng.normal(10, 3, (ROWS, 1))
        y, objective = predictions[:, 0] + unit * rng.normal(size=ROWS), SquaredError()
    insights = Insights(
        importances={
            "column": list(names),
            "importance": 0.5 / np.arange(1, len(names) + 1),
            "std_error": np.full(len(names), 0.03),
        },
        **objective.curves(Task.of_target(y, objective), predictions, predictions),
    )
    outcomes = [_outcome(at, names[at % min(len(names), 5)], unit * rng.uniform(1, 1.3)) for at in range(candidates)]
    members = [outcome.name for outcome in outcomes[::3]]
    learners = list(dict.fromkeys(outcome.learner for outcome in outcomes))
    insights = replace(
        insights,
        diversity=dict(zip(members, 0.9 + 0.1 * np.eye(len(members)), strict=True)),
        families={
            "learner": learners,
            "candidates": [candidates // len(learners)] * len(learners),
            "weight": [1 / len(learners)] * len(learners),
            "best_score": [unit] * len(learners),
            "change_without": [unit * 0.01 * at for at in range(len(learners))],
        },
    )
    summary = Summary(
        name=names[0],
        task=objective.kind,
        rows=ROWS,
        fingerprint="0123456789abcdef",
        metric="log_loss" if labels else "rmse",
        higher_is_better=False,
        validation="5 folds",
        score=unit,
        interval=(0.9 * unit, 1.1 * unit),
        baseline=4 * unit,
        outcomes=tuple(outcomes),
        weights=dict.fromkeys(members, 1 / len(members)),
        recipe="",
        seconds=candidates,
        versions={"autoens": "0.1.0"},
        notes=tuple(f"Left out {name}: it is constant." for name in names),
    )
    schema = prepare(rng.normal(size=(10, len(names))), np.arange(10) % 2).schema
    return Findings(summary, insights, Target(names[0], "as asked", objective), schema)


def _outcome(place, learner, score):
    status = "pruned" if place % 7 == 5 else "finished"
    kept = score if status == "finished" else math.nan
    return Outcome(f"{learner}-{place}", learner, {}, status, "", kept, (), 1.0, place + 0.5, 0.98 * score)


def unscored(found):
    """As after a fixed recipe that held no rows out."""
    nan = math.nan
    outcomes = tuple(replace(outcome, score=nan, ensemble_score=nan) for outcome in found.summary.outcomes)
    return replace(found, insights=Insights()).but(score=nan, interval=(nan, nan), baseline=nan, outcomes=outcomes)
