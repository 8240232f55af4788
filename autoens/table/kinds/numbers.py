"""Numbers as people write them: 1,234.5 and 1.234,5, $12, (12), 45%, 12 kg, <0.5, true, 18:00:00."""

import math
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autoens.core.model import storable
from autoens.core.rows import Array
from autoens.table.kinds.clock import clock_seconds, counts_minutes
from autoens.table.kinds.clues import TWO_WAY_CELL, Clues, decimal_mark
from autoens.table.ledger import ColumnLedger
from autoens.table.values import (
    FEW_CELLS,
    Strings,
    Values,
    contains,
    each,
    evenly,
    first_of,
    fold,
    glimpse,
    is_moments,
    is_text,
    matching,
    unread,
)

NAMED_NUMBERS = {"true": 1.0, "false": 0.0} | {
    sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")
}
CURRENCY = r"(?:(?:us|r|a|c|hk|nz)?\$|[€£¥₹₩₽₺₪₫฿]|usd|eur|gbp|chf|jpy|inr)"
DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?:{CURRENCY} ?)?(?P<inner>[-+(])?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.])?)(?P<exponent>e[-+]?\d+)?"
    rf" ?(?:(?P<percent>%)|{CURRENCY})?(?P<close>[-)])?"
)
WITH_UNIT = re.compile(r"[-+]?[\d.,' ]*\d ?((?:[^\W\d]|°)[^\d]{0,11}[23]?)")
GROUPED = re.compile(r"\d*|[1-9]\d{0,2}([.,' ])(?:\d{2,3}\1)*\d{3}")
# 1,234 and 1.234 are each a thousand times more in one half of the world than in the other.
TWO_WAYS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
LOOKALIKES = str.maketrans({"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"})
BOUND = r"^\s*([<>]=?|[≤≥]) ?"
SIGNS = "%$€£¥₹₩₽"
SAMPLED_CELLS = 5000
MANY_NUMBERS = 8  # a column with fewer distinct ones may be levels, such as 1, 2 and "3 or more"
LONGEST_NUMBER = 400


@storable("notation")
@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers."""

    decimal: str = "."  # settles only the cells that could be read two ways
    unit: str = ""  # written after each number
    signs: str | None = ""  # those of SIGNS that the column has; None if that is not known
    marks: str = "."  # those of the point and the comma that the column has
    minutes: bool = False  # whether 50:47 is minutes and seconds, not hours and minutes
    bounds: bool = True  # whether <0.5 is 0.5, not missing


USUAL = Notation()


def number(cell: str | None, notation: Notation = USUAL) -> float:
    """The number in one cell, or NaN."""
    if cell is None or len(cell) > LONGEST_NUMBER:
        return math.nan
    text = fold(cell).removesuffix(notation.unit).rstrip()
    if notation.bounds and text.startswith(("<", ">", "≤", "≥")):
        text = re.sub(BOUND, "", text)
    parts = DRESSED.fullmatch(text if text.isascii() else text.translate(LOOKALIKES))
    size = _undressed(parts["digits"], notation.decimal) if parts else None
    if parts is None or size is None:
        return NAMED_NUMBERS[text] if text in NAMED_NUMBERS else clock_seconds(text, notation.minutes)
    if ("(" in (parts["open"], parts["inner"])) != (parts["close"] == ")"):
        return math.nan
    value = float(size + (parts["exponent"] or "")) / (100 if parts["percent"] else 1)
    return -value if parts["close"] or "-" in (parts["sign"], parts["inner"]) else value


def _undressed(digits: str, decimal: str) -> str | None:
    """Digits and marks as `float` takes them, or None if they are no number."""
    last = max(digits.rfind("."), digits.rfind(","))
    is_decimal = last >= 0 and digits.count(digits[last]) == 1
    if is_decimal and TWO_WAYS.fullmatch(digits):
        is_decimal = digits[last] == decimal
    whole, fraction = (digits[:last], digits[last + 1 :]) if is_decimal else (digits, "")
    if not GROUPED.fullmatch(whole) or (fraction and not fraction.isdecimal()):
        return None
    return f"{whole if whole.isdecimal() else re.sub('[^0-9]', '', whole)}.{fraction}"


def bare_numbers(strings: Strings) -> Array | None:
    """The numbers, if every cell is empty or written as a program writes it."""
    try:
        if len(strings) > 1000:  # a cast that fails is slow, so fail on a few cells
            strings.slice(0, 200).cast(pa.float64())
        return strings.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def to_numbers(values: Values, notation: Notation = USUAL) -> Array:
    """Any column as numbers, NaN where a cell holds none. Each cell is read without regard to the others."""
    if not is_text(values):
        return np.full(len(values), np.nan) if is_moments(values) else values
    if len(values) <= FEW_CELLS:
        return each(values, lambda cell: number(cell, notation))
    if notation.decimal == "." and (bare := bare_numbers(values)) is not None:
        return bare
    trimmed = pc.utf8_trim_whitespace(values)
    simple = matching(trimmed, rf"^-?\d+([{notation.decimal}]\d+)?([eE][-+]?\d+)?$")
    numbers = np.empty(len(values))
    numbers[simple] = pc.replace_substring(trimmed.filter(simple), ",", ".").cast(pa.float64())
    numbers[~simple] = each(trimmed.filter(~simple), lambda cell: number(cell, notation))
    return numbers


def unit_of(strings: Strings) -> str | None:
    """The unit after a column's numbers, which may be empty; None if a glimpse shows that it holds no numbers."""
    cells = glimpse(strings)
    odd = [fold(cell) for cell in cells if math.isnan(number(cell))]
    if len(odd) <= len(cells) * 2 / 3:
        return ""
    units = Counter(found[1] for cell in odd if (found := WITH_UNIT.fullmatch(cell[:LONGEST_NUMBER])))
    return next(iter(units)) if len(units) == 1 and units.total() >= 0.9 * len(odd) else None


def notation_of(strings: Strings, clues: Clues, unit: str = "") -> Notation:
    """How a whole column writes its numbers."""
    marks = "".join(mark for mark in ".," if contains(strings, mark))
    decimal = clues.decimal or (decimal_mark(strings) if "," in marks else None) or clues.likely_decimal or "."
    signs = "".join(sign for sign in SIGNS if contains(strings, sign))
    return Notation(decimal, unit, signs, marks + "." * (decimal == "." not in marks), counts_minutes(strings))


def record_unread(strings: Strings, parsed: Array, ledger: ColumnLedger) -> bool:
    """Count the cells that gave no number or date, and say whether there are any."""
    if cells := unread(strings, parsed):
        ledger.count("unreadable", sum(count for _, count in cells), cells[0][0])
    return bool(cells)


def record_two_ways(strings: Strings, cells: Array, decimal: str, ledger: ColumnLedger) -> None:
    """Count cells such as 1,234, whose reading rests on a guess."""
    if cells.any():
        example = first_of(strings, cells)
        ledger.count("fraction" if decimal in example else "thousands", cells.sum(), example)


def two_way_cells(strings: Strings, marks: str) -> Array:
    """Which cells could be read two ways on account of one of these marks."""
    present = "".join(mark for mark in marks if contains(strings, mark))
    return matching(strings, TWO_WAY_CELL.format(present)) if present else np.zeros(len(strings), bool)


def with_any_unit(cell: str | None, notation: Notation) -> float:
    """The number before a unit, whichever that is; NaN if the cell has none."""
    found = WITH_UNIT.fullmatch(fold(cell[:LONGEST_NUMBER])) if cell else None
    return number(cell, replace(notation, unit=found[1])) if found else math.nan


def are_bands(strings: Strings, numbers: Array) -> bool:
    """Whether bounds such as <30, or grades such as 2- beside 2, are levels: there are few plain numbers."""
    if not contains(strings, *"<>≤≥-") or not (bounded := matching(strings, rf"{BOUND}|^\d-$")).any():
        return False
    plain = np.unique(numbers[~bounded & ~np.isnan(numbers)])
    return len(plain) < MANY_NUMBERS and bool(contains(strings, *"<>≤≥") or np.isin(-numbers[bounded], plain).any())


def are_codes(strings: Strings, numbers: Array, ledger: ColumnLedger) -> bool:
    """Whether cells that read as numbers only name things, as padded codes and versions do."""
    head = numbers[:50]
    return _are_versions(strings, numbers, ledger) if (head > np.floor(head)).any() else _are_padded(strings)


def _are_padded(strings: Strings) -> bool:
    """Whether leading zeros fill codes to one width, or are too common to be slips."""
    trimmed = pc.utf8_trim_whitespace(strings) if contains(strings, " ") else strings
    starting = trimmed.filter(pc.starts_with(trimmed, "0"))
    starting = starting.filter(pc.greater(pc.binary_length(starting), 1))
    padded = starting.filter(matching(starting, r"^0\d+$")) if len(starting) else starting
    if not len(padded):
        return False
    widths = pc.binary_length(trimmed.filter(pc.utf8_is_digit(trimmed))).to_numpy()
    return len(padded) > 0.02 * len(widths) or (widths == len(padded[0].as_py())).mean() > 0.95


def _are_versions(strings: Strings, numbers: Array, ledger: ColumnLedger) -> bool:
    """Whether recurring values such as 3.1 and 3.10 differ on purpose, as shown by others with only one spelling."""
    if len(set(numbers[:60].tolist())) > 45 or len(found := pc.value_counts(strings)) > min(300, len(strings) / 5):
        return False
    counts = dict(zip(found.field("values").to_pylist(), found.field("counts").to_pylist(), strict=True))
    short = [cell for cell in counts if cell and re.fullmatch(r"\d+\.\d", cell)]
    twins = [cell for cell in short if 0.1 < counts.get(f"{cell}0", 0) / counts[cell] < 10]
    are_distinct = 0 < len(twins) <= max(len(short) / 2, 1)
    if twins:
        reading, other = ("different levels", "number") if are_distinct else ("one number", "category")
        ledger.guess(f"{twins[0]} and {twins[0]}0 were read as {reading}; the kind {other!r} overrules that")
    return are_distinct or sum(bool(cell and re.match(r"0\d+\.", cell)) for cell in counts) > len(counts) / 20


def mostly_read(strings: Strings, parsed: Array) -> bool:
    """Whether what failed to parse is slips of the hand or words such as "pending", and not levels or codes."""
    strays = unread(strings, parsed)
    if not strays:
        return True
    read = parsed[~np.isnan(parsed)]
    failures = sum(count for _, count in strays)
    share, variety = failures / (failures + len(read)), len(np.unique(evenly(read, SAMPLED_CELLS)))
    if variety < MANY_NUMBERS:
        return share <= 0.03 and all(count == 1 for _, count in strays)
    few_words = len(strays) <= variety / 4 and not any(re.search(r"\d", cell) for cell, _ in strays)
    return share <= 0.05 or (share <= 0.5 and (len(strays) <= 2 or few_words))
