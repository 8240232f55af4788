"""What was tried: the leaderboard with its weights, and the score against time."""

import math
from collections import Counter

from autoens.core.run import Outcome, Summary
from autoens.core.wording import counted
from autoens.report.blocks import panel, table
from autoens.report.charts import Axis, Plot, bar
from autoens.report.markup import NOTHING, Html, joined, tag
from autoens.report.wording import (
    capital,
    direction,
    duration,
    figure,
    leader,
    merit,
    metric_name,
    percent,
    series,
    short,
)

FEWEST_LISTED, MOST_LISTED = 10, 16
MOST_DOTS = 300
FATES = {"pruned": "dropped early as unpromising", "unfinished": "cut short", "failed": "failed"}


def shares(summary: Summary) -> dict[str, float]:
    """Each member's share of the weight, largest first. Some combiners give negative weights."""
    total = sum(map(abs, summary.weights.values())) or 1.0
    return {name: abs(weight) / total for name, weight in sorted(summary.weights.items(), key=lambda at: -abs(at[1]))}


def share_bar(share: float, largest: float) -> Html:
    return joined([tag("span.amount", percent(share)), bar(Axis("", [0, largest]), 0, share)]) if share else NOTHING


def _ranked(summary: Summary) -> list[Outcome]:
    scored = [outcome for outcome in summary.outcomes if math.isfinite(outcome.score)]
    return sorted(scored, key=lambda outcome: -merit(summary, outcome.score))


def leaderboard(summary: Summary, most: int = MOST_LISTED) -> Html:
    """The heaviest members and the best candidates, in order of score."""
    weights, ranked = shares(summary), _ranked(summary)
    if not weights:
        return NOTHING
    ranks = {outcome.name: place for place, outcome in enumerate(ranked, 1)}
    scores = {outcome.name: outcome.score for outcome in ranked}
    chosen = list(dict.fromkeys([*weights, *ranks]))[: min(most, max(len(weights), FEWEST_LISTED))]
    heaviest = next(iter(weights))
    rows = (
        (
            joined([tag("span.number", str(ranks.get(name, ""))), short(name)]),
            figure(scores.get(name, math.nan)),
            share_bar(weights.get(name, 0.0), weights[heaviest]),
        )
        for name in sorted(chosen, key=lambda name: ranks.get(name, math.inf))
    )
    say = f"of which {short(heaviest)} has the largest say" if leader(weights) else "and none has the largest say"
    reading = f"The model blends {len(weights):,} candidates, {say}."
    if len(weights) == 1:
        reading = f"The model is a single candidate, {short(heaviest)}."
    content = table(["Candidate", capital(metric_name(summary)), "Weight"], rows)
    return panel("leaderboard", "Leaderboard and weights", reading, content, _the_rest(summary, len(chosen)))


def _the_rest(summary: Summary, listed: int) -> str:
    if listed >= len(summary.outcomes):
        return ""
    statuses = Counter[str](outcome.status for outcome in summary.outcomes)
    fates = [f"{statuses[status]:,} {fate}" for status, fate in FATES.items() if statuses[status]]
    shown = f"{listed} of {counted(len(summary.outcomes), 'candidate')} shown"
    return f"{shown}; {series(fates)}." if fates else f"{shown}."


def progress(summary: Summary) -> Html:
    ranked = _ranked(summary)
    if len(ranked) < 2:
        return NOTHING
    # A few very poor candidates would flatten all the rest.
    best, middle = (merit(summary, ranked[at].score) for at in (0, len(ranked) // 2))
    floor = middle - 4 * (best - middle) if len(ranked) > 3 and best > middle else -math.inf
    shown = [outcome for outcome in ranked if merit(summary, outcome.score) >= floor][:MOST_DOTS]
    steps = _blend_steps(summary, floor)
    scores = [outcome.score for outcome in shown]
    end = max(summary.seconds, *(outcome.elapsed for outcome in summary.outcomes))
    plot = Plot(
        Axis("Seconds since the start", [0, end]),
        Axis(f"{capital(metric_name(summary))} ({direction(summary)})", [*scores, *steps.values()], margin=0.08),
    )
    plot.dots([outcome.elapsed for outcome in shown], scores, "faint")
    key = {"faint": "A candidate"}
    if steps:
        corners = [moment for moment in steps for _ in range(2)]
        plot.line([*corners[1:], end], [score for score in steps.values() for _ in range(2)])
        key["curve"] = "The blend so far"
    reading = f"The best single candidate was found after {duration(ranked[0].elapsed)}."
    footnote = "These are the scores that the search steered by, so they flatter a little."
    if len(shown) < len(ranked):
        footnote += f" Not shown: {counted(len(ranked) - len(shown), 'weaker candidate')}."
    return panel("progress", "Score against time", reading, plot.drawn(key), footnote)


def _blend_steps(summary: Summary, floor: float) -> dict[float, float]:
    """The blend's score from each moment at which it changed."""
    steps: dict[float, float] = {}
    latest = math.nan
    for outcome in sorted(summary.outcomes, key=lambda outcome: outcome.elapsed):
        score = outcome.ensemble_score
        if math.isfinite(score) and score != latest and merit(summary, score) >= floor:
            steps[outcome.elapsed] = latest = score
    return steps
