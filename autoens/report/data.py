"""The table that was learned from: which columns matter, and what was assumed about it."""

from __future__ import annotations

from collections import Counter

from autoens.core.insights import Table
from autoens.core.run import Summary
from autoens.report.blocks import panel, table
from autoens.report.charts import Axis, bar
from autoens.report.markup import NOTHING, Html, joined, tag
from autoens.report.wording import capital, named, percent, series, short
from autoens.table.schema import Schema
from autoens.table.target import Target
from autoens.table.values import counted

MOST_COLUMNS = 12
MOST_NOTES = 12
LONGEST_NOTE = 600
STANDARD_ERRORS = 2
KINDS = {"number": "numeric", "category": "categorical", "datetime": "with dates", "text": "with free text"}


def importances(found: Table, schema: Schema, most: int = MOST_COLUMNS) -> Html:
    if not len(found.get("column", ())):
        return NOTHING
    names, rises, errors = (found[name][:most] for name in ("column", "importance", "std_error"))
    doubts = [
        (rise - STANDARD_ERRORS * error, rise + STANDARD_ERRORS * error)
        for rise, error in zip(rises, errors, strict=True)
    ]
    axis = Axis("", [0, *rises, *(bound for doubt in doubts for bound in doubt)], margin=0.01)
    rows = (
        (short(name), joined([tag("span.amount", _rise(rise)), bar(axis, 0, rise, doubt, _style(doubt))]))
        for name, rise, doubt in zip(names, rises, doubts, strict=True)
    )
    clear = [named(name) for name, (low, _) in zip(names, doubts, strict=True) if low > 0]
    finding = f"the model relies most on {series(clear[:3])}" if clear else "no single column clearly matters"
    if (measured := len(found["column"])) < schema.needed:
        finding = f"there was time to measure only {measured:,} of {schema.needed:,} columns, and among those {finding}"
    footnote = "Whiskers show the margin of error. A column can help to predict the target without causing it."
    if measured > most:
        footnote += f" The top {most} of {measured:,} measured columns are shown."
    content = table(["Column", "Rise in error when the column is shuffled"], rows)
    return panel("importances", "Columns that matter", f"{capital(finding)}.", content, footnote)


def _rise(share: float) -> str:
    return f"{round(100 * share, 1) or 0.0:.1f}%" if abs(share) < 1 else percent(share)


def _style(doubt: tuple[float, float]) -> str:
    return "bar" if doubt[0] > 0 else "faint"


def facts(summary: Summary, target: Target, schema: Schema) -> Html:
    kinds = Counter(column.kind for column in schema.columns)
    unused = kinds.pop("ignored", 0)
    by_kind = [f"{count:,} {KINDS.get(kind, kind)}" for kind, count in kinds.most_common()]
    counted_as = f"{len(target.labels):,} classes" if target.labels else "a number"
    entries = {
        "Target": f"{short(target.name)} ({counted_as})",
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
