"""The opening: what is predicted, how well, how surely, and whether to believe it."""

import math
from itertools import chain

from autoens.core.run import Summary
from autoens.core.wording import counted, whom
from autoens.report.blocks import small_print
from autoens.report.charts import Axis, bar
from autoens.report.markup import NOTHING, Html, tag
from autoens.report.wording import ERRORS, figure, merit, metric_meaning, metric_name, named, percent, short
from autoens.table.target import Target

GIVEAWAY = " alone gives the target away "
MOST_WARNINGS = 3
LONGEST_POPULATION = 80


def verdict(summary: Summary, target: Target, compact: bool) -> Html:
    tone, headline = _judgement(summary)
    sentences = [_purpose(summary, target), _expectation(summary)]
    words = tag(
        "div",
        tag("p.headline", headline),
        *(tag("p.warning", warning) for warning in _warnings(summary)),
        tag("p", " ".join(sentences)),
        NOTHING if compact else tag("p", _against_guessing(summary), " ", _against_best_single(summary)),
    )
    return tag(f"div.verdict.{tone}", words, _comparison(summary))


def beats_guessing(summary: Summary) -> bool:
    return all(merit(summary, bound) > merit(summary, summary.baseline) for bound in summary.interval)


def _giveaways(summary: Summary) -> list[str]:
    return [note for note in summary.notes if GIVEAWAY in note]


def _judgement(summary: Summary) -> tuple[str, str]:
    """A class of the stylesheet, and the headline."""
    if _giveaways(summary):
        return "doubtful", "Do not trust this model yet: a column gives the answer away."
    if not math.isfinite(summary.score):
        return "unknown", "This model has no score, so how well it predicts is not known."
    if summary.harder:
        cases = [(summary.usual, summary.score), *((whom(one.population), one.score) for one in summary.harder)]
        scores = "; ".join(
            f"{figure(score)} for {short(population, LONGEST_POPULATION)}" for population, score in cases
        )
        return "doubtful", f"Its {metric_name(summary)} depends on whom it predicts: {scores}."
    if not math.isfinite(summary.baseline + sum(summary.interval)):
        return "unknown", "There is too little evidence to say whether this model beats guessing."
    if beats_guessing(summary):
        return "sound", "This model predicts better than guessing, by more than luck would explain."
    if all(merit(summary, bound) < merit(summary, summary.baseline) for bound in summary.interval):
        return "doubtful", "This model predicts worse than guessing."
    return "doubtful", "This model is not measurably better than guessing."


def _warnings(summary: Summary) -> list[str]:
    interruption = ["The run was interrupted, so this is the best model found until then."]
    harder = [
        f"For {whom(one.population)}, expect {figure(one.score)}, and with 95% confidence between "
        f"{figure(one.interval[0])} and {figure(one.interval[1])}. To train for that case, {one.remedy}."
        for one in summary.harder
    ]
    return _giveaways(summary)[:MOST_WARNINGS] + harder + (interruption if summary.interrupted else [])


def _purpose(summary: Summary, target: Target) -> str:
    question = target.objective.question(named(target.name), named)
    return f"It learned from {counted(summary.rows, 'row')} to predict {question}."


def _expectation(summary: Summary) -> str:
    if not math.isfinite(summary.score):
        return "Test it on rows that it has not seen before relying on it."
    low, high = summary.interval
    sureness = (
        f", and with 95% confidence between {figure(low)} and {figure(high)}" if math.isfinite(low + high) else ""
    )
    population = (
        f"For {summary.usual}"
        if summary.harder
        else f"On {summary.scope}" + " like these" * (summary.scope == "new rows")
    )
    return f"{population}, expect its {metric_name(summary)} to be about {figure(summary.score)}{sureness}."


def _against_guessing(summary: Summary) -> str:
    if not math.isfinite(summary.baseline):
        return ""
    guessing = f"Guessing, with the same answer for every row, scores {figure(summary.baseline)}"
    if summary.metric in ERRORS and beats_guessing(summary):
        return f"{guessing}; the model's error is {percent(1 - summary.score / summary.baseline)} smaller."
    return f"{guessing}."


def _against_best_single(summary: Summary) -> str:
    best = summary.best_single
    if best is None or len(summary.outcomes) < 2:
        return ""
    single = f"The best single candidate of the {len(summary.outcomes):,} tried scores {figure(best.score)}"
    low, high = summary.interval
    if low <= best.score <= high:
        return f"{single}, which is within the model's margin of error."
    if merit(summary, best.score) > merit(summary, summary.score):
        return f"{single}, but the winner of a contest tends to look better than it is."
    return f"{single}, so the model does better." if math.isfinite(low + high) else f"{single}."


def _comparison(summary: Summary) -> Html:
    """Bars grow from the score of guessing, and to the right is better whichever way the metric points."""
    if not math.isfinite(summary.score):
        return NOTHING
    best = summary.best_single
    origin, score, low, high = (merit(summary, one) for one in (summary.baseline, summary.score, *summary.interval))
    single = math.nan if best is None else best.score
    harder = [[merit(summary, value) for value in (one.score, *one.interval)] for one in summary.harder]
    axis = Axis("", [origin, score, low, high, merit(summary, single), *chain(*harder)], margin=0.01)
    title = f"For {short(summary.usual)}" if harder else f"This model's {metric_name(summary)}"
    rows = (
        ("main", title, summary.score, bar(axis, origin, score, (low, high))),
        *(
            ("main", f"For {short(whom(one.population))}", one.score, bar(axis, origin, own, (least, most)))
            for one, (own, least, most) in zip(summary.harder, harder, strict=True)
        ),
        ("rival", "Best single candidate", single, bar(axis, origin, merit(summary, single), style="faint")),
        ("rival", "Guessing (no skill)", summary.baseline, NOTHING),
    )
    scores = (
        tag(f"div.score.{style}", tag("span", name), tag("b", figure(value)), track)
        for style, name, value, track in rows
        if math.isfinite(value)
    )
    reading = "Bars show the gain over guessing, and the whisker the 95% range."
    return tag("div.comparison", *scores, small_print(f"{metric_meaning(summary)} {reading}"))
