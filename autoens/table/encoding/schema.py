"""What was decided about each column, stored with the model so that every later batch is encoded alike."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.model import storable
from autoens.core.rows import Array, Layout, Rows
from autoens.core.wording import listed, quoted
from autoens.table.encoding.encoders import Category, Date, Ignored, Number
from autoens.table.encoding.plugged import Plugged
from autoens.table.encoding.source import own_table
from autoens.table.encoding.sparse import SparseColumns, as_sparse, side_by_side
from autoens.table.encoding.text import Text
from autoens.table.inputs import Name, Table, as_table, locate, loose
from autoens.table.ledger import Ledger
from autoens.table.values import blanks

type Encoder = Ignored | Number | Date | Category | Text | Plugged

EMPTY, CONSTANT, ROW_ID = "no values", "the same value in every row", "a row id"
LARGEST = 1e30
CHUNK_CELLS = 250_000  # small enough to stay in the processor's cache


@dataclass(frozen=True)
class Column:
    """A training column as `autoens inspect` shows it."""

    name: Name
    kind: str
    reason: str | None = None  # why it is ignored


@storable("schema")
@dataclass(frozen=True, eq=False)
class Schema:
    """How each column is encoded.

    `Rows.values` holds the numbers, the parts of dates, the measures of texts, what plugins make, then the categories.
    """

    width: int
    given_names: tuple[Name, ...] | None  # None if the training table had none
    encoders: tuple[Encoder, ...]  # one per column, but for those that are only in `sparse`
    layout: Layout
    sparse: SparseColumns | None = None
    header: tuple[Name, ...] = ()  # the training file's columns, the target among them
    usual_faults: dict[tuple[Name, str], float] | None = None  # in training, as shares of the rows, by ledger key
    own_types: tuple[Any, ...] | None = None  # per column, how the caller held it; see `autoens.table.encoding.source`
    extras: tuple[Text | Category, ...] = ()  # for columns that are read in a second way, such as job titles

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def names(self) -> tuple[Name, ...]:
        """The training columns' names, or their positions if they had none."""
        return tuple(range(self.width)) if self.given_names is None else self.given_names

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """Every training column, in order."""
        kinds = {} if self.sparse is None else dict.fromkeys(self.sparse.positions.tolist(), "number")
        kinds |= {encoder.position: encoder.kind for encoder in self.encoders}
        reasons = {encoder.position: encoder.reason for encoder in self.of(Ignored)}
        return tuple(
            Column(name, kinds[at], reasons.get(at)) if at in kinds else Column(name, "ignored", EMPTY)
            for at, name in enumerate(self.names)
        )

    @property
    def kinds(self) -> dict[Name, str]:
        """Each column's kind, by name."""
        return {column.name: column.kind for column in self.columns}

    @cached_property
    def loose_names(self) -> frozenset[str]:
        """The names without their letter case and spacing."""
        return frozenset(map(loose, self.names))

    @cached_property
    def needed(self) -> int:
        """How many columns the built-in learners read."""
        return sum(column.kind != "ignored" for column in self.columns)

    def has_level(self, cell: str) -> bool:
        """Whether a cell is a level of any category."""
        return any(category.has_level(cell) for category in self.of(Category))

    def required(self, source: bool) -> list[bool]:
        """For each column, whether new rows must have it. The caller's own estimators also read the row ids."""
        own = {one.position for one in self.of(Ignored) if source and one.reason == ROW_ID and not one.withheld}
        return [column.kind != "ignored" or at in own for at, column in enumerate(self.columns)]

    @cached_property
    def _by_type(self) -> dict[type, list[Any]]:
        groups: dict[type, list[Any]] = {kind: [] for kind in (Number, Date, Text, Plugged, Category, Ignored)}
        for encoder in (*self.encoders, *self.extras):
            groups[type(encoder)].append(encoder)
        return groups

    def of(self, kind: type) -> list[Any]:
        """The encoders of one class, in order."""
        return self._by_type[kind]

    @cached_property
    def _number_positions(self) -> Array:
        return np.array([number.position for number in self.of(Number)], np.int64)

    @cached_property
    def offsets(self) -> Array:
        """Those of the columns of numbers."""
        return np.array([number.offset for number in self.of(Number)])

    @cached_property
    def _sizes(self) -> Array:
        return np.array([(*number.sizes, *number.reach) for number in self.of(Number)]).T.copy()

    @cached_property
    def origins(self) -> Array:
        """For each column of `Rows.values`, the position of the training column that it comes from."""
        wide = self.of(Date) + self.of(Text) + self.of(Plugged)
        spread_out = [encoder.position for encoder in wide for _ in range(encoder.width)]
        categories = [category.position for category in self.of(Category)]
        return np.array([*self._number_positions, *spread_out, *categories], np.int64)

    def encode(self, X: Any, source: bool = False, ledger: Ledger | None = None) -> Rows:
        """Any table as rows for the learners. A row's numbers never depend on the other rows of its batch.

        `source` adds the caller's own table. The cells that cannot be used are counted in `ledger`.
        """
        table = as_table(X)
        return self.encode_placed(table, self._places_in(table, source), source, ledger or Ledger())

    def audit(self, X: Any, source: bool, ledger: Ledger) -> None:
        """Only count the cells that cannot be used, which spares splitting free text into words."""
        table = as_table(X)
        self.encode_placed(table, self._places_in(table, source), False, ledger, words=False)

    def _places_in(self, table: Table, source: bool) -> Any:
        if table.names is None or self.given_names is None:
            if table.shape[1] != self.width:
                raise AutoEnsError(
                    f"X has {table.shape[1]} features, but autoens is expecting {self.width} features as input"
                )
            return range(self.width)
        return range(self.width) if table.names == self.given_names else self.places_among(table.names, source)

    def places_among(self, names: tuple[Name, ...], source: bool = False) -> tuple[int | None, ...]:
        """For each training column, its position among these names, or None for an ignored one that is absent."""
        places = locate(self.names, names)
        columns = zip(self.names, places, self.required(source), strict=True) if None in places else ()
        if absent := [name for name, place, required in columns if place is None and required]:
            raise AutoEnsError(f"the table lacks {listed(absent)}, which the model needs")
        return places

    def encode_placed(
        self,
        table: Table,
        places: Any,
        source: bool,
        ledger: Ledger,
        already_read: Mapping[int, Array] | None = None,
        words: bool = True,
    ) -> Rows:
        """As `encode`, given where each training column is, and by position any numbers and dates already read."""
        values, read_before = np.empty((table.shape[0], len(self.origins)), np.float32), already_read or {}

        def read(encoder: Number | Date) -> Array:
            if encoder.position in read_before:
                return read_before[encoder.position]
            place, name = places[encoder.position], self.names[encoder.position]
            try:
                return encoder.read(table.column(place), table.clues_for(place), ledger.column(name))
            except AutoEnsError as error:
                raise AutoEnsError(f"column {quoted(name)}: {error}") from None

        at, grams = len(self.offsets), []
        if at:
            whole = table.matrix is not None and table.matrix.dtype.kind in "fiub"
            self._fill_numbers(values[:, :at], table, None if whole else list(map(read, self.of(Number))), ledger)
        for date in self.of(Date):
            values[:, at : at + date.width] = date.encode(read(date)).T
            ledger.column(self.names[date.position]).count("missing", np.isnan(values[:, at]).sum())
            at += date.width
        for text in self.of(Text):
            cells = table.column(places[text.position])
            if words:
                values[:, at : at + text.width], found = text.encode(cells)
                grams.append(found)
            if text not in self.extras:
                empty = values[:, at] == 0 if words else blanks(cells)
                ledger.column(self.names[text.position]).count("missing", empty.sum())
            at += text.width
        for plugged in self.of(Plugged):
            cells, own = table.column(places[plugged.position]), ledger.column(self.names[plugged.position])
            if words or not plugged.encoder.keeps_words:
                values[:, at : at + plugged.width] = plugged.encode(cells, own).clip(-LARGEST, LARGEST)
            else:
                own.count("missing", blanks(cells).sum())
            at += plugged.width
        for place, category in enumerate(self.of(Category), at):
            cells = table.column(places[category.position])
            own = (Ledger() if category in self.extras else ledger).column(self.names[category.position])
            has_words = any(text.position == category.position for text in self.of(Text))
            values[:, place] = category.encode(cells, own, "new phrase" if has_words else "unseen")
        if self.sparse is not None and words:
            grams.append(self.sparse.encode(as_sparse(table)))
        return Rows(values, self.layout, side_by_side(grams), own_table(self, table, places) if source else None)

    def _fill_numbers(self, values: Array, table: Table, columns: list[Array] | None, ledger: Ledger) -> None:
        """`columns` is None where the table is one matrix of numbers."""
        step = max(64, CHUNK_CELLS // values.shape[1])
        for start in range(0, len(values), step):
            rows = slice(start, start + step)
            if columns is None:
                block = table.matrix[rows][:, self._number_positions]
                block = (block.toarray() if table.is_sparse else block).astype(np.float64, copy=False)
            else:
                block = np.array(columns if len(values) <= step else [part[rows] for part in columns], np.float64).T
            self._count_odd_numbers(block, ledger)
            with np.errstate(over="ignore"):
                block = block - self.offsets
            values[rows] = block.clip(-LARGEST, LARGEST, out=block)

    def _count_odd_numbers(self, block: Array, ledger: Ledger) -> None:
        least, most, low, high = self._sizes
        sizes = np.abs(block)
        if ((block >= low) & (block <= high) & (sizes <= most) & ((sizes >= least) | (sizes == 0))).all():
            return
        outside = (sizes > most) | ((sizes < least) & (sizes > 0))
        faults = {"missing": np.isnan(block), "outside": outside, "beyond": ((block < low) | (block > high)) & ~outside}
        for fault, cells in faults.items():
            for at in np.flatnonzero(cells.any(axis=0)).tolist():
                column, example = cells[:, at], float(f"{block[cells[:, at].argmax(), at]:.6g}")
                ledger.column(self.names[self._number_positions[at]]).count(fault, column.sum(), example)
