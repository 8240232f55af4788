"""Deciding each column's kind. This happens once, on the training rows, and never looks at the target."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from autoens.core.rows import Array
from autoens.core.wording import listed
from autoens.table.kinds import dates
from autoens.table.kinds.clues import NO_CLUES, Clues, day_comes_first, decimal_mark, first_known
from autoens.table.kinds.dates import AmbiguousDate, DateStyle, to_seconds
from autoens.table.kinds.identifiers import ID_NAME, NEARLY_ALL
from autoens.table.kinds.numbers import (
    USUAL,
    Notation,
    are_bands,
    are_codes,
    bare_numbers,
    mostly_read,
    notation_of,
    record_two_ways,
    record_unread,
    to_numbers,
    two_way_cells,
    unit_of,
)
from autoens.table.kinds.words import tokens
from autoens.table.ledger import ColumnLedger, unrecorded
from autoens.table.values import (
    Strings,
    Values,
    blanks,
    contains,
    first_of,
    fold,
    glimpse,
    is_moments,
    is_text,
    matching,
)

PHRASE_WORDS, SENTENCE_WORDS, WORDS_SAMPLE = 1.5, 4, 200  # a cell's mean count of words, and the cells counted
LONGEST_NAME = 15  # words
FEWEST_PHRASES = 40  # up to this many levels, each has a column of its own
KINDS = ("number", "category", "datetime", "text", "ignored")
BIRTH_NAME = re.compile(r"(?i)birth|born|(^|[\W_])dob($|[\W_])|geburt|naissance|nacimiento")
DATE_NAME = re.compile(r"(?i:^(date|datum|fecha)($|[\W_])|^(day|dob)$|(?<!to)[\W_]date$)|[a-z]Date$")
RECENT_SERIALS = (32_874, 51_136)  # a spreadsheet's numbers for 1990 and 2040
LIVING_SERIALS = (7_306, 54_789)  # and for 1920 and 2050


@dataclass(frozen=True, eq=False)
class Typed:
    """A column whose text has been read, if it held numbers or dates."""

    kind: str  # "number", "datetime", or "category" for any other text
    values: Values  # dates are in seconds since 1970
    notation: Notation = USUAL
    style: DateStyle = dates.ANY_STYLE
    has_zones: bool = False
    has_words: bool = False  # whether some cells could not be read


def typed(values: Values, clues: Clues = NO_CLUES, ledger: ColumnLedger | None = None) -> Typed:
    """A whole column as what its cells show it to be."""
    ledger = ledger or unrecorded()
    if is_moments(values):
        return as_dates(values, clues, ledger)
    if not is_text(values):
        return Typed("number", values)
    numbers = bare_numbers(values)
    if numbers is not None and not (clues.points_in_doubt or "," in (clues.decimal, clues.likely_decimal)):
        return Typed("category", values) if are_codes(values, numbers, ledger) else Typed("number", numbers)
    if numbers is None and dates.looks_like_dates(values):
        trial = unrecorded(ledger.name)
        if mostly_read(values, (column := as_dates(values, clues, trial)).values):
            ledger.ledger.absorb(trial.ledger)
            return column
    unit = "" if numbers is not None else unit_of(values)
    if unit is None:
        return Typed("category", values)
    notation = notation_of(values, clues, unit)
    if numbers is None or notation.decimal != ".":
        numbers = to_numbers(values, notation)
        if np.isnan(numbers).all() or not mostly_read(values, numbers):
            return Typed("category", values)
    if are_bands(values, numbers) or are_codes(values, numbers, ledger):
        return Typed("category", values)
    return _numbers_read(values, numbers, notation, clues, ledger)


def as_numbers(values: Values, clues: Clues = NO_CLUES, ledger: ColumnLedger | None = None) -> Typed:
    """A whole column that must be numbers."""
    if not is_text(values):
        return Typed("number", to_numbers(values))
    notation = notation_of(values, clues, unit_of(values) or "")
    return _numbers_read(values, to_numbers(values, notation), notation, clues, ledger or unrecorded())


def _numbers_read(strings: Strings, numbers: Array, notation: Notation, clues: Clues, ledger: ColumnLedger) -> Typed:
    in_doubt = ",." if notation.decimal == "," or (clues.points_in_doubt and not clues.likely_decimal) else ","
    if not clues.decimal and (cells := two_way_cells(strings, in_doubt)).any() and not decimal_mark(strings):
        record_two_ways(strings, cells, notation.decimal, ledger)
    dress = [one for one in (notation.unit, "%") if one and contains(strings, one)]
    if len(notation.signs or "") > 1 or (dress and (bare := matching(strings, r"^[-\d., ]*[1-9][\d., ]*$")).any()):
        others = list(notation.signs or "") if len(notation.signs or "") > 1 else [dress[0], first_of(strings, bare)]
        ledger.guess(f"its cells are not all in one unit ({listed(others)}), and were not converted to one")
    if notation.minutes and matching(strings, r"^\s*\d+:\d\d\s*$").any():
        ledger.remark("times of two parts, such as 50:47, are minutes and seconds")
    return Typed("number", numbers, notation, has_words=record_unread(strings, numbers, ledger))


def as_dates(values: Values, clues: Clues = NO_CLUES, ledger: ColumnLedger | None = None) -> Typed:
    """A whole column that must be dates."""
    ledger, zone = ledger or unrecorded(), dates.usual_zone(values)
    style = DateStyle(None, zone=zone or 0.0)
    if is_text(values):
        style, seconds = _settle_dates(values, style, clues, ledger)
        record_unread(values, seconds, ledger)
        if zone:
            ledger.count("no zone", (~dates.have_zones(values) & ~np.isnan(seconds)).sum(), zone_name(zone))
    else:
        seconds = to_seconds(values, style)
        style = replace(style, last_year=dates.last_year_around(seconds))
    return Typed("datetime", seconds, style=style, has_zones=zone is not None)


def zone_name(offset: float) -> str:
    """Such as UTC-07:00."""
    return "UTC{}{:02}:{:02}".format("-" if offset < 0 else "+", *divmod(int(abs(offset)) // 60, 60))


def _settle_dates(strings: Strings, style: DateStyle, clues: Clues, ledger: ColumnLedger) -> tuple[DateStyle, Array]:
    order, short = clues.day_first, None
    if contains(strings, "/") or not all(re.match(r"\s*\d{4}-", cell) for cell in glimpse(strings)):
        order = first_known(order, day_comes_first(strings), clues.likely_day_first)
        short = dates.short_years(strings, in_the_past=bool(BIRTH_NAME.search(str(ledger.name))))
    style = replace(style, day_first=order, last_year=short.last if short else style.last_year)
    if short and short.most - short.least > 15 and _may_start_with_the_year(strings):
        ledger.guess("its dates were read with the year last; if it comes first, write it with four digits")
    elif short and short.in_doubt:
        ledger.guess(f"years of two digits were read as {short.least} to {short.most}; four digits would settle it")
    try:
        seconds = to_seconds(strings, style)
    except AmbiguousDate:
        style = replace(style, day_first=dates.closer_order(strings))
        first = "day" if style.day_first else "month"
        ledger.guess(f"the dates could be read two ways, and were read {first} first; --date-order settles it")
        seconds = to_seconds(strings, style)
    return style if short else replace(style, last_year=dates.last_year_around(seconds)), seconds


def _may_start_with_the_year(strings: Strings) -> bool:
    starts = {found[1] if (found := re.match(r"(\d\d)-\d\d-\d\d\b", cell)) else "" for cell in glimpse(strings)}
    return min(starts) > "12" and int(max(starts)) - int(min(starts)) < 8


def numbered_dates(numbers: Array, ledger: ColumnLedger) -> bool:
    """Whether numbers are dates: all like 20240131, or a spreadsheet's serial numbers under a date's name."""
    first = float(numbers[0] if numbers[0] == numbers[0] else np.fmax.reduce(numbers))
    if not (19_000_101 <= first <= 21_001_231 or LIVING_SERIALS[0] <= first <= LIVING_SERIALS[1]):
        return False
    found = np.unique(numbers[~np.isnan(numbers)])
    least, most, whole = found[0], found[-1], bool((found == np.floor(found)).all())
    if least >= 19_000_101:
        return most <= 21_001_231 and whole and not np.isnan(to_seconds(found)).any()
    recent = RECENT_SERIALS[0] <= least and most <= RECENT_SERIALS[1]
    if DATE_NAME.search(str(ledger.name)) and LIVING_SERIALS[0] <= least and most <= LIVING_SERIALS[1] and whole:
        ledger.remark("its numbers were read as a spreadsheet's dates; the kind 'number' overrules that")
        return True
    if recent and len(found) >= 10:
        ledger.remark("its numbers may be a spreadsheet's dates; if so, give it the kind 'datetime'")
    return False


def _mean_words(cells: Sequence[str]) -> float:
    return sum(word.isalpha() for cell in cells for word in tokens(fold(cell))) / max(len(cells), 1)


def are_phrases(levels: Sequence[str]) -> bool:
    """Whether a category has many levels of several words, as job titles and product names have."""
    return len(levels) > FEWEST_PHRASES and _mean_words(levels[:WORDS_SAMPLE]) >= PHRASE_WORDS


def are_names(strings: Strings) -> bool:
    """Whether cells of free text are short and mostly recur, as the names of departments do."""
    found = pc.unique(strings)
    return len(found) <= len(strings) / 2 and _mean_words(glimpse(found, WORDS_SAMPLE)) <= LONGEST_NAME


def kind_of_words(name: object, strings: Strings) -> str:
    """Whether text that is neither numbers nor dates is a category, free text, or ignored as a row id."""
    found = pc.unique(strings)
    if len(found) < 8:
        return "category"
    found = found.filter(~blanks(found))
    variety = len(found) / max(len(strings) - int(blanks(strings).sum()), 1)
    words = _mean_words(glimpse(found, WORDS_SAMPLE))
    all_distinct = variety >= NEARLY_ALL and len(found) >= len(strings) / 2
    if all_distinct and (words < PHRASE_WORDS or ID_NAME.search(str(name))):
        return "ignored"
    if (words >= PHRASE_WORDS and variety > 0.5) or (words >= SENTENCE_WORDS and len(found) > 100):
        return "text"
    return "category"
