"""Deciding each column's kind. This happens once, on the training rows, and never looks at the target."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.table.dates import looks_like_dates, settle_dates, to_seconds
from autoens.table.encoders import Category, Date, Ignored, Number, count_levels
from autoens.table.inputs import Name
from autoens.table.numbers import (
    USUAL,
    Notation,
    bare_numbers,
    decimal_mark,
    find_numbers,
    has_leading_zeros,
    mostly_read,
    notation_of,
    to_numbers,
    two_way_cell,
)
from autoens.table.text import Text, tokens
from autoens.table.values import (
    Strings,
    Values,
    blanks,
    counted,
    evenly,
    fold,
    glimpse,
    is_missing,
    is_moments,
    is_text,
    quoted,
    unread,
)

Encoder: TypeAlias = Ignored | Number | Date | Category | Text

KINDS = ("number", "category", "datetime", "text", "ignored")
EMPTY, CONSTANT, ROW_ID = "no values", "the same value in every row", "a row id"
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)([\W_]|$)|^(index|idx|key|no|nr|row|row[\W_]?(no|num|number|names?)|unnamed: 0)$)"
    r"|[a-z](Id|ID)$|(?i:[\W_](no|nr|number|key)$)"
)
ORDINAL_NAME = re.compile(r"(?i)time|date|year|month|week|day|hour|minute|second|period|step|epoch|^(t|ts|x|age)$")
NEARLY_ALL = 0.95
LEAST_ROWS_OF_A_COUNTER = 20


@dataclass(frozen=True, eq=False)
class Typed:
    """A column whose text has been read, if it held numbers or dates."""

    kind: str  # "number", "datetime", or "category" for any other text
    values: Values  # dates are in seconds since 1970
    notation: Notation = USUAL
    day_first: bool | None = None
    remarks: tuple[str, ...] = ()


def typed(values: Values) -> Typed:
    if is_moments(values):
        return as_dates(values)
    if not is_text(values):
        return Typed("number", values)
    if (bare := bare_numbers(values)) is not None:
        return Typed("category", values) if has_leading_zeros(values, bare) else Typed("number", bare)
    if looks_like_dates(values) and mostly_read(values, (dates := as_dates(values)).values):
        return dates
    found = find_numbers(values)
    return Typed("category", values) if found is None else _numbers_read(values, *found)


def as_numbers(values: Values) -> Typed:
    if not is_text(values):
        return Typed("number", to_numbers(values))
    notation = notation_of(values) or USUAL
    return _numbers_read(values, to_numbers(values, notation), notation)


def _numbers_read(strings: Strings, numbers: Array, notation: Notation) -> Typed:
    remarks = strays(strings, numbers, "number")
    if notation.decimal == "." and (cell := two_way_cell(strings, ",")) and not decimal_mark(strings):
        remarks += (f"the comma in {quoted(cell)} was taken to mark thousands",)
    return Typed("number", numbers, notation, remarks=remarks)


def as_dates(values: Values) -> Typed:
    if not is_text(values):
        return Typed("datetime", to_seconds(values, None))
    seconds, day_first, guessed = settle_dates(values)
    remarks = strays(values, seconds, "date")
    if guessed:
        order = "day" if day_first else "month"
        remarks += (f"the dates are ambiguous and were read {order} first; if that is wrong, write them as 2024-01-31",)
    return Typed("datetime", seconds, day_first=day_first, remarks=remarks)


def strays(strings: Strings, parsed: Array, what: str) -> tuple[str, ...]:
    """A remark on the cells that could not be read, if there are any."""
    cells = unread(strings, parsed)
    if not cells:
        return ()
    failures = counted(sum(count for _, count in cells), "cell")
    return (f"{failures} with no {what}, such as {quoted(cells[0][0])}, taken as missing",)


def is_row_id(name: Name, numbers: Array) -> bool:
    """Distinct whole numbers that are called an id, or that count the rows. Being distinct is not enough."""
    head = numbers[:8].tolist()
    if len(set(head)) < len(head) - 1 or not all(float(value).is_integer() for value in head):
        return False
    if ID_NAME.search(str(name)):
        return len(np.unique(numbers)) >= NEARLY_ALL * len(numbers) and bool((numbers == np.floor(numbers)).all())
    if len(numbers) < LEAST_ROWS_OF_A_COUNTER or float(numbers.max()) - float(numbers.min()) != len(numbers) - 1:
        return False
    start = float(numbers.min())
    could_be_times = ORDINAL_NAME.search(str(name)) or 1800 <= start < 2100 or 1e9 < start < 3e9
    return not could_be_times and bool((np.diff(numbers if start > 1 else np.sort(numbers)) == 1).all())


def _are_compact_dates(numbers: Array) -> bool:
    """Whether every number reads like 20240131."""
    first = numbers[0] if numbers[0] == numbers[0] else np.fmax.reduce(numbers)
    if not 19_000_101 <= float(first) <= 21_001_231:
        return False
    found = np.unique(numbers[~np.isnan(numbers)])
    in_range = found[0] >= 19_000_101 and found[-1] <= 21_001_231 and (found == np.floor(found)).all()
    return bool(in_range) and not np.isnan(to_seconds(found, None)).any()


def _why_useless(numbers: Array) -> str | None:
    for part in (numbers[:8], evenly(numbers, 1000), numbers):
        if np.fmin.reduce(part) < np.fmax.reduce(part):
            return None
    missing = np.isnan(numbers)
    return EMPTY if missing.all() else None if missing.any() else CONSTANT


def decide(position: int, name: Name, values: Values, kind: str | None) -> tuple[Encoder, Typed]:
    """A column's encoder, of the given kind or else of the one that its values show."""
    if kind in ("category", "text"):
        return _for_words(position, name, values, kind), Typed(kind, values)
    column = {None: typed, "number": as_numbers, "datetime": as_dates}[kind](values)
    if column.kind == "category":
        return _for_words(position, name, values, None), column
    reason = _why_useless(column.values)
    if reason == EMPTY and kind and (held := glimpse(values) if is_text(values) else list(values[~blanks(values)])):
        raise AutoEnsError(f"column {quoted(name)} cannot be a {kind}: it holds {quoted(str(held[0]))}")
    if reason is None and kind is None and column.kind == "number":
        if _are_compact_dates(column.values):
            column = as_dates(column.values)
        elif is_row_id(name, column.values):
            reason = ROW_ID
    if reason:
        return Ignored(position, reason), column
    if column.kind == "number":
        return Number.learn(position, column.values, column.notation), column
    date = Date.learn(position, column.values, column.day_first)
    return (date if date.width else Ignored(position, CONSTANT)), column


def _for_words(position: int, name: Name, values: Values, kind: str | None) -> Encoder:
    if kind is None:
        kind = _kind_of_words(name, values)
    if kind == "ignored":
        return Ignored(position, ROW_ID)
    if kind == "text":
        return Text.learn(position, values)
    counts = count_levels(values)
    if len(counts) == 1:
        return Ignored(position, EMPTY if is_missing(*counts) else CONSTANT)
    return Category.learn(position, counts)


def _kind_of_words(name: Name, strings: Strings) -> str:
    found = pc.unique(strings)
    if len(found) < 8:
        return "category"
    found = found.filter(~blanks(found))
    variety = len(found) / max(len(strings) - int(blanks(strings).sum()), 1)
    cells = glimpse(found, 200)
    words = sum(word.isalpha() for cell in cells for word in tokens(fold(cell))) / max(len(cells), 1)
    all_distinct = variety >= NEARLY_ALL and len(found) >= len(strings) / 2
    if all_distinct and (words < 1.5 or ID_NAME.search(str(name))):
        return "ignored"
    if (words >= 1.5 and variety > 0.5) or (words >= 4 and len(found) > 100):
        return "text"
    return "category"
