"""Small tables that describe held-out predictions, the members' diversity, and what each learner added."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autoens.core.blend import Blend, Combiner, LevelOne
from autoens.core.insights import Table
from autoens.core.rows import Array
from autoens.core.run import Outcome
from autoens.core.task import Task
from autoens.metrics import confusion, ranked_counts

BANDS = 10
FEWEST_IN_A_BAND = 10  # so that no figure describes a single row


def curves(task: Task, predictions: Array, decisions: Array) -> dict[str, Table]:
    if not task.n_classes:
        errors = task.y - predictions[:, 0]
        reach = max(np.quantile(np.abs(errors), 0.99), 1e-12)
        rows, edges = np.histogram(np.clip(errors, -reach, reach), 21, (-reach, reach), weights=task.relative_weight)
        residuals = {"left": edges[:-1], "right": edges[1:], "rows": rows}
        return {"calibration": _bands(task, predictions[:, 0], task.y), "residuals": residuals}
    table = confusion(task, decisions)
    actual, predicted = np.nonzero(table)
    found = {"confusion": {"actual": actual, "predicted": predicted, "rows": table[actual, predicted]}}
    if task.n_classes > 2:
        return found | {"calibration": _bands(task, predictions.max(axis=1), predictions.argmax(axis=1) == task.y)}
    positive, chances = task.y == task.positive, predictions[:, task.positive]
    true, false = ranked_counts(positive, chances, task.relative_weight)
    if true[-1] and false[-1]:
        true, false = true / true[-1], false / false[-1]
        kept = np.unique(np.searchsorted(true + false, np.linspace(0, 2, 101)).clip(max=len(true) - 1))
        found["roc"] = {"false_positive_rate": false[kept], "true_positive_rate": true[kept]}
    return found | {"calibration": _bands(task, chances, positive)}


def _bands(task: Task, predicted: Array, observed: Array) -> Table:
    bands = np.array_split(np.argsort(predicted), max(1, min(BANDS, len(task) // FEWEST_IN_A_BAND)))
    table = {
        name: np.array([np.average(values[band], weights=task.relative_weight[band]) for band in bands])
        for name, values in (("predicted", predicted), ("observed", observed))
    }
    if not task.n_classes:
        table["low"], table["high"] = np.array([np.quantile(observed[band], [0.1, 0.9]) for band in bands]).T
    return table | {"rows": np.array([len(band) for band in bands])}


def diversity(level: LevelOne, blend: Blend, names: Sequence[str]) -> Table:
    used = np.argsort(-np.abs(blend.weights), kind="stable")[: np.count_nonzero(blend.weights)]
    errors = (level.predictions[used] - level.task.targets).reshape(len(used), -1)
    with np.errstate(all="ignore"):
        correlations = np.atleast_2d(np.corrcoef(errors))
    return {names[member]: column for member, column in zip(used, correlations, strict=True)}


def families(
    level: LevelOne, blend: Blend, combiner: Combiner, offered: Sequence[Outcome], every: Sequence[Outcome]
) -> Table:
    """`offered` are the candidates of the level-one matrix. Scores without a learner are on the combiner's own rows."""
    owners = np.array([outcome.learner for outcome in offered])
    shares = np.abs(blend.weights) / np.abs(blend.weights).sum()
    whole = level.metric(level.task, level.blended(blend))
    best = max if level.metric.higher_is_better else min
    rows = []
    for learner in dict.fromkeys(outcome.learner for outcome in every):
        own = [outcome for outcome in every if outcome.learner == learner]
        weight, change = float(shares[owners == learner].sum()), 0.0
        if weight and (owners != learner).any() and "weights" not in level.options:
            others = level.of(np.flatnonzero(owners != learner))
            change = level.metric(level.task, others.blended(combiner.fit(others))) - whole
        elif weight:
            change = np.nan
        scores = [outcome.score for outcome in own if outcome.status == "finished"]
        rows.append(
            (learner, len(own), sum(outcome.seconds for outcome in own), weight, best(scores, default=np.nan), change)
        )
    names = ("learner", "candidates", "seconds", "weight", "best_score", "change_without")
    return dict(zip(names, map(list, zip(*sorted(rows, key=lambda row: -row[3]), strict=True)), strict=True))
