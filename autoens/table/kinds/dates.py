"""Dates and times as people write them, as seconds since 1970. A moment with a zone is taken in UTC."""

import datetime
import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.core.wording import quoted
from autoens.table.kinds.clock import CLOCK, DAY, ENDS_IN_A_ZONE, clock_seconds, zone_seconds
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
    utc_offset,
)

EPOCH = datetime.date(1970, 1, 1).toordinal()
SPREADSHEET_EPOCH = 25_569  # the serial number of 1 January 1970
LONGEST_DATE = 80
POSIX_LAST_YEAR = 2068
MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:size]: at for at, name in enumerate(MONTH_NAMES.split(), 1) for size in (3, 4, 9)}

CLOCK_START = re.compile(r"(?:,? (?:at )?|(?<=\d)t)(?=\d\d?(?::\d\d|\.\d\d\.\d\d$))")
COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)t(\d\d)(\d\d)(\d\d)?(.*)")
YEAR_FIRST = re.compile(r"(\d{4})(?:([-/.])(\d\d?)\2(\d\d?)|(?<=[12]...)[-/](\d\d)|年(\d\d?)月(\d\d?)日)")
YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
BARE_NUMBER = re.compile(r" *-?[0-9]+([.,][0-9]+)?(e[-+]?[0-9]+)? *")
SERIAL = re.compile(r" *[0-9]{5}(\.[0-9]+)? *")
MONTH_AND_YEAR = re.compile(r"(\d\d?)/([12]\d{3})")
QUARTER = re.compile(r"([12]\d{3})[- ]?q([1-4])")
ORNAMENT = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(?<=\d)(?:st|nd|rd|th)\b| of\b")


@dataclass(frozen=True)
class DateStyle:
    """What a date's own cell may leave open."""

    day_first: bool | None = True  # None makes a date that could be read two ways an error
    last_year: int = POSIX_LAST_YEAR  # the latest that two digits can mean
    zone: float = 0.0  # the seconds by which a clock with no zone is ahead of UTC


ANY_STYLE = DateStyle()


class AmbiguousDate(AutoEnsError):
    """A date such as 01/02/2024, with nothing to show its order."""

    def __init__(self, cell: str) -> None:
        super().__init__(f"{quoted(cell)} could be day or month first; give --date-order, or write 2024-01-31")
        self.cell = cell


def _days(year: str | int, month: str | int, day: str | int, last_year: int = POSIX_LAST_YEAR) -> float:
    full_year = int(year) if len(str(year)) > 2 else last_year - (last_year - int(year)) % 100
    try:
        return datetime.date(full_year, int(month), int(day)).toordinal() - EPOCH
    except ValueError, OverflowError:
        return math.nan


@lru_cache(maxsize=4096)
def _day_number(text: str, day_first: bool | None, last_year: int) -> float:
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
            raise AmbiguousDate(text)
        return _days(year, second, first, last_year) if day_first else _days(year, first, second, last_year)
    if parts := MONTH_AND_YEAR.fullmatch(text):
        return _days(parts[2], parts[1], 1)
    if parts := QUARTER.fullmatch(text):
        return _days(parts[1], 3 * int(parts[2]) - 2, 1)
    return _named_month(re.findall(r"[0-9]+|[^\W\d]+", text), last_year)


def _named_month(words: list[str], last_year: int) -> float:
    digits = [word for word in words if word.isdecimal()]
    names = [word for word in words if not word.isdecimal()]
    if len(names) != 1 or names[0] not in MONTHS:
        return math.nan
    if len(digits) == 1 and len(digits[0]) == 4:
        return _days(digits[0], MONTHS[names[0]], 1)
    if len(digits) != 2:
        return math.nan
    year, day = digits if len(digits[0]) == 4 else digits[::-1]
    return _days(year, MONTHS[names[0]], day, last_year) if len(year) in (2, 4) else math.nan


def _day_and_clock(cell: str) -> list[str]:
    text = fold(cell)
    if parts := COMPACT.fullmatch(text):
        text = "{}-{}-{} {}:{}:{}{}".format(*parts.groups("00"))
    return CLOCK_START.split(text, maxsplit=1)


def moment(cell: str | None, style: DateStyle = ANY_STYLE) -> float:
    """The date in one cell, or NaN. A clock with no zone is taken as UTC here."""
    if cell is None or len(cell) > LONGEST_DATE:
        return math.nan
    day, *clock = _day_and_clock(cell)
    return _day_number(day, style.day_first, style.last_year) * DAY + (clock_seconds(clock[0]) if clock else 0)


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


def to_seconds(values: Values, style: DateStyle = ANY_STYLE) -> Array:
    """Any column as moments, NaN where a cell holds none. Each cell is read without regard to the others."""

    def read(cell: str | None) -> float:
        seconds = moment(cell, style)
        if math.isnan(seconds) and cell and BARE_NUMBER.fullmatch(cell):
            return moment_of_number(float(cell.replace(",", ".")))
        return seconds

    if not is_text(values):
        seconds = epoch_seconds(values) if is_moments(values) else each(values, moment_of_number)
    else:
        iso = _iso_moments(values) if len(values) > FEW_CELLS else None
        seconds = each(values, read) if iso is None else epoch_seconds(iso)
    return seconds - style.zone * ~have_zones(values) if style.zone else seconds


def as_moments(seconds: Array) -> Array:
    """Seconds since 1970 as NumPy datetimes."""
    with np.errstate(invalid="ignore"):
        microseconds = np.round(seconds * 1e6).astype(np.int64).view("datetime64[us]")
    return np.where(np.isnan(seconds), np.datetime64("NaT", "us"), microseconds)


def have_zones(values: Values) -> Array:
    """Which cells name an instant, wherever the reader's clock stands. Unix times do."""
    if is_moments(values):
        return np.full(len(values), utc_offset(values) is not None)
    if not is_text(values):
        return np.abs(values) > 3e7
    pattern = rf"{ENDS_IN_A_ZONE}|^\s*\d{{9}}"
    if len(values) > FEW_CELLS:
        return matching(values, pattern)
    return np.array([bool(cell and re.search(pattern, cell[:LONGEST_DATE])) for cell in values.to_pylist()], bool)


def usual_zone(values: Values) -> float | None:
    """The seconds by which most of a column's zones are ahead of UTC, or None if no cell has a zone."""
    if not is_text(values):
        return utc_offset(values) if is_moments(values) else None
    clocks = (CLOCK.fullmatch(_day_and_clock(cell)[-1]) for cell in glimpse(values) if len(cell) <= LONGEST_DATE)
    offsets = sorted(zone_seconds(parts) for parts in clocks if parts and (parts["zone"] or parts["shift"]))
    return float(offsets[len(offsets) // 2]) if offsets else None


def looks_like_dates(strings: Strings) -> bool:
    """Whether a glimpse shows dates, some of which may have lost their format and become serial numbers."""
    cells = glimpse(strings, 30)
    dates = np.array([seconds for cell in cells if not math.isnan(seconds := moment(cell))])
    if not len(dates):
        return False
    serials = np.array([moment_of_number(float(cell)) for cell in cells if SERIAL.fullmatch(cell)])
    return bool(len(dates) + (np.abs(serials - np.median(dates)) < 50 * 365 * DAY).sum() > len(cells) / 2)


def closer_order(strings: Strings) -> bool:
    """Whether the day comes first, by a guess: read the wrong way round, consecutive days lie a month apart."""
    day_first, month_first = (to_seconds(strings, DateStyle(order)) for order in (True, False))
    return not np.nanmax(month_first) - np.nanmin(month_first) < np.nanmax(day_first) - np.nanmin(day_first)


def _years(seconds: Array) -> Array:
    return as_moments(seconds[~np.isnan(seconds)]).astype("datetime64[Y]").view(np.int64) + 1970


def last_year_around(seconds: Array) -> int:
    """The end of the hundred years that are centred on these dates, or that end with them if they span more."""
    if not len(years := _years(evenly(seconds, 5000))):
        return POSIX_LAST_YEAR
    first, last = np.quantile(years, [0.01, 0.99], method="nearest")
    return int(max((first + last) // 2 + 50, last)) if first > 1800 and last < 2200 else POSIX_LAST_YEAR


class ShortYears(NamedTuple):
    """What a column's years of two digits mean."""

    least: int
    most: int
    last: int  # the latest that they could mean in other rows
    in_doubt: bool  # whether they are far enough from the present for another century to be likely


def short_years(strings: Strings, in_the_past: bool) -> ShortYears | None:
    """Settle the century of years of two digits, if the column has any."""
    found = pc.unique(strings)
    is_short, now = ~matching(found, r"\d{4}"), datetime.date.today().year
    past = np.unique(_years(to_seconds(found.filter(is_short), DateStyle(last_year=now))))
    if not len(past):
        return None
    if (~is_short).sum() > is_short.sum():
        last = last_year_around(to_seconds(found.filter(~is_short)))
    else:
        # Years that run on from the present and soon end, as dates of expiry do, are in the future.
        ahead = np.append(now, past + 100)
        run = ahead[: 1 + np.argmax(np.append(np.diff(ahead), 100) > 8)]
        last = int(run[-1]) if run[-1] <= now + 35 and not in_the_past else now
    years = last - (last - past) % 100
    least, most = int(years.min()), int(years.max())
    return ShortYears(least, most, (least + most - 1) // 2 + 50, least < now - 60 or most > now + 10)
