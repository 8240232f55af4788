"""Dates and times as people write them, as seconds since 1970. A moment with a zone is taken in UTC."""

from __future__ import annotations

import datetime
import math
import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.table.values import (
    FEW_CELLS,
    Strings,
    Values,
    each,
    fold,
    glimpse,
    is_moments,
    is_text,
    matching,
    quoted,
)

DAY = 86_400
EPOCH = datetime.date(1970, 1, 1).toordinal()
SPREADSHEET_EPOCH = 25_569  # the serial number of 1 January 1970
LONGEST_DATE = 80
MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:size]: at for at, name in enumerate(MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
ZONE_HOURS = {"cet": 1, "cest": 2, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8}
ZONE_HOURS |= {"pdt": -7, "utc": 0, "gmt": 0, "z": 0}

CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<hour>\d{1,3})"
    r"(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?|\.(?P<dotted>[0-5]\d\.[0-5]\d))"
    rf" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>{'|'.join(ZONE_HOURS)})? ?(?:(?P<shift>[-+]\d\d?):?(?P<minutes>\d\d)?)?"
)
CLOCK_START = re.compile(r"(?:,? (?:at )?|(?<=\d)t)(?=\d\d?(?::\d\d|\.\d\d\.\d\d$))")
COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)?(.*)")
YEAR_FIRST = re.compile(r"([12]\d{3})(?:([-/.])(\d\d?)\2(\d\d?)|[-/](\d\d)|年(\d\d?)月(\d\d?)日)")
YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
BARE_NUMBER = re.compile(r" *-?[0-9]+([.,][0-9]+)?(e[-+]?[0-9]+)? *")
MONTH_AND_YEAR = re.compile(r"(\d\d?)/([12]\d{3})")
QUARTER = re.compile(r"([12]\d{3})[- ]?q([1-4])")
ORNAMENT = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=\d)(?:st|nd|rd|th)\b| of\b")
# Matches wherever the order of day and month matters, with the given patterns for the first two numbers.
ORDERED = r"^\D*{}[-/.] ?{}[-/.] ?\d\d"
OVER_TWELVE = r"(1[3-9]|2\d|3[01])"


def clock_seconds(text: str) -> float:
    """A time of day or a duration, from folded text; NaN if it is neither."""
    parts = CLOCK.fullmatch(text)
    if parts is None:
        return math.nan
    hour = int(parts["hour"])
    minute, second = parts["dotted"].split(".") if parts["dotted"] else (parts["minute"], parts["second"] or "0")
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    ahead = 60 * ZONE_HOURS.get(parts["zone"], 0)
    if shift := parts["shift"]:
        ahead += 60 * int(shift) + int(shift[0] + (parts["minutes"] or "0"))
    return int(parts["days"] or 0) * DAY + (hour * 60 + int(minute) - ahead) * 60 + float(second.replace(",", "."))


def _days(year: str | int, month: str | int, day: str | int) -> float:
    full_year = int(year) + (0 if len(str(year)) > 2 else 2000 if int(year) < 69 else 1900)
    try:
        return datetime.date(full_year, int(month), int(day)).toordinal() - EPOCH
    except (ValueError, OverflowError):
        return math.nan


@lru_cache(maxsize=4096)
def _day_number(text: str, day_first: bool | None) -> float:
    text = ORNAMENT.sub("", text)
    if parts := YEAR_FIRST.fullmatch(text):
        return _days(parts[1], parts[3] or parts[5] or parts[6], parts[4] or parts[7] or 1)
    if parts := YEAR_LAST.fullmatch(text):
        first, mark, second, year = parts.groups()
        if mark == "." and len(year) == 2 and len(text) < 8:  # a version, such as 1.2.10
            return math.nan
        if max(int(first), int(second)) > 12 or int(first) == int(second) or mark == ".":
            day_first = int(second) <= 12 and (int(first) > 12 or day_first is not False)
        if day_first is None:
            raise AutoEnsError(f"{quoted(text)} could be day or month first; write dates as in 2024-01-31")
        return _days(year, second, first) if day_first else _days(year, first, second)
    if parts := MONTH_AND_YEAR.fullmatch(text):
        return _days(parts[2], parts[1], 1)
    if parts := QUARTER.fullmatch(text):
        return _days(parts[1], 3 * int(parts[2]) - 2, 1)
    return _named_month(re.findall(r"[0-9]+|[^\W\d]+", text))


def _named_month(words: list[str]) -> float:
    digits = [word for word in words if word.isdecimal()]
    names = [word for word in words if not word.isdecimal()]
    if len(names) != 1 or names[0] not in MONTHS:
        return math.nan
    if len(digits) == 1 and len(digits[0]) == 4:
        return _days(digits[0], MONTHS[names[0]], 1)
    if len(digits) != 2:
        return math.nan
    year, day = digits if len(digits[0]) == 4 else digits[::-1]
    return _days(year, MONTHS[names[0]], day) if len(year) in (2, 4) else math.nan


def moment(cell: str | None, day_first: bool | None = True) -> float:
    """The date in one cell, or NaN. With `day_first` None, a date that could be read two ways is an error."""
    if cell is None or len(cell) > LONGEST_DATE:
        return math.nan
    text = fold(cell)
    if parts := COMPACT.fullmatch(text):
        text = "{}-{}-{} {}:{}:{}{}".format(*parts.groups("00"))
    day, *clock = CLOCK_START.split(text, maxsplit=1)
    return _day_number(day, day_first) * DAY + (clock_seconds(clock[0]) if clock else 0)


def moment_of_number(value: float) -> float:
    """A bare number as a date, by its size: a year, a spreadsheet's serial number, 20240131 or Unix time."""
    if not 1000 <= abs(value) < math.inf:
        return math.nan
    if 1000 <= value < 3000 and value == int(value):
        return _days(int(value), 1, 1) * DAY
    if 0 <= value < 1e6:
        return round((value - SPREADSHEET_EPOCH) * DAY)
    if 1e7 <= value < 3e7:
        return _days(int(value) // 10_000, int(value) // 100 % 100, int(value) % 100) * DAY
    while abs(value) > 1e11:  # milli-, micro- or nanoseconds
        value /= 1000
    return value


def epoch_seconds(moments: Array) -> Array:
    microseconds = moments.astype("datetime64[us]")
    return np.where(np.isnat(microseconds), np.nan, microseconds.view(np.int64) / 1e6)


def _iso_moments(strings: Strings) -> Array | None:
    for held in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            strings.slice(0, FEW_CELLS).cast(held)  # a cast that fails is slow, so fail on a few cells
            return strings.cast(held).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            continue
    return None


def to_seconds(values: Values, day_first: bool | None) -> Array:
    """Any column as moments, NaN where a cell holds none. Each cell is read without regard to the others."""

    def read(cell: str | None) -> float:
        seconds = moment(cell, day_first)
        if math.isnan(seconds) and cell and BARE_NUMBER.fullmatch(cell):
            return moment_of_number(float(cell.replace(",", ".")))
        return seconds

    if not is_text(values):
        return epoch_seconds(values) if is_moments(values) else each(values, moment_of_number)
    iso = _iso_moments(values) if len(values) > FEW_CELLS else None
    return each(values, read) if iso is None else epoch_seconds(iso)


def looks_like_dates(strings: Strings) -> bool:
    cells = glimpse(strings, 20)
    return sum(not math.isnan(moment(cell)) for cell in cells) > len(cells) / 2


def day_comes_first(strings: Strings) -> bool | None:
    """The order of day and month, if any cell of the column proves it."""
    if all(re.match(r"\s*\d{4}", cell) for cell in glimpse(strings, 20)):
        return None
    found = pc.unique(strings)
    days, months = len(_proofs(found, day_first=True)), len(_proofs(found, day_first=False))
    return None if days == months else days > months


def _proofs(strings: Strings, day_first: bool) -> Strings:
    """The cells that can be read only in this order."""
    pair = (OVER_TWELVE, r"\d\d?") if day_first else (r"\d\d?", OVER_TWELVE)
    return strings.filter(pa.array(matching(strings, ORDERED.format(*pair))))


def as_in_training(values: Values, day_first: bool | None) -> Array:
    """As `to_seconds`. But where the column proves the other order, cells that could be read two ways are refused."""
    if day_first is None or not is_text(values) or len(values) < 2 or day_comes_first(values) in (None, day_first):
        return to_seconds(values, day_first)
    try:
        return to_seconds(values, None)
    except AutoEnsError as error:
        proof, first = _proofs(values, not day_first)[0].as_py(), "month" if day_first else "day"
        raise AutoEnsError(f"{quoted(proof)} has the {first} first, unlike the dates in training, so {error}") from None


def settle_dates(strings: Strings) -> tuple[Array, bool | None, bool]:
    """A column's moments, whether the day comes first (None if it never matters), and whether that is a guess."""
    day_first = day_comes_first(strings)
    try:
        return to_seconds(strings, day_first), day_first, False
    except AutoEnsError:
        # Read the wrong way round, consecutive days lie a month apart.
        readings = {order: to_seconds(strings, order) for order in (True, False)}
        spans = {order: np.fmax.reduce(seconds) - np.fmin.reduce(seconds) for order, seconds in readings.items()}
        day_first = not spans[False] < spans[True]
        return readings[day_first], day_first, True
