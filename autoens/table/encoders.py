"""What is stored about a column of each kind, and how that turns its cells into numbers."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import ONE_HOT_LEVELS, Array
from autoens.table.dates import DAY, as_in_training
from autoens.table.numbers import NAMED_NUMBERS, USUAL, Notation, to_numbers
from autoens.table.values import BLANKS, MISSING_WORDS, Values, distinct, each, evenly, fold

MAX_LEVELS = 250_000
COMMON_SHARE = 0.01
FLOAT32_WHOLE_NUMBERS = 2**24
LATEST_SECONDS = 1e12
MIDNIGHT = " 00:00:00"
DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,14})[.,][0-9]+")


@storable("ignored_column")
@dataclass(frozen=True, eq=False)
class Ignored:
    kind: ClassVar[str] = "ignored"
    position: int
    reason: str
    withheld: bool = False  # by the user, and so from the user's own estimators too


@storable("number_column")
@dataclass(frozen=True, eq=False)
class Number:
    kind: ClassVar[str] = "number"
    position: int
    offset: float = 0.0  # subtracted, where float32 would otherwise lose the variation
    notation: Notation | None = None

    @classmethod
    def learn(cls, position: int, numbers: Array, notation: Notation = USUAL) -> Number:
        far_from_zero = _offset(evenly(numbers, 1000), margin=4)
        return cls(position, far_from_zero and _offset(numbers), None if notation == USUAL else notation)

    def read(self, values: Values) -> Array:
        return to_numbers(values, self.notation or USUAL)


def _offset(numbers: Array, margin: float = 1) -> float:
    least, most = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
    size, span = min(abs(least), abs(most)) * margin, most - least
    return least if span < size * (1 if size > FLOAT32_WHOLE_NUMBERS else 1e-4) else 0.0


@storable("date_column")
@dataclass(frozen=True, eq=False)
class Date:
    kind: ClassVar[str] = "datetime"
    position: int
    origin: float  # in seconds since 1970
    parts: Array  # which of `_calendar`'s rows vary
    day_first: bool | None = None

    @classmethod
    def learn(cls, position: int, seconds: Array, day_first: bool | None) -> Date:
        origin = float(np.nanmin(seconds))
        calendar = _calendar(np.unique(seconds[~np.isnan(seconds)]), origin)
        return cls(position, origin, np.flatnonzero(np.ptp(calendar, axis=1)), day_first)

    @property
    def width(self) -> int:
        return len(self.parts)

    def encode(self, values: Values) -> Array:
        """Parts x rows."""
        return _calendar(as_in_training(values, self.day_first), self.origin)[self.parts]


def _calendar(seconds: Array, origin: float) -> Array:
    """Days since the origin, month, day of the month, weekday and hour of the day."""
    missing = ~(np.abs(seconds) < LATEST_SECONDS)
    days, clock = np.divmod(np.where(missing, 0, seconds), DAY)
    dates = days.astype(np.int64).view("datetime64[D]")
    months = dates.astype("datetime64[M]")
    month, day = months.view(np.int64) % 12 + 1, (dates - months).view(np.int64) + 1
    calendar = np.array([(seconds - origin) / DAY, month, day, (days + 3) % 7, clock / 3600])
    calendar[:, missing] = np.nan
    return calendar


def level(cell: Any) -> str:
    """The one spelling that all ways of holding a value share: 1, 1.0 and " 1" are one level. Missing is ""."""
    if isinstance(cell, str):
        text = fold(cell)
        if not DECIMAL.fullmatch(text):
            return "" if text in BLANKS else text.removesuffix(MIDNIGHT)
        cell = float(text.replace(",", "."))
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else f"{cell:.7g}"
    if isinstance(cell, np.datetime64):
        return np.datetime_as_string(cell, "s").replace("T", " ").removesuffix(MIDNIGHT)
    return str(cell).casefold()


def other_spellings(levels: dict[str, int]) -> dict[str, int]:
    """What other programs make of these levels: they drop leading zeros, and write true as 1."""
    aliases = {name.lstrip("0") or "0": at for name, at in levels.items() if name[:1] == "0" and name.isdecimal()}
    for word in ("true", "false"):
        digit = str(int(NAMED_NUMBERS[word]))
        aliases |= {other: levels[name] for name, other in ((word, digit), (digit, word)) if name in levels}
    return aliases | levels


def count_levels(values: Values) -> Counter[str]:
    found, codes = distinct(values)
    counts: Counter[str] = Counter()
    for cell, count in zip(found, np.bincount(codes).tolist(), strict=True):
        counts[level(cell)] += count
    return counts


@storable("category_column")
@dataclass(frozen=True, eq=False)
class Category:
    kind: ClassVar[str] = "category"
    position: int
    levels: tuple[str, ...]  # commonest first

    @classmethod
    def learn(cls, position: int, counts: Counter[str]) -> Category:
        repeated = {name: count for name, count in counts.items() if count > 1}
        kept = repeated if len(counts) > ONE_HOT_LEVELS and any(repeated) else dict(counts)
        if counts[""] < COMMON_SHARE * counts.total():
            kept.pop("", None)
        return cls(position, tuple(sorted(kept, key=lambda name: (-kept[name], name))[:MAX_LEVELS]))

    @cached_property
    def ranks(self) -> dict[str, int]:
        ranks = {name: rank for rank, name in enumerate(self.levels)}
        # pandas reads NA and None as missing where a file's reader keeps the word; either must find the other.
        missing = next((ranks[name] for name in ("", "na", "none", "n/a", "null", "nan") if name in ranks), None)
        return ({} if missing is None else dict.fromkeys(MISSING_WORDS, missing)) | other_spellings(ranks)

    def encode(self, values: Values) -> Array:
        ranks = self.ranks
        return each(values, lambda cell: ranks.get(level(cell), math.nan))
