"""Which of the odd cells in new rows are faults, and which training had led the model to expect."""

from __future__ import annotations

from dataclasses import replace

from autoens.core.rows import ONE_HOT_LEVELS
from autoens.table.encoding.encoders import Category, Number
from autoens.table.encoding.schema import Schema
from autoens.table.inputs import Name
from autoens.table.kinds.identifiers import ID_NAME
from autoens.table.ledger import Ledger

UNUSABLE = ("missing", "unreadable", "unseen", "outside")
EXCESS = {"missing": 0.3, "outside": 0.1}  # these occur in any table, so their share must rise by this much
BY_CHANCE = 0.01
UNKNOWN_SHARE = 0.6  # of missing cells in training, for a model that did not record it
NEW_LEVELS_OF_AN_ID = 0.05  # the share of the training rows whose level came only once
NEARLY_ALL = 0.9
SIZEABLE_ROWS = 50


def faults(schema: Schema, ledger: Ledger) -> Ledger:
    """The account of new rows, without the counts of cells that were to be expected."""
    if not ledger.cells:
        return ledger
    kept = {}
    for (name, fault), count in ledger.cells.items():
        if fault == "missing":  # among numbers and dates, the unreadable cells were counted as missing too
            count -= ledger.cells.get((name, "unreadable"), 0)
        if count > 0 and not _is_expected(schema, name, fault, count, max(ledger.rows_used, count)):
            kept[name, fault] = count
    return replace(ledger, cells=kept)


def _is_expected(schema: Schema, name: Name, fault: str, count: int, rows: int) -> bool:
    usual = UNKNOWN_SHARE * (fault == "missing")
    if schema.usual_faults is not None:
        usual = schema.usual_faults.get((name, fault), 0.0)
    if fault == "unseen":
        return usual >= NEW_LEVELS_OF_AN_ID or _names_entities(schema, name)
    if fault in EXCESS:
        return count / rows < usual + EXCESS[fault] or max(usual, 1e-3) ** count > BY_CHANCE
    return False


def _names_entities(schema: Schema, name: Name) -> bool:
    """Whether a category's levels are the ids of customers or the like, of which new ones keep coming."""
    levels = next(one.levels for one in schema.of(Category) if schema.names[one.position] == name)
    numbered = sum(any(map(str.isdigit, level)) for level in levels[:ONE_HOT_LEVELS]) > NEARLY_ALL * ONE_HOT_LEVELS
    return bool(ID_NAME.search(str(name))) or (len(levels) > ONE_HOT_LEVELS and numbered)


def ruined_columns(found: Ledger) -> list[Name]:
    """Among `faults`, the columns in which nearly all of a sizeable input is unusable."""
    unusable: dict[Name, int] = {}
    for (name, fault), count in found.cells.items():
        unusable[name] = unusable.get(name, 0) + count * (fault in UNUSABLE)
    rows = found.rows_used
    return [name for name, count in unusable.items() if count >= NEARLY_ALL * rows and rows >= SIZEABLE_ROWS]


def unreadable_columns(schema: Schema, found: Ledger) -> list[Name]:
    """Among `faults`, the columns of numbers or dates that hold only text, unless training had such text too."""
    wholly = [key[0] for key, count in found.cells.items() if key[1] == "unreadable" and count == found.rows_used]
    tolerant = {schema.names[number.position] for number in schema.of(Number) if number.had_words} if wholly else ()
    return [name for name in wholly if name not in tolerant]
