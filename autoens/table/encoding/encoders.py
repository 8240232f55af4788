"""What is stored about a column of each kind, and how that turns its cells into numbers."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.model import storable
from autoens.core.rows import ONE_HOT_LEVELS, Array
from autoens.core.wording import quoted
from autoens.table.kinds import dates
from autoens.table.kinds.clock import DAY
from autoens.table.kinds.clues import Clues, day_comes_first, decimal_mark, first_known
from autoens.table.kinds.identifiers import FLOAT32_WHOLE_NUMBERS
from autoens.table.kinds.infer import Typed, zone_name
from autoens.table.kinds.levels import LevelIndex, loose_spelling
from autoens.table.kinds.numbers import (
    SIGNS,
    USUAL,
    Notation,
    record_two_ways,
    record_unread,
    to_numbers,
    two_way_cells,
    with_any_unit,
)
from autoens.table.ledger import ColumnLedger
from autoens.table.values import (
    FEW_CELLS,
    MISSING_WORDS,
    Strings,
    Values,
    blanks,
    contains,
    each,
    evenly,
    first_of,
    is_text,
    matching,
)

MAX_LEVELS = 250_000
COMMON_SHARE = 0.01
LATEST_SECONDS = 1e12
LONG_BEFORE = 15 * 365 * DAY
PLAUSIBLE_FACTOR = 5  # how far beyond the sizes in training a number may lie before its unit or notation is doubted
FROM_A_FILE = "read the rows with read_table, which settles that for the whole column"


@storable("ignored_column")
@dataclass(frozen=True, eq=False)
class Ignored:
    """A column that the built-in learners do not get."""

    kind: ClassVar[str] = "ignored"
    position: int
    reason: str
    withheld: bool = False  # by the user, and so from the user's own estimators too


@storable("number_column")
@dataclass(frozen=True, eq=False)
class Number:
    """A column of numbers."""

    kind: ClassVar[str] = "number"
    position: int
    offset: float = 0.0  # subtracted, where float32 would otherwise lose the variation
    notation: Notation | None = None
    sizes: tuple[float, float] = (0.0, math.inf)  # the plausible absolute values, zero aside
    had_words: bool = False  # whether training had cells such as "pending"
    reach: tuple[float, float] = (-math.inf, math.inf)  # the range in training, with as much again on each side

    @classmethod
    def learn(cls, position: int, column: Typed, may_grow: bool) -> Number:
        """From a column that has been read. One that `may_grow`, as years do, has no range to keep to."""
        sample = evenly(column.values, 1000)
        offset = _offset(sample, margin=4) and _offset(column.values)
        notation = None if column.notation == USUAL else column.notation
        return cls(
            position, offset, notation, _sizes(sample), column.has_words, _reach(sample[: 0 if may_grow else None])
        )

    def read(self, values: Values, clues: Clues, ledger: ColumnLedger) -> Array:
        """A cell's number depends only on the cell, the clues and what training showed."""
        if not is_text(values):
            return to_numbers(values)
        stored = self.notation or USUAL
        decimal = clues.decimal or clues.likely_decimal or stored.decimal
        notation = stored if decimal == stored.decimal else replace(stored, decimal=decimal)
        numbers = to_numbers(values, notation)
        if not clues.decimal and (
            decimal == "," or stored.decimal == "," or clues.points_in_doubt or contains(values, ",")
        ):
            numbers = self._settle(values, numbers.copy(), notation, clues, ledger)
        if stored.signs is not None and contains(
            values, *(foreign := [one for one in SIGNS if one not in stored.signs])
        ):
            cells = matching(values, f"[{''.join(foreign)}]") & ~np.isnan(numbers)
            ledger.count("unit", cells.sum(), first_of(values, cells))
        if np.isnan(numbers).sum() > values.null_count:
            if not (stored.unit or self.had_words):
                numbers = self._past_units(values, numbers.copy(), notation, ledger)
            record_unread(values, numbers, ledger)
        return numbers

    def _is_plausible(self, numbers: Array) -> Array:
        return (numbers == 0) | ((self.sizes[0] <= np.abs(numbers)) & (np.abs(numbers) <= self.sizes[1]))

    def _settle(
        self,
        strings: Strings,
        numbers: Array,
        notation: Notation,
        clues: Clues,
        ledger: ColumnLedger,
    ) -> Array:
        """Give cells such as 1,234, if training had none like them, the reading that has a plausible size."""
        stored, two_way = self.notation or USUAL, two_way_cells(strings, ".,")
        if not two_way.any():
            return numbers
        cells, first = strings.filter(two_way), numbers[two_way]
        other = to_numbers(cells, replace(notation, decimal="," if notation.decimal == "." else "."))
        familiar = stored.marks if notation.decimal == stored.decimal else ""
        if clues.points_in_doubt and notation.decimal == "." and not clues.likely_decimal:
            familiar = familiar.replace(".", "")
        is_open = ~two_way_cells(cells, familiar)
        fits, other_fits = self._is_plausible(first), self._is_plausible(other)
        numbers[two_way] = chosen = np.where(is_open & other_fits & ~fits, other, first)
        if proof := decimal_mark(strings):  # this batch's own proof may refuse a reading, but never change one
            if (wrong := np.abs(chosen - (first if proof == notation.decimal else other)) > 0).any():
                raise AutoEnsError(
                    f"its decimal mark is {proof!r}, unlike in training, so {quoted(first_of(cells, wrong))} "
                    f"could be read two ways; {FROM_A_FILE}"
                )
        else:
            record_two_ways(cells, is_open & (fits == other_fits), notation.decimal, ledger)
        return numbers

    def _past_units(self, strings: Strings, numbers: Array, notation: Notation, ledger: ColumnLedger) -> Array:
        """Read "12 kg" where training had bare numbers, unless the size shows that it is more like "12k"."""
        cells = strings.filter(gaps := np.isnan(numbers))
        found = each(cells, lambda cell: with_any_unit(cell, notation))
        if (taken := self._is_plausible(found)).any():
            numbers[gaps] = np.where(taken, found, np.nan)
            ledger.count("unit", taken.sum(), first_of(cells, taken))
        return numbers


def _offset(numbers: Array, margin: float = 1) -> float:
    least, most = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
    size, span = min(abs(least), abs(most)) * margin, most - least
    return least if span < size * (1 if size > FLOAT32_WHOLE_NUMBERS else 1e-4) else 0.0


def _sizes(sample: Array) -> tuple[float, float]:
    """Rounded, so that they give away no row."""
    sizes = np.sort(np.abs(sample.astype(np.float64)))
    sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
    if len(sizes) < 10:
        return 0.0, math.inf
    low, high = sizes[len(sizes) // 100] / PLAUSIBLE_FACTOR, float(sizes[-1 - len(sizes) // 100]) * PLAUSIBLE_FACTOR
    return float(f"{low:.2g}"), float(f"{high:.2g}")


def _reach(sample: Array) -> tuple[float, float]:
    known = np.sort(sample[np.isfinite(sample)].astype(np.float64))
    if (
        len(known) < 30
        or not 0 < (span := float(known[-1 - len(known) // 100]) - float(known[len(known) // 100])) < 1e30
    ):
        return -math.inf, math.inf
    digits = 1 - math.floor(math.log10(span))
    return round(float(known[len(known) // 100]) - span, digits), round(
        float(known[-1 - len(known) // 100]) + span, digits
    )


@storable("date_column")
@dataclass(frozen=True, eq=False)
class Date:
    """A column of dates. The last fields are those of its `DateStyle`."""

    kind: ClassVar[str] = "datetime"
    position: int
    origin: float  # in seconds since 1970
    parts: Array  # which of `_calendar`'s rows vary
    day_first: bool | None = None
    last_year: int = dates.POSIX_LAST_YEAR
    zone: float = 0.0
    had_zones: bool | None = None  # None if that is not known

    @classmethod
    def learn(cls, position: int, column: Typed) -> Date:
        """From a column that has been read."""
        found, style = np.unique(column.values[~np.isnan(column.values)]), column.style
        # A stand-in for "no date", such as 0001-01-01, would be too far an origin for float32 to keep the hours.
        origin = float(found[np.argmax(found > np.median(found) - 200 * 365 * DAY)])
        parts = np.flatnonzero(np.ptp(np.nan_to_num(_calendar(found, origin)), axis=1))
        return cls(position, origin, parts, style.day_first, style.last_year, style.zone, column.has_zones)

    @property
    def width(self) -> int:
        """How many numbers a cell becomes."""
        return len(self.parts)

    def encode(self, seconds: Array) -> Array:
        """Parts x rows."""
        return _calendar(seconds, self.origin)[self.parts]

    def read(self, values: Values, clues: Clues, ledger: ColumnLedger) -> Array:
        """Seconds since 1970. A cell's date depends only on the cell, the clues and what training showed."""
        order = first_known(clues.day_first, clues.likely_day_first, self.day_first)
        style = dates.DateStyle(order, self.last_year, self.zone)
        seconds = dates.to_seconds(values, style)
        if is_text(values):
            if clues.day_first is None and order is not None and len(values) > 1:
                _refuse_other_order(values, style)
            if clues.day_first is None and self.day_first not in (None, order):
                swapped = np.abs(seconds - dates.to_seconds(values, replace(style, day_first=self.day_first))) > 0
                ledger.count("order", swapped.sum(), "day" if order else "month")
            record_unread(values, seconds, ledger)
        if (early := seconds < self.origin - LONG_BEFORE).any():  # such as 1970-01-01 for "no date"
            ledger.count("beyond", early.sum(), str(dates.as_moments(seconds[early][:1])[0])[:10])
        if self.zone:
            ledger.count("no zone", (~dates.have_zones(values) & ~np.isnan(seconds)).sum(), zone_name(self.zone))
        elif self.had_zones is False and (zoned := dates.have_zones(values)).any():
            zone = dates.usual_zone(values.filter(zoned) if is_text(values) else values) or 0
            ledger.count("zone", zoned.sum() if zone else 0, zone_name(zone))
        return seconds


def _refuse_other_order(strings: Strings, style: dates.DateStyle) -> None:
    """This batch's own proof may refuse a reading, but never change one."""
    if day_comes_first(strings) not in (None, style.day_first):
        try:
            dates.to_seconds(strings, replace(style, day_first=None))
        except dates.AmbiguousDate as error:
            first = "month" if style.day_first else "day"
            raise AutoEnsError(
                f"its dates have the {first} first, unlike in training, so {quoted(error.cell)} could be read two "
                f"ways; {FROM_A_FILE}"
            ) from None


def _calendar(seconds: Array, origin: float) -> Array:
    """Days since the origin, month, day of the month, weekday and hour of the day."""
    missing = ~(np.abs(seconds) < LATEST_SECONDS)
    days, clock = np.divmod(np.where(missing, 0, seconds), DAY)
    day_stamps = days.astype(np.int64).view("datetime64[D]")
    months = day_stamps.astype("datetime64[M]")
    month, day = months.view(np.int64) % 12 + 1, (day_stamps - months).view(np.int64) + 1
    calendar = np.array([(seconds - origin) / DAY, month, day, (days + 3) % 7, clock / 3600])
    calendar[:, missing] = np.nan
    return calendar


@storable("category_column")
@dataclass(frozen=True, eq=False)
class Category:
    """A column of levels."""

    kind: ClassVar[str] = "category"
    position: int
    levels: tuple[str, ...]  # commonest first

    @classmethod
    def learn(cls, position: int, counts: Counter[str]) -> Category:
        """From the count of each level."""
        repeated = {name: count for name, count in counts.items() if count > 1}
        kept = repeated if len(counts) > ONE_HOT_LEVELS and any(repeated) else dict(counts)
        if counts[""] < COMMON_SHARE * counts.total():
            kept.pop("", None)
        return cls(position, tuple(sorted(kept, key=lambda name: (-kept[name], name.casefold(), name))[:MAX_LEVELS]))

    @cached_property
    def _index(self) -> LevelIndex:
        return LevelIndex(self.levels)

    @cached_property
    def _missing_rank(self) -> float:
        """pandas reads NA and None as missing where a file's reader keeps the word; either must find the other."""
        found = self._index.loose
        return next((found[name] for name in ("", "na", "none", "n/a", "null", "nan") if name in found), math.nan)

    def has_level(self, cell: str) -> bool:
        """Whether a cell is one of the levels."""
        return self._index.find(cell) is not None

    def _rank(self, cell: object) -> float:
        if (rank := self._index.find(cell)) is not None:
            return rank
        return self._missing_rank if loose_spelling(cell) in MISSING_WORDS else math.nan

    def encode(self, values: Values, ledger: ColumnLedger, fault: str = "unseen") -> Array:
        """Each cell's rank among the levels, or NaN. Unseen levels are counted as that `fault`."""
        ranks = each(values, self._rank)
        found = ranks.tolist() if len(ranks) <= FEW_CELLS else np.unique(ranks).tolist()
        if self._missing_rank in found or math.isnan(sum(found)):
            empty = blanks(values)
            ledger.count("missing", empty.sum())
            if (unseen := np.isnan(ranks) & ~empty).any():
                ledger.count(fault, unseen.sum(), first_of(values, unseen))
        return ranks
