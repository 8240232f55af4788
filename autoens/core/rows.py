"""The prepared table, and the matrices that learners ask of it. Nothing here has seen the target."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autoens.core.model import storable

type Array = NDArray[Any]

INFINITE = np.float32(1e30)  # as `Rows.values` holds it
ONE_HOT_LEVELS = 40
SOFT_LIMIT = 3.0  # spreads from the centre, which scaled numbers approach and never pass
CHUNK_CELLS = 100_000  # temporary arrays of this size stay in cache
SAMPLE_CELLS = 100_000


@storable("layout")
@dataclass(frozen=True, eq=False)
class Layout:
    """What all batches of one table share. The columns of `Rows.values` are the numbers, then the categories."""

    center: Array  # per number
    spread: Array  # per number, positive
    gappy: Array  # positions of the numbers that are often missing
    levels: Array  # per category, its count of levels
    origins: Array  # per column of `values`, the position of the user's column that it came from
    word_origins: Array  # the same per column of `words`
    offsets: Array | None = None  # per number, what was subtracted to keep its variation in float32

    @classmethod
    def measure(cls, numbers: Array, levels: Array, origins: Array, word_origins: Array) -> Layout:
        """Take robust centres and spreads from an even sample of the numbers."""
        sample = numbers[:: max(1, min(numbers.size // SAMPLE_CELLS, len(numbers) // 1000))]
        ordered = np.sort(sample.astype(np.float64), axis=0)  # missing values sort last
        present = np.isfinite(ordered).sum(axis=0)
        positions = np.outer([0.01, 0.25, 0.5, 0.75, 0.99], np.maximum(present - 1, 0)).round().astype(int)
        least, low, center, high, most = np.nan_to_num(np.take_along_axis(ordered, positions, axis=0))
        filled = np.where(np.isnan(ordered), center, ordered)
        spread = np.maximum(high - low, np.clip(filled, least, most).std(axis=0))
        spread = np.where(spread > 0, spread, np.abs(filled - center).max(axis=0, initial=0))
        return cls(
            center=center.astype(np.float32),
            spread=np.where(spread > 1e-30, spread, 1).astype(np.float32),
            gappy=np.flatnonzero(present < 0.99 * len(sample)),
            levels=np.asarray(levels, np.int64),
            origins=np.asarray(origins, np.int64),
            word_origins=np.asarray(word_origins, np.int64),
        )

    def in_own_units(self, numbers: Array) -> Array:
        """Numbers as the caller gave them, to the precision that they were kept in."""
        return numbers if self.offsets is None else numbers + self.offsets

    @cached_property
    def one_hot_widths(self) -> Array:
        return np.minimum(self.levels, ONE_HOT_LEVELS)

    @property
    def dense_width(self) -> int:
        return len(self.center) + len(self.gappy) + int(self.one_hot_widths.sum())


NO_COLUMNS = Layout(*np.empty((2, 0), np.float32), *np.empty((4, 0), np.int64))


def _rows_of(table: Any, index: Any) -> Any:
    """`take` copies the rows of a C-ordered array several times as fast as indexing does."""
    if isinstance(table, np.ndarray) and table.flags.c_contiguous and getattr(index, "dtype", None) == np.intp:
        return table.take(index, axis=0)
    return getattr(table, "iloc", table)[index]


@dataclass(frozen=True, eq=False)
class Rows:
    """A batch of prepared rows. Views such as `dense` are computed once, however many models ask for them.

    Parameters
    ----------
    values : C-ordered float32 ndarray of shape (rows, columns)
        The numbers, then the categories. A number is within +-1e30, or NaN if missing. A category is its rank by
        frequency, or NaN if missing or unseen.
    layout : Layout
        What all batches of the table share, such as each number's centre and spread.
    words : float32 CSR matrix, optional
        N-grams of text, and sparse inputs.
    source : array or data frame, optional
        The caller's own table. It is carried only if a learner has `wants_source`.
    """

    values: Array
    layout: Layout
    words: Any = None
    source: Any = None

    @classmethod
    def of_numbers(cls, numbers: Array, layout: Layout | None = None) -> Rows:
        """Rows from a plain matrix, such as the predictions of an earlier layer."""
        values, none = np.ascontiguousarray(numbers, np.float32), np.empty(0, np.int64)
        return cls(values, layout or Layout.measure(values, none, np.arange(values.shape[1]), none), source=numbers)

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Rows, (self.values, self.layout, self.words, self.source)  # views are cheaper to redo than to send

    def take(self, index: Array | slice) -> Rows:
        """Select rows by their positions, a mask or a slice."""
        words = None if self.words is None else self.words[index]
        source = None if self.source is None else _rows_of(self.source, index)
        return replace(self, values=_rows_of(self.values, index), words=words, source=source)

    @property
    def numbers(self) -> Array:
        """The columns of `values` that are numbers."""
        return self.values[:, : len(self.layout.center)]

    @cached_property
    def codes(self) -> Array:
        """The categories as integers, with -1 for missing or unseen."""
        codes = self.values[:, len(self.layout.center) :]
        return np.where(np.isnan(codes), -1, codes).astype(np.int32)

    @cached_property
    def level_places(self) -> Array:
        """Each code's place in one list that holds, for each category in turn, the unknown and then its levels."""
        sizes = self.layout.levels + 1
        return self.codes + (np.cumsum(sizes) - sizes + 1)

    def with_codes(self, codes: Array) -> Rows:
        """Give the same rows with other codes for the categories. They share the work of scaling the numbers."""
        values = self.values.copy()
        values[:, len(self.layout.center) :] = np.where(codes < 0, np.float32(np.nan), codes)
        recoded = Rows(values, self.layout, self.words, self.source)
        vars(recoded).update(codes=codes.astype(np.int32), _same_numbers=self)
        return recoded

    @cached_property
    def scaled(self) -> Array:
        """The numbers, centred, scaled and softly clipped, with 0 where missing; then flags for those often missing."""
        if original := vars(self).get("_same_numbers"):
            return original.scaled
        layout, width = self.layout, len(self.layout.center)
        scaled = np.empty((len(self), width + len(layout.gappy)), np.float32)
        step = CHUNK_CELLS // max(width, 1) + 1
        for start in range(0, len(self), step):
            numbers = self.numbers[start : start + step]
            with np.errstate(over="ignore"):
                part = np.clip((numbers - layout.center) / layout.spread, -1e4, 1e4)
            part /= np.sqrt(1 + np.square(part / np.float32(SOFT_LIMIT)))
            missing = np.isnan(numbers)
            part[missing] = 0
            scaled[start : start + step, :width], scaled[start : start + step, width:] = part, missing[:, layout.gappy]
        return scaled

    @cached_property
    def unbounded(self) -> Array:
        """`dense`, but with the numbers only centred and scaled, so that a line through them is straight."""
        unbounded = self.dense.astype(np.float64)
        standard = (self.numbers.astype(np.float64) - self.layout.center) / self.layout.spread
        unbounded[:, : standard.shape[1]] = np.where(np.abs(self.numbers) < INFINITE, standard, 0)
        return unbounded

    @cached_property
    def dense(self) -> Array:
        """`scaled`, then one-hot codes of each category's commonest levels."""
        widths, start = self.layout.one_hot_widths, self.scaled.shape[1]
        if not len(widths):
            return self.scaled
        dense = np.zeros((len(self), self.layout.dense_width), np.float32)
        dense[:, :start] = self.scaled
        row, column = np.nonzero((self.codes >= 0) & (self.codes < widths))
        dense[row, (start + np.cumsum(widths) - widths)[column] + self.codes[row, column]] = 1
        return dense
