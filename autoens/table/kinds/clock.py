"""Times of day and durations, as seconds."""

import math
import re

import numpy as np
import pyarrow.compute as pc

from autoens.table.values import Strings, contains, matching

DAY = 86_400
ZONE_HOURS = {"cet": 1, "cest": 2, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8}
ZONE_HOURS |= {"pdt": -7, "utc": 0, "gmt": 0, "z": 0}
ZONE = rf" ?(?P<zone>{'|'.join(ZONE_HOURS)})? ?(?:(?P<shift>[-+]\d\d?):?(?P<minutes>\d\d)?)?"
CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<hour>\d{1,3})"
    r"(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?|\.(?P<dotted>[0-5]\d\.[0-5]\d))"
    rf" ?(?:(?P<half>[ap])\.?m\.?)?{ZONE}"
)
ENDS_IN_A_ZONE = rf"(?i)\d(:|t\d\d)\d\d[\d:.,]* ?([ap]\.?m\.?)? ?({'|'.join(ZONE_HOURS)}|[-+]\d)[-+\d: ]*$"
MINUTES_AND_SECONDS = re.compile(r"(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")
ISO_DURATION = re.compile(r"p(?:(\d+)d)?t(?=\d)(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d+)?)s)?")
SHORT_HOURS = 6  # times of day are seldom mostly before this hour; durations that pass an hour mostly are


def clock_seconds(text: str, minutes: bool = False) -> float:
    """A time of day or a duration, from folded text; NaN if it is neither. `minutes` says what 50:47 starts with."""
    if (short := MINUTES_AND_SECONDS.fullmatch(text)) and minutes:
        return 60 * int(short[1]) + float(short[2].replace(",", "."))
    if iso := ISO_DURATION.fullmatch(text):
        return sum(float(part or 0) * size for part, size in zip(iso.groups(), (DAY, 3600, 60, 1), strict=True))
    parts = CLOCK.fullmatch(text)
    if parts is None:
        return math.nan
    hour = int(parts["hour"])
    minute, second = parts["dotted"].split(".") if parts["dotted"] else (parts["minute"], parts["second"] or "0")
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    seconds = int(parts["days"] or 0) * DAY + (hour * 60 + int(minute)) * 60 + float(second.replace(",", "."))
    return seconds - zone_seconds(parts)


def zone_seconds(parts: re.Match[str]) -> int:
    """How far a matched clock is ahead of UTC."""
    ahead = 60 * ZONE_HOURS.get(parts["zone"], 0)
    if shift := parts["shift"]:
        ahead += 60 * int(shift) + int(shift[0] + (parts["minutes"] or "0"))
    return 60 * ahead


def counts_minutes(strings: Strings) -> bool:
    """Whether a column's times of two parts are minutes and seconds, as 50:47 is beside 1:14:01."""
    if not contains(strings, ":"):
        return False
    found = pc.utf8_trim_whitespace(pc.unique(strings))
    short, long = (
        np.array([int(cell.partition(":")[0]) for cell in found.filter(matching(found, pattern)).to_pylist()])
        for pattern in (r"^\d{1,3}:\d\d([.,]\d+)?$", r"^\d{1,3}:\d\d:\d\d([.,]\d+)?$")
    )
    if short.max(initial=0) >= 60:
        return False
    past_a_day = short.max(initial=0) > 24 > long.max(initial=0)
    is_clock = matching(found, r"^0[1-9]:\d\d:").any() and matching(found, r"^\d\d:\d\d$").sum() == len(short) > 0
    is_short = len(long) and np.median(long) < SHORT_HOURS and not is_clock
    return bool(past_a_day or is_short or matching(found, r"^\d+:\d\d\.\d").any())
