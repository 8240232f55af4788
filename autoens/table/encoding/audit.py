"""Which of the odd cells in new rows are faults, and which training had led the model to expect."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from autoens.core.rows import ONE_HOT_LEVELS
from autoens.table.encoding.encoders import Category, Number
from autoens.table.encoding.schema import Schema
from autoens.table.inputs import Name
from autoens.table.kinds.identifiers import ID_NAME
from autoens.table.ledger import Ledger

UNUSABLE = ("missing", "unreadable", "unseen", "outside", "beyond")
# These occur in any table, so their share must rise by this much. Each has a least chance of occurring in a row.
EXCESS = {"missing": (0.3, 1e-3), "new phrase": (0.3, 1e-3), "outside": (0.1, 1e-3), "beyond": (0.3, 0.3)}
BY_CHANCE = 0.01
UNKNOWN_SHARE = 0.6  # of missing cells in training, for a model that did not record it
NEW_LEVELS_OF_AN_ID = 0.05  # the share of the training rows whose level came only once
FEWEST_IDS = 12
NEARLY_ALL = 0.9
SIZEABLE_ROWS = 50


def faults(schema: Schema, ledger: Ledger, vital: Collection[Name] = ()) -> Ledger:
    """The account of new rows, without the counts of cells that were to be expected.

    `vital` are the columns known to matter. Even an id is worth a warning there, if nearly all its levels are new.
    """
    kept, rows = {}, ledger.rows_used
    for (name, fault), count in ledger.cells.items():
        if fault == "missing":  # among numbers and dates, the unreadable cells were counted as missing too
            count -= ledger.cells.get((name, "unreadable"), 0)
        if fault == "unseen":
            is_expected = _is_like_an_id(schema, name) and not (name in vital and _is_nearly_all(count, rows))
        else:
            excess, least = EXCESS.get(fault, (0, 0))
            usual = _usual_share(schema, name, fault)
            is_expected = bool(excess) and (count < (usual + excess) * rows or max(usual, least) ** count > BY_CHANCE)
        if count > 0 and not is_expected:
            kept[name, fault] = count
    return replace(ledger, cells=kept)


def _usual_share(schema: Schema, name: Name, fault: str) -> float:
    if schema.usual_faults is None:
        return UNKNOWN_SHARE * (fault == "missing")
    return schema.usual_faults.get((name, fault), 0.0)


def _is_nearly_all(count: int, rows: int) -> bool:
    return rows >= SIZEABLE_ROWS and count >= NEARLY_ALL * rows


def _is_like_an_id(schema: Schema, name: Name) -> bool:
    """Whether a category's levels are customers or the like, of which new ones keep coming."""
    levels = next(one.levels for one in schema.of(Category) if schema.names[one.position] == name)
    numbered = sum(any(map(str.isdigit, level)) for level in levels[:ONE_HOT_LEVELS]) > NEARLY_ALL * ONE_HOT_LEVELS
    named = bool(ID_NAME.search(str(name))) and len(levels) > FEWEST_IDS
    return named or numbered or _usual_share(schema, name, "unseen") >= NEW_LEVELS_OF_AN_ID


def ruined_columns(schema: Schema, found: Ledger) -> list[Name]:
    """Among `faults`, the columns in which nearly all of a sizeable input is unusable."""
    unusable: Counter[Name] = Counter()
    for (name, fault), count in found.cells.items():
        if fault in UNUSABLE and not (fault == "unseen" and _is_like_an_id(schema, name)):
            unusable[name] += count
    return [name for name, count in unusable.items() if _is_nearly_all(count, found.rows_used)]


def unreadable_columns(schema: Schema, found: Ledger) -> list[Name]:
    """Among `faults`, the columns of numbers or dates that hold only text, unless training had such text too."""
    wholly = [key[0] for key, count in found.cells.items() if key[1] == "unreadable" and count == found.rows_used]
    tolerant = {schema.names[number.position] for number in schema.of(Number) if number.had_words} if wholly else ()
    return [name for name in wholly if name not in tolerant]
