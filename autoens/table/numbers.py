"""Numbers as people write them: 1,234.5 and 1.234,5, $12, (12), 45%, 12 kg, true, 18:00:00."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autoens.core.model import storable
from autoens.core.rows import Array
from autoens.table.dates import clock_seconds
from autoens.table.values import (
    FEW_CELLS,
    Strings,
    Values,
    each,
    evenly,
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
EVIDENCE_CELLS = 5000
LONGEST_NUMBER = 400


@storable("notation")
@dataclass(frozen=True)
class Notation:
    decimal: str = "."  # settles only the cells that could be read two ways
    unit: str = ""  # written after each number


USUAL = Notation()


def number(cell: str | None, notation: Notation = USUAL) -> float:
    """The number in one cell, or NaN."""
    if cell is None or len(cell) > LONGEST_NUMBER:
        return math.nan
    text = fold(cell).removesuffix(notation.unit).rstrip()
    parts = DRESSED.fullmatch(text if text.isascii() else text.translate(LOOKALIKES))
    size = _undressed(parts["digits"], notation.decimal) if parts else None
    if parts is None or size is None:
        return NAMED_NUMBERS[text] if text in NAMED_NUMBERS else clock_seconds(text)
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


def decimal_mark(strings: Strings) -> str | None:
    """The decimal mark that a column proves by the cells that can be read only one way."""
    sample, votes = evenly(strings, EVIDENCE_CELLS), {}
    for mark, other in (".,", ",."):
        odd_fraction = rf"^[^{mark}:]*[{mark}](\d{{1,2}}|\d{{4,}})([^\d{mark}{other}]|$)"
        odd_whole = rf"(^\D*0|\d{{4}}|\d[{other}' \x{{a0}}\x{{202f}}]\d{{3}})[{mark}]\d+([^\d{mark}]|$)"
        two_groups = rf"[{other}]\d{{3}}[{other}]\d{{3}}"
        votes[mark] = matching(sample, f"{odd_fraction}|{odd_whole}|{two_groups}").sum()
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def two_way_cell(strings: Strings, mark: str) -> str | None:
    """A cell such as 1,234, in which `mark` could be either a decimal or a thousands mark."""
    sample = evenly(strings, EVIDENCE_CELLS)
    found = np.flatnonzero(matching(sample, rf"^\D*[1-9]\d{{0,2}}[{mark}]\d{{3}}\D*$"))
    return sample[int(found[0])].as_py() if len(found) else None


def notation_of(strings: Strings) -> Notation | None:
    """How a column writes its numbers, or None if a glimpse shows that it holds something else."""
    cells = glimpse(strings)
    odd = [fold(cell) for cell in cells if math.isnan(number(cell))]
    unit = ""
    if len(odd) > len(cells) / 2:
        units = Counter(found[1] for cell in odd if (found := WITH_UNIT.fullmatch(cell[:LONGEST_NUMBER])))
        if len(units) != 1 or units.total() < 0.9 * len(odd):
            return None
        [unit] = units
    return Notation(decimal_mark(strings) or ".", unit)


def has_leading_zeros(strings: Strings, numbers: Array) -> bool:
    """Whether whole numbers are padded with zeros, as codes are."""
    head = numbers[:50]
    if (head > np.floor(head)).any():
        return False
    padded = strings.filter(pc.starts_with(pc.utf8_ltrim_whitespace(strings), "0"))
    return bool(len(padded) and matching(pc.unique(padded), r"^\s*0\d+\s*$").any())


def find_numbers(strings: Strings) -> tuple[Array, Notation] | None:
    """The numbers and their notation, if that is what a column of text holds, but for a few stray cells."""
    numbers, notation = bare_numbers(strings), USUAL
    if numbers is None:
        if (found := notation_of(strings)) is None:
            return None
        numbers, notation = to_numbers(strings, found), found
        if np.isnan(numbers).all() or not mostly_read(strings, numbers):
            return None
    return None if has_leading_zeros(strings, numbers) else (numbers, notation)


def mostly_read(strings: Strings, parsed: Array) -> bool:
    """Whether what failed to parse is slips of the hand or a word for "missing", and not levels such as "5 or more"."""
    strays = unread(strings, parsed)
    if not strays:
        return True
    read = parsed[~np.isnan(parsed)]
    failures = sum(count for _, count in strays)
    share = failures / (failures + len(read))
    if len(np.unique(evenly(read, EVIDENCE_CELLS))) < 8:
        return share <= 0.03 and all(count == 1 for _, count in strays)
    return share <= 0.05 or (len(strays) <= 2 and share <= 0.5)
