"""What settles the cells that can be read two ways: 1,234 and 01/02/2024.

A column's own other cells are proof, wherever in the input they stand. Other columns only make a reading likely.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pyarrow.compute as pc

from autoens.table.values import Strings, Values, contains, evenly, is_text, matching

BEFORE, AFTER = r"^[^\d.,]{0,8}", r"([eE][-+]?\d+)?([^\d.,][^\d]{0,11}[23]?)?$"  # currencies, signs and units
SPACES = "' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
TWO_WAY_CELL = r"^[^\d.,]*[1-9]\d{{0,2}}[{}]\d{{3}}([^\d.,eE]\D*[23]?|[eE][^-+\d]\D*)?$"
# Cells with a fraction that cannot be a group of thousands, and cells with several groups, by their decimal mark.
FRACTION = {
    mark: rf"{BEFORE}([\d{other}{SPACES}]*[{mark}](\d{{1,2}}|\d{{4,}})|(0?|\d{{4,}}|\d+([{other}{SPACES}]\d+)+)"
    rf"[{mark}]\d{{3}}){AFTER}"
    for mark, other in (".,", ",.")
}
GROUPS = {mark: rf"{BEFORE}\d{{1,3}}([{other}]\d{{2,3}})+[{other}]\d{{3}}{AFTER}" for mark, other in (".,", ",.")}
POINT_FRACTION = re.compile(FRACTION["."])
TICKED_BOXES = r"^\s*(1?[1-9]|[12]0),(1?[1-9]|[12]0)\s*$"  # 1,3 may be two answers to one question
ORDERED_DATE = r"^\D{{0,12}}{}[-/.] ?{}[-/.] ?\d\d"
ANY_PART, OVER_TWELVE = r"\d\d?", r"(1[3-9]|2\d|3[01])"
YEAR_FIRST, NUMBER = re.compile(r"\s*\d{4}"), re.compile(r"\s*-?\d{0,4}([.,]\d+)?\s*")
GLIMPSED_CELLS = 8
FEW_TO_SEARCH = 2000
LONGEST_VALUE = 50  # bytes, on average
MIXED_SHARE = 0.02  # a rarer reading than this is a slip of the hand, and leaves the proof standing


@dataclass(frozen=True)
class Clues:
    """What is known about a column from outside the cells in hand."""

    decimal: str | None = None  # proven by the whole column, or else given by the user
    day_first: bool | None = None
    likely_decimal: str | None = None  # suggested by the other columns
    likely_day_first: bool | None = None
    points_in_doubt: bool = False  # whether decimal commas are likely enough for even 1.234 to be in doubt


NO_CLUES = Clues()


def first_known(*orders: bool | None) -> bool | None:
    """The first order of day and month that is not None."""
    return next((order for order in orders if order is not None), None)


def _mark_counts(strings: Strings) -> Counter[Any]:
    """How many cells prove each decimal mark, and how many give weaker signs."""
    counts: Counter[Any] = Counter()
    has_commas = contains(strings, ",")
    if not has_commas:
        head = getattr(strings, "chunks", [strings])[0][:GLIMPSED_CELLS].to_pylist() if len(strings) else []
        if proofs := sum(bool(cell and POINT_FRACTION.match(cell)) for cell in head):  # most columns of numbers
            return Counter(dict.fromkeys([".", ("fraction", ".")], proofs * len(strings) // len(head)))
    for mark in ".," if has_commas or contains(strings, ".") else "":
        fractions = int(matching(strings, FRACTION[mark]).sum())
        counts[mark] = fractions + int(matching(strings, GROUPS[mark]).sum())
        counts["fraction", mark] = fractions and fractions - int(matching(strings, TICKED_BOXES).sum()) * (mark == ",")
        if not counts[mark]:
            counts["two ways", mark] = int(matching(strings, TWO_WAY_CELL.format(mark)).sum())
            counts["just over 1000", mark] = int(matching(strings, rf"{BEFORE}[12][{mark}]\d{{3}}{AFTER}").sum())
    return counts


def _whole_counts(strings: Strings) -> Counter[Any]:
    patterns = {"just under 1000": r"[5-9]\d\d", "ungrouped": r"\d{4,}"}
    return Counter({sign: int(matching(strings, BEFORE + digits + AFTER).sum()) for sign, digits in patterns.items()})


def _order_counts(strings: Strings) -> Counter[Any]:
    """How many distinct cells prove that the day comes first (True), or the month (False)."""
    found = pc.unique(strings)
    pairs = {True: (OVER_TWELVE, ANY_PART), False: (ANY_PART, OVER_TWELVE)}
    return Counter({order: int(matching(found, ORDERED_DATE.format(*pair)).sum()) for order, pair in pairs.items()})


def _may_hold_values(strings: Strings) -> bool:
    """Rules out free text, and words with no digits, which are slow to search."""
    if len(strings) < FEW_TO_SEARCH:
        return True
    return strings.nbytes < LONGEST_VALUE * len(strings) and contains(strings, *"0123456789")


def _may_hold_ordered_dates(strings: Strings) -> bool:
    first = strings[0].as_py() if len(strings) else ""
    if first and (NUMBER.fullmatch(first) or (YEAR_FIRST.match(first) and not contains(strings, "/"))):
        return False
    return bool(matching(evenly(strings, 200), ORDERED_DATE.format(ANY_PART, ANY_PART)).any())


def _clear_winner(counts: Counter[Any], one: Any, other: Any) -> Any:
    winner, loser = (one, other) if counts[one] > counts[other] else (other, one)
    return winner if counts[winner] > counts[loser] <= max(MIXED_SHARE * counts[winner], 1) else None


def _proven_mark(counts: Counter[Any], semicolons: bool) -> str | None:
    if counts["."] or counts[","]:
        return _clear_winner(counts, ".", ",")
    # Whole numbers that run up to 1000 and go on as 1,050 show that the mark groups thousands.
    for mark, decimal in (",.", ".,") if semicolons else (",.",):
        if counts["just over 1000", mark] and counts["just under 1000"] and not counts["ungrouped"]:
            return decimal
    return None


def decimal_mark(strings: Strings) -> str | None:
    """The decimal mark that these cells prove."""
    return _clear_winner(_mark_counts(strings), ".", ",")


def day_comes_first(strings: Strings) -> bool | None:
    """The order of day and month that these cells prove."""
    return _clear_winner(_order_counts(strings), True, False)


class Survey:
    """Gathers the clues of every column over all the batches of an input."""

    def __init__(self, batches: Iterable[Iterable[Values | None]], points_matter: bool = True) -> None:
        """`points_matter` is False for a single batch in which only commas could put a point in doubt."""
        self._counts: dict[int, Counter[Any]] = {}
        for batch in batches:
            texts = {
                at: one for at, one in enumerate(batch) if one is not None and is_text(one) and _may_hold_values(one)
            }
            marks_matter = points_matter or any(contains(strings, ",") for strings in texts.values())
            for position, strings in texts.items():
                found = _mark_counts(strings) if marks_matter else Counter()
                if found["."] <= len(strings) / 2 and _may_hold_ordered_dates(strings):
                    found.update(_order_counts(strings))
                if marks_matter or found:
                    counts = self._counts.setdefault(position, Counter())
                    counts.update(found, cells=len(strings) - strings.null_count)
                    if counts["just over 1000", ","] or counts["just over 1000", "."]:
                        counts.update(_whole_counts(strings))

    def clues(self, width: int, given: Clues = NO_CLUES, separator: str = "") -> list[Clues]:
        """Those of each column. `given` holds the user's options. Semicolons go with decimal commas."""
        every = self._counts.values()
        marks = {mark for counts in every for mark in ".," if counts["fraction", mark] > 0.05 * counts["cells"]}
        has_commas, semicolons = any(counts["two ways", ","] or counts[","] for counts in every), separator == ";"
        marks = marks or ({","} if semicolons and has_commas else set())
        given = replace(given, points_in_doubt=semicolons or (has_commas and separator not in ("", ",")))
        orders = {_clear_winner(counts, True, False) for counts in every} - {None}
        usual = replace(given, likely_decimal=_agreed(marks), likely_day_first=_agreed(orders))

        def of(counts: Counter[Any]) -> Clues:
            order = first_known(_clear_winner(counts, True, False), given.day_first)
            decimal = _proven_mark(counts, semicolons) or given.decimal
            return Clues(decimal, order, usual.likely_decimal, usual.likely_day_first, usual.points_in_doubt)

        return [of(self._counts[position]) if position in self._counts else usual for position in range(width)]


def _agreed(findings: set[Any]) -> Any:
    return next(iter(findings)) if len(findings) == 1 else None
