"""What is recorded of a run, and under which names. All parents share theirs, so that they sort and plot together."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from itertools import accumulate
from typing import TYPE_CHECKING

from autoens_plugins.mlflow.messages import PARENT, ROLE_TAG, Entry, Point, milliseconds

if TYPE_CHECKING:
    from autoens.plugin import Outcome, Predictor, Run

LONGEST_NAME = 200
LONGEST_VALUE = 6000
CURVE = "curve/score"  # the UI charts metrics in the order of what precedes the slash, so this comes first
MLFLOW_STATUS = {"finished": "FINISHED", "failed": "FAILED", "pruned": "KILLED", "unfinished": "KILLED"}


def opening(run: Run) -> Entry:
    budget = "none" if run.budget is None else f"{run.budget:g}"
    return Entry(
        PARENT,
        name=run.name[:LONGEST_NAME],
        start=milliseconds(run.started),
        params=_texts({"recipe": run.recipe_name, "budget": budget, "seed": run.seed}),
        tags={ROLE_TAG: "ensemble", "mlflow.source.name": "autoens", "mlflow.source.type": "LOCAL"},
    )


def candidate(run: Run, outcome: Outcome) -> list[Entry]:
    """A child run, and its point on the parent's curve of score against time."""
    end = milliseconds(run.started + outcome.elapsed)
    folds = [Point("fold_score", score, end, fold) for fold, score in enumerate(outcome.fold_scores)]
    child = Entry(
        outcome.name,
        name=outcome.name[:LONGEST_NAME],
        start=max(milliseconds(run.started), end - int(1000 * outcome.seconds)),
        end=end,
        status=MLFLOW_STATUS[outcome.status],
        params=_texts({**outcome.params, "learner": outcome.learner, "metric": outcome.metric}),
        tags=_texts({ROLE_TAG: "candidate", "autoens.status": outcome.status, "autoens.cause": outcome.cause}),
        points=_finite([Point("score", outcome.score, end), Point("seconds", outcome.seconds, end), *folds]),
    )
    curve = Point(CURVE, outcome.ensemble_score, end, int(1000 * outcome.elapsed))
    return [child, Entry(PARENT, points=_finite([curve]))]


def result(predictor: Predictor) -> list[Entry]:
    """The members' weights, and what the run found."""
    summary, now = predictor.summary, milliseconds()
    learner_of = {outcome.name: outcome.learner for outcome in summary.outcomes}
    members = {name: weight for name, weight in summary.weights.items() if name in learner_of}
    metrics = {
        "score": summary.score,
        "score_low": summary.interval[0],
        "score_high": summary.interval[1],
        "baseline": summary.baseline,
        "seconds": summary.seconds,
        "candidates": len(summary.outcomes),
        "members": len(summary.weights),
    }
    for one in summary.harder:
        names = (f"{name}/{_key(one.population)}" for name in ("score_for", "score_low_for", "score_high_for"))
        metrics |= dict(zip(names, (one.score, *one.interval), strict=True))
    if ledger := predictor.ledger:
        unreadable = sum(count for (_, fault), count in ledger.cells.items() if fault == "unreadable")
        metrics |= {
            "rows_read": ledger.rows,
            "rows_left_out": ledger.rows - ledger.rows_used,
            "unreadable_cells": unreadable,
        }
    for name, learner in learner_of.items():
        share = f"weight/{_key(learner)}"
        metrics[share] = metrics.get(share, 0.0) + members.get(name, 0.0)
    facts = {
        "metric": summary.metric,
        "positive": "" if predictor.pos_label_ is None else predictor.pos_label_,
        "task": summary.task,
        "rows": summary.rows,
        "columns": sum(kind != "ignored" for kind in predictor.kinds.values()),
        "validation": summary.validation,
        "fingerprint": summary.fingerprint,
    }
    tags = {f"version.{library}": version for library, version in summary.versions.items()}
    if summary.harder:
        tags["autoens.score_is_for"] = summary.usual
        tags |= {f"autoens.to_train_for.{one.population}": one.remedy for one in summary.harder}
    parent = Entry(
        PARENT,
        end=now,
        status="FINISHED",
        params=_texts(facts),
        tags=_texts({**tags, "autoens.status": "interrupted" if summary.interrupted else "finished"}),
        points=_finite([Point(metric, value, now) for metric, value in metrics.items()]),
    )
    return [*(Entry(name, points=_finite([Point("weight", weight, now)])) for name, weight in members.items()), parent]


def curve_of_the_best(run: Run, predictor: Predictor) -> Entry:
    """A run that made no blends as it went, having no search, charts its best candidate so far."""
    outcomes = predictor.summary.outcomes
    if any(math.isfinite(outcome.ensemble_score) for outcome in outcomes):
        return Entry(PARENT)
    finished = sorted((one.elapsed, one.score) for one in outcomes if one.status == "finished")
    bests = accumulate((score for _, score in finished), max if predictor.summary.higher_is_better else min)
    points = [
        Point(CURVE, best, milliseconds(run.started + elapsed), int(1000 * elapsed))
        for (elapsed, _), best in zip(finished, bests, strict=True)
    ]
    return Entry(PARENT, points=_finite(points))


def failure() -> Entry:
    return Entry(PARENT, end=milliseconds(), status="FAILED", tags={"autoens.status": "failed"})


def _key(name: str) -> str:
    """The name in the characters that MLflow allows."""
    return re.sub(r"^\.|[^\w.\- ]", "_", name)[:LONGEST_NAME]


def _texts(values: Mapping[str, object]) -> dict[str, str]:
    return {_key(name): text[:LONGEST_VALUE] for name, value in values.items() if (text := str(value))}


def _finite(points: list[Point]) -> list[Point]:
    return [point._replace(value=float(point.value)) for point in points if math.isfinite(point.value)]
