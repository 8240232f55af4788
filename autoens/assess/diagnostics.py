"""Small tables that describe the members' diversity, and what each learner added."""

from collections.abc import Sequence

import numpy as np

from autoens.core.blend import Blend
from autoens.core.combiner import Combiner, LevelOne
from autoens.core.insights import Columns
from autoens.core.run import Outcome


def diversity(level_one: LevelOne, blend: Blend, names: Sequence[str]) -> Columns:
    used = np.argsort(-np.abs(blend.weights), kind="stable")[: np.count_nonzero(blend.weights)]
    errors = (level_one.predictions[used] - level_one.task.targets).reshape(len(used), -1)
    with np.errstate(all="ignore"):
        correlations = np.atleast_2d(np.corrcoef(errors))
    return {names[member]: column for member, column in zip(used, correlations, strict=True)}


def families(
    level_one: LevelOne, blend: Blend, combiner: Combiner, offered: Sequence[Outcome], every: Sequence[Outcome]
) -> Columns:
    """`offered` are the candidates of the level-one matrix. Scores without a learner are on the combiner's own rows."""
    owners = np.array([outcome.learner for outcome in offered])
    shares = np.abs(blend.weights) / np.abs(blend.weights).sum()
    whole = level_one.metric(level_one.task, level_one.blended(blend))
    best = max if level_one.metric.higher_is_better else min
    rows = []
    for learner in dict.fromkeys(outcome.learner for outcome in every):
        own = [outcome for outcome in every if outcome.learner == learner]
        weight, change = float(shares[owners == learner].sum()), 0.0
        if weight and (owners != learner).any() and "weights" not in level_one.options:
            others = level_one.of(np.flatnonzero(owners != learner))
            change = level_one.metric(level_one.task, others.blended(combiner.fit(others))) - whole
        elif weight:
            change = np.nan
        scores = [outcome.score for outcome in own if outcome.status == "finished"]
        rows.append(
            (learner, len(own), sum(outcome.seconds for outcome in own), weight, best(scores, default=np.nan), change)
        )
    names = ("learner", "candidates", "seconds", "weight", "best_score", "change_without")
    return dict(zip(names, map(list, zip(*sorted(rows, key=lambda row: -row[3]), strict=True)), strict=True))
