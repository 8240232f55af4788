"""Which classes are taken for which: as a square for a few classes, and as a list for many."""

from __future__ import annotations

import numpy as np

from autoens.core.insights import Table
from autoens.core.rows import Array
from autoens.report.blocks import heat_table, panel, table
from autoens.report.markup import NOTHING, Html, joined, tag
from autoens.report.wording import class_name, named, percent, short
from autoens.table.target import Target
from autoens.table.values import counted

MOST_NAMED_COLUMNS = 3
MOST_IN_A_SQUARE = 10
MOST_MISTAKES = 8


def confusion(target: Target, cells: Table) -> Html:
    if not np.sum(cells.get("rows", ())):
        return NOTHING
    actual, predicted, rows = (np.asarray(cells[name]) for name in ("actual", "predicted", "rows"))
    shares = rows / np.bincount(actual, rows)[actual]
    wrong = np.flatnonzero(actual != predicted)
    commonest = wrong[np.argsort(-rows[wrong], kind="stable")[:MOST_MISTAKES]]
    mistakes = [(class_name(target, actual[at]), class_name(target, predicted[at]), at) for at in commonest]
    reading = f"The model picks the right class for {percent(1 - rows[wrong].sum() / rows.sum())} of rows"
    if mistakes:
        reading += f", and its commonest mistake is to take {named(mistakes[0][0])} for {named(mistakes[0][1])}"
    if len(target.labels) <= MOST_IN_A_SQUARE:
        content = _square(target, actual, predicted, rows, shares)
        footnote = "Each line shows what was predicted for the rows of one actual class, and adds up to 100%."
    elif mistakes:
        lines = ((short(one), short(other), f"{rows[at]:,.0f}", percent(shares[at])) for one, other, at in mistakes)
        content = table(["Actual", "Taken for", "Rows", "Of class"], lines)
        footnote = f"The commonest mistakes among {len(target.labels):,} classes."
    else:
        content, footnote = NOTHING, ""
    return panel("confusion", "Right and wrong answers", f"{reading}.", content, footnote)


def _square(target: Target, actual: Array, predicted: Array, rows: Array, shares: Array) -> Html:
    count = len(target.labels)
    numbered = count > MOST_NAMED_COLUMNS
    cells: list[list[tuple[float, str]]] = [[(0.0, "" if numbered else percent(0))] * count for _ in range(count)]
    for line, column, weight, share in zip(actual, predicted, rows, shares, strict=True):
        in_full = joined([tag("b", percent(share)), counted(round(weight), "row")])
        cells[line][column] = (share, percent(share).removesuffix("%") if numbered else in_full)
    names = [short(class_name(target, position), 24) for position in range(count)]
    return joined([tag("p.axis.above", "Predicted"), heat_table("Actual", names, cells, numbered)])
