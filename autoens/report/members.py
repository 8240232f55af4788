"""What the members bring to the blend: how they differ, and what each learner family added."""

import math

import numpy as np

from autoens.core.insights import Columns
from autoens.core.run import Summary
from autoens.report.blocks import heat_table, panel, table
from autoens.report.markup import NOTHING, Html
from autoens.report.search import share_bar
from autoens.report.wording import NO_FIGURE, figure, leader, merit, metric_name, percent, short

MOST_MEMBERS = 7
MOST_FAMILIES = 12
LIKENESS = (
    (0.95, "much the same mistakes, so blending them adds little"),
    (0.8, "similar but not identical mistakes, so blending cancels some of them"),
    (-math.inf, "different mistakes, which is where blending helps most"),
)


def diversity(correlations: Columns) -> Html:
    names = list(correlations)[:MOST_MEMBERS]
    if len(names) < 2:
        return NOTHING
    matrix = np.array([correlations[name][: len(names)] for name in names], float)
    pairs = matrix[np.triu_indices(len(names), 1)]
    pairs = pairs[np.isfinite(pairs)]
    if not len(pairs):
        return NOTHING
    palest = min(pairs.min(), 0.8)

    def cell(value: float) -> tuple[float, str]:
        return ((value - palest) / (1 - palest), f"{value:.2f}") if math.isfinite(value) else (0, NO_FIGURE)

    cells = [
        [(0, "") if row == at else cell(value) for at, value in enumerate(matrix[row])] for row in range(len(names))
    ]
    likeness = next(words for least, words in LIKENESS if pairs.mean() >= least)
    footnote = "Each cell is the correlation of two members' errors, where 1 means identical."
    if len(names) < len(correlations):
        footnote += f" The {len(names)} heaviest of {len(correlations):,} members are shown."
    content = heat_table("Member", names, cells, keys=[str(place + 1) for place in range(len(names))])
    return panel("diversity", "How the members differ", f"The members make {likeness}.", content, footnote)


def families(summary: Summary, found: Columns) -> Html:
    if not len(found.get("learner", ())):
        return NOTHING
    learners, weights = [short(learner) for learner in found["learner"]], found["weight"]
    gains = [_as_precise_as(summary.score, -merit(summary, change)) for change in found["change_without"]]
    rows = [
        (learner, f"{tried:,}", figure(best), _signed(gain) if weight else "", share_bar(weight, max(weights)))
        for learner, tried, best, gain, weight in zip(
            learners, found["candidates"], found["best_score"], gains, weights, strict=True
        )
    ]
    gain, most_missed = max(
        ((gain, name) for gain, name in zip(gains, learners, strict=True) if gain > 0), default=(0, "")
    )
    reading = (
        f"The family that would be missed most is {most_missed}: "
        f"without it the {metric_name(summary)} is worse by {figure(gain, 2)}."
        if gain
        else f"The family with the largest say is {heaviest}, at {percent(max(weights))}."
        if (heaviest := leader(dict(zip(learners, weights, strict=True))))
        else "No family has the largest say."
    )
    footnote = "Added is how much worse the blend scores without the family; it is small when others can stand in."
    content = table(["Family", "Tried", "Best", "Added", "Weight"], rows[:MOST_FAMILIES])
    return panel("families", "What each learner family added", reading, content, footnote)


def _as_precise_as(score: float, gain: float) -> float:
    """A gain below the last digit shown of the score is none."""
    return 0.0 if abs(gain) < 1e-4 * abs(score) else gain


def _signed(gain: float) -> str:
    return f"+{figure(gain, 2)}" if gain > 0 else figure(gain, 2)
