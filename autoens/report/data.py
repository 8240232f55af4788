"""The table that was learned from: which columns matter, and what was assumed about it."""

import math
from collections import Counter
from typing import Any

from autoens.core.insights import Columns
from autoens.core.run import Summary
from autoens.core.wording import counted
from autoens.report.blocks import in_full, panel, table
from autoens.report.charts import Axis, bar
from autoens.report.markup import NOTHING, Html, joined, tag
from autoens.report.wording import ERRORS, capital, distinct, figure, metric_name, percent, series, short
from autoens.table.encoding.schema import Schema
from autoens.table.target import Target

MOST_COLUMNS = 12
MOST_NOTES = 40
LONGEST_NOTE = 600
STANDARD_ERRORS = 2
KINDS = {"number": "numeric", "category": "categorical", "datetime": "with dates", "text": "with free text"}


def importances(summary: Summary, target: Target, found: Columns, schema: Schema, most: int = MOST_COLUMNS) -> Html:
    title, measured = "Columns that matter", len(found.get("column", ()))
    if not measured:
        reason = "that takes held-out rows, and time at the end of the run. A larger budget would leave it"
        return panel("importances", title, f"The columns were not measured: {reason}.", NOTHING)
    heading, as_share, harms, errors = _measure(summary, target, found)
    order = sorted(range(min(measured, MOST_COLUMNS)), key=lambda at: -harms[at])[:most]
    names, sizes = [found["column"][at] for at in order], [harms[at] for at in order]
    doubts = [(harms[at] - STANDARD_ERRORS * errors[at], harms[at] + STANDARD_ERRORS * errors[at]) for at in order]
    axis = Axis("", [0, *sizes, *(bound for doubt in doubts for bound in doubt)], margin=0.01)
    amounts = (tag("span.amount", _rise(size) if as_share else figure(size, 2)) for size in sizes)
    rows = (
        (in_full(shown, name), joined([amount, bar(axis, 0, size, doubt, _style(doubt))]))
        for shown, name, amount, size, doubt in zip(distinct(names), names, amounts, sizes, doubts, strict=True)
    )
    clear = [f"“{shown}”" for shown, (low, _) in zip(distinct(names), doubts, strict=True) if low > 0]
    finding = f"the model relies most on {series(clear[:3])}" if clear else "no single column clearly matters"
    if measured < schema.needed:
        finding = f"there was time to measure only {measured:,} of {schema.needed:,} columns, and among those {finding}"
    footnote = "Whiskers show the margin of error. A column can help to predict the target without causing it."
    if measured > most:
        footnote += f" The top {most} of {measured:,} measured columns are shown."
    content = table(["Column", f"{heading} when the column is shuffled"], rows)
    return panel("importances", title, f"{capital(finding)}.", content, footnote)


def _measure(summary: Summary, target: Target, found: Columns) -> tuple[str, bool, Any, Any]:
    """A heading, whether the figures are shares, and the figures with their errors: in the run's metric if known."""
    if "harm" in found and all(map(math.isfinite, found["harm"][:MOST_COLUMNS])):
        heading = f"{'Fall' if summary.higher_is_better else 'Rise'} in {metric_name(summary)}"
        return heading, summary.metric in ERRORS, found["harm"], found["harm_error"]
    loss = target.objective.loss_name
    return f"Rise in {loss}", True, found["importance"], found["std_error"]


def _rise(share: float) -> str:
    return f"{round(100 * share, 1) or 0.0:.1f}%" if abs(share) < 1 else percent(share)


def _style(doubt: tuple[float, float]) -> str:
    return "bar" if doubt[0] > 0 else "faint"


def facts(summary: Summary, target: Target, schema: Schema) -> Html:
    kinds = Counter(column.kind for column in schema.columns)
    unused = kinds.pop("ignored", 0)
    by_kind = [f"{count:,} {KINDS.get(kind, kind)}" for kind, count in kinds.most_common()]
    entries = {
        "Target": f"{short(target.name)} ({target.objective.description})",
        "Rows": f"{summary.rows:,}",
        "Columns": series([*by_kind, f"{unused:,} not used"] if unused else by_kind),
        "Validation": summary.validation,
    }
    content = tag("dl", *(joined([tag("dt", term), tag("dd", fact)]) for term, fact in entries.items()))
    return tag("div.facts", tag("h3", "The table"), content)


def notes(summary: Summary) -> Html:
    failures = [outcome for outcome in summary.outcomes if outcome.status == "failed"]
    remarks = list(summary.notes[:MOST_NOTES])
    if len(summary.notes) > MOST_NOTES:
        remarks.append(f"And {counted(len(summary.notes) - MOST_NOTES, 'more note')}.")
    if failures:  # their causes are left out, because an error message can quote a row
        learners = [short(learner) for learner in dict.fromkeys(failure.learner for failure in failures)]
        remarks.append(f"{counted(len(failures), 'candidate')} failed, from {series(learners)}.")
    items = [tag("li", short(remark, LONGEST_NOTE)) for remark in remarks]
    content = tag("ul", *items) if items else tag("p", "There is nothing to note.")
    return tag("div.notes", tag("h3", "Assumed, left out or suspicious"), content)
