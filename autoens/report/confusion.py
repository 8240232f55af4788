"""Which classes are taken for which: as a square for a few classes, and as a list for many."""

from string import ascii_uppercase

import numpy as np

from autoens.core.insights import Columns
from autoens.core.rows import Array
from autoens.core.run import Summary
from autoens.core.wording import counted
from autoens.report.blocks import heat_table, in_full, panel, table
from autoens.report.markup import NOTHING, Html, joined, tag
from autoens.report.wording import capital, class_name, distinct, named, percent
from autoens.table.target import Target

MOST_NAMED_COLUMNS = 3
MOST_IN_A_SQUARE = 10
MOST_MISTAKES = 8
LONGEST_KEY = 4


def confusion(summary: Summary, target: Target, cells: Columns) -> Html:
    if not np.sum(cells.get("rows", ())):
        return NOTHING
    actual, predicted, rows = (np.asarray(cells[name]) for name in ("actual", "predicted", "rows"))
    shares = rows / np.bincount(actual, rows)[actual]
    wrong = np.flatnonzero(actual != predicted)
    commonest = wrong[np.argsort(-rows[wrong], kind="stable")[:MOST_MISTAKES]]
    mistakes = [(class_name(target, actual[at]), class_name(target, predicted[at]), at) for at in commonest]
    whole = "the rows' weight" if summary.weighted else "rows"
    noun = None if summary.weighted else "sampled row" if summary.sampled_rows else "row"
    reading = f"The model picks the right class for {percent(1 - rows[wrong].sum() / rows.sum())} of {whole}"
    if mistakes:
        reading += f", and its commonest mistake is to take {named(mistakes[0][0])} for {named(mistakes[0][1])}"
    if target.objective.width <= MOST_IN_A_SQUARE:
        content = _square(target, actual, predicted, rows, shares, noun)
        footnote = "Each line shows what was predicted for the rows of one actual class, and adds up to 100%."
    elif mistakes:
        sizes = [f"{size:,.0f}" if noun else percent(size / rows.sum()) for size in rows[commonest]]
        names = list(dict.fromkeys(name for mistake in mistakes for name in mistake[:2]))
        shown = dict(zip(names, map(in_full, distinct(names), names, strict=True), strict=True))
        lines = (
            (shown[one], shown[other], size, percent(shares[at]))
            for (one, other, at), size in zip(mistakes, sizes, strict=True)
        )
        content = table(["Actual", "Taken for", capital(f"{noun}s") if noun else "Of all weight", "Of class"], lines)
        footnote = f"The commonest mistakes among {target.objective.width:,} classes."
    else:
        content, footnote = NOTHING, ""
    return panel("confusion", "Right and wrong answers", f"{reading}.", content, footnote)


def _square(target: Target, actual: Array, predicted: Array, rows: Array, shares: Array, noun: str | None) -> Html:
    count = target.objective.width
    numbered = count > MOST_NAMED_COLUMNS
    cells: list[list[tuple[float, str]]] = [[(0.0, "" if numbered else percent(0))] * count for _ in range(count)]
    for line, column, weight, share in zip(actual, predicted, rows, shares, strict=True):
        spelled_out = joined([tag("b", percent(share)), counted(round(weight), noun) if noun else ""])
        cells[line][column] = (share, percent(share).removesuffix("%") if numbered else spelled_out)
    names = [class_name(target, position) for position in range(count)]
    # Letters stand in for long names, because numbers could be taken for classes.
    keys = (names if max(map(len, names)) <= LONGEST_KEY else list(ascii_uppercase[:count])) if numbered else None
    return joined([tag("p.axis.above", "Predicted"), heat_table("Actual", names, cells, keys)])
