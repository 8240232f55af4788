"""What was decided about each column, stored with the model so that every later batch is encoded alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.model import storable
from autoens.core.rows import Array, Layout, Rows
from autoens.table.encoders import Category, Date, Ignored, Number
from autoens.table.inputs import Name, Table, as_table, locate, loose, sparse_table
from autoens.table.kinds import EMPTY, ROW_ID, Encoder, decide
from autoens.table.source import source_frame
from autoens.table.sparse import SparseColumns, dense_columns
from autoens.table.text import Text
from autoens.table.values import Values, is_text, listed, quoted, unread

LARGEST = 1e30
CHUNK_CELLS = 250_000  # small enough to stay in the processor's cache
UNMEASURED = Layout(*(np.empty(0, np.int64),) * 6)


@dataclass(frozen=True)
class Column:
    name: Name
    kind: str
    reason: str | None = None  # why it is ignored


@storable("schema")
@dataclass(frozen=True, eq=False)
class Schema:
    """The columns of `Rows.values` are the numbers, the parts of dates, the measures of texts, then the categories."""

    width: int
    given_names: tuple[Name, ...] | None  # None if the training table had none
    encoders: tuple[Encoder, ...]  # one per column, but for those that are only in `sparse`
    layout: Layout
    sparse: SparseColumns | None = None
    header: tuple[Name, ...] = ()  # the training file's columns, the target among them

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, tuple(getattr(self, field.name) for field in fields(self))

    @property
    def names(self) -> tuple[Name, ...]:
        return tuple(range(self.width)) if self.given_names is None else self.given_names

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        kinds = {} if self.sparse is None else dict.fromkeys(self.sparse.positions.tolist(), "number")
        kinds |= {encoder.position: encoder.kind for encoder in self.encoders}
        reasons = {encoder.position: encoder.reason for encoder in self._of(Ignored)}
        return tuple(
            Column(name, kinds[at], reasons.get(at)) if at in kinds else Column(name, "ignored", EMPTY)
            for at, name in enumerate(self.names)
        )

    @property
    def kinds(self) -> dict[Name, str]:
        return {column.name: column.kind for column in self.columns}

    @cached_property
    def loose_names(self) -> frozenset[str]:
        return frozenset(map(loose, self.names))

    @cached_property
    def needed(self) -> int:
        """How many columns a table must have."""
        return sum(column.kind != "ignored" for column in self.columns)

    @cached_property
    def _by_type(self) -> dict[type, list[Any]]:
        groups: dict[type, list[Any]] = {kind: [] for kind in (Number, Date, Text, Category, Ignored)}
        for encoder in self.encoders:
            groups[type(encoder)].append(encoder)
        return groups

    def _of(self, kind: type) -> list[Any]:
        return self._by_type[kind]

    @cached_property
    def _number_positions(self) -> Array:
        return np.array([number.position for number in self._of(Number)], np.int64)

    @cached_property
    def _offsets(self) -> Array:
        return np.array([number.offset for number in self._of(Number)])

    @cached_property
    def _origins(self) -> Array:
        spread_out = [encoder.position for encoder in self._of(Date) + self._of(Text) for _ in range(encoder.width)]
        categories = [category.position for category in self._of(Category)]
        return np.array([*self._number_positions, *spread_out, *categories], np.int64)

    def encode(self, X: Any, source: bool = False) -> Rows:
        """Any table as rows for the learners. A row's numbers never depend on the other rows of its batch."""
        table = as_table(X)
        places = self._places_in(table)
        return self._encode(table, places, source, lambda position: table.column(places[position]))

    def _places_in(self, table: Table) -> Any:
        """For each training column, its position in this table, or None for an ignored one that is absent."""
        if table.names is None or self.given_names is None:
            if table.shape[1] != self.width:
                raise AutoEnsError(
                    f"X has {table.shape[1]} features, but autoens is expecting {self.width} features as input"
                )
            return range(self.width)
        if table.names == self.given_names:
            return range(self.width)
        return self.places_among(table.names)

    def places_among(self, names: tuple[Name, ...]) -> tuple[int | None, ...]:
        places = locate(self.names, names)
        columns = zip(self.columns, places, strict=True) if None in places else ()
        if absent := [column.name for column, place in columns if place is None and column.kind != "ignored"]:
            raise AutoEnsError(f"the table lacks {listed(absent)}, which the model needs")
        return places

    def _encode(self, table: Table, places: Any, source: bool, column: Callable[[int], Values]) -> Rows:
        values = np.empty((table.shape[0], len(self._origins)), np.float32)
        at, words = len(self._offsets), []
        if at:
            self._fill_numbers(values[:, :at], table, column)
        for date in self._of(Date):
            with naming(self.names[date.position]):
                values[:, at : at + date.width] = date.encode(column(date.position)).T
            at += date.width
        for text in self._of(Text):
            measures, grams = text.encode(column(text.position))
            values[:, at : at + text.width] = measures.T
            words.append(grams)
            at += text.width
        for place, category in enumerate(self._of(Category), at):
            values[:, place] = category.encode(column(category.position))
        if self.sparse is not None:
            words.append(self.sparse.encode(_as_sparse(table)))
        return Rows(values, self.layout, _side_by_side(words), self._source(table, places) if source else None)

    def _fill_numbers(self, values: Array, table: Table, column: Callable[[int], Values]) -> None:
        matrix, step = table.matrix, max(64, CHUNK_CELLS // values.shape[1])
        whole = matrix is not None and matrix.dtype.kind in "fiub"
        columns = [] if whole else [number.read(column(number.position)) for number in self._of(Number)]
        for start in range(0, len(values), step):
            rows = slice(start, start + step)
            if whole:
                block = matrix[rows][:, self._number_positions]
                block = block.toarray() if table.is_sparse else block
            else:
                block = np.array(columns if len(values) <= step else [part[rows] for part in columns], np.float64).T
            with np.errstate(over="ignore"):
                block = block - self._offsets
            values[rows] = block.clip(-LARGEST, LARGEST, out=block)

    def _source(self, table: Table, places: Any) -> Any:
        """The caller's data as it was in training, for the caller's own estimators.

        Row ids and withheld columns become zeros, so that they cannot leak and the other columns keep their places.
        """
        blank = [one.position for one in self._of(Ignored) if one.withheld or one.reason == ROW_ID]
        if self.given_names is None and table.matrix is not None:
            if not blank:
                return table.matrix
            kept = ~np.isin(np.arange(self.width), blank)
            return table.matrix.multiply(kept).tocsr() if table.is_sparse else np.where(kept, table.matrix, 0)
        numbers = {places[number.position]: number for number in self._of(Number)}
        frame = source_frame(
            table, [None if at in blank else place for at, place in enumerate(places)], self.names, numbers
        )
        return frame.to_numpy() if self.given_names is None else frame

    def check_readable(self, X: Any) -> None:
        """Raise for text in a column of numbers or dates that `encode` would take as missing."""
        table = as_table(X)
        places = self._places_in(table)
        for encoder in self._of(Number) + self._of(Date):
            if is_text(cells := table.column(places[encoder.position])):
                with naming(self.names[encoder.position]):
                    is_number = isinstance(encoder, Number)
                    if found := unread(cells, encoder.read(cells) if is_number else encoder.encode(cells)[0]):
                        raise AutoEnsError(f"{quoted(found[0][0])} is not a {'number' if is_number else 'date'}")


def _as_sparse(table: Table) -> Any:
    from scipy import sparse

    if table.is_sparse:
        return table.matrix
    return sparse.csr_matrix(np.column_stack([Number(at).read(table.column(at)) for at in range(table.shape[1])]))


def _side_by_side(matrices: list[Any]) -> Any:
    matrices = [matrix for matrix in matrices if matrix.shape[1]]
    if len(matrices) < 2:
        return matrices[0] if matrices else None
    from scipy import sparse

    return sparse.hstack(matrices, format="csr")


@contextmanager
def naming(column: Name) -> Iterator[None]:
    try:
        yield
    except AutoEnsError as error:
        raise AutoEnsError(f"column {quoted(column)}: {error}") from None


def learn_schema(
    table: Table, kinds: Mapping[int, str], withheld: Mapping[int, str], source: bool
) -> tuple[Schema, Rows, list[str]]:
    """The schema, the training rows and notes. `kinds` and the reasons in `withheld` go by column position."""
    width = table.shape[1]
    names = table.names or range(width)
    positions: Iterable[int] = range(width)
    sparse, column = None, table.column
    if table.is_sparse:
        positions = sorted({*dense_columns(table.matrix).tolist(), *kinds, *withheld})
        sparse = SparseColumns.learn(table.matrix, list(withheld)) if len(positions) < width else None
        column = sparse_table(table.matrix.tocsc()).column

    encoders: list[Encoder] = []
    parsed: dict[int, Values] = {}  # so that text is read as numbers only once
    notes: list[str] = []
    for at in positions:
        if at in withheld:
            encoders.append(Ignored(at, withheld[at], withheld=True))
            continue
        encoder, typed = decide(at, names[at], column(at), kinds.get(at))
        if isinstance(encoder, Ignored) and encoder.reason == ROW_ID and width == 1 and typed.kind == "number":
            encoder = Number.learn(at, typed.values)  # a table's only column is there to be used
        if isinstance(encoder, Number) and table.matrix is None:
            parsed[at] = typed.values
        encoders.append(encoder)
        notes += [f"Column {quoted(names[at])}: {remark}." for remark in typed.remarks]

    schema = Schema(width, table.names, tuple(encoders), UNMEASURED, sparse)
    rows = schema._encode(table, range(width), source, lambda at: parsed[at] if at in parsed else column(at))
    levels = np.array([len(category.levels) for category in schema._of(Category)])
    word_origins = [np.full(len(text.rarity), text.position) for text in schema._of(Text)]
    word_origins.append(np.empty(0, np.int64) if sparse is None else sparse.positions)
    numbers = rows.values[:, : len(schema._origins) - len(levels)]
    layout = Layout.measure(numbers, levels, schema._origins, np.concatenate(word_origins))
    return replace(schema, layout=layout), replace(rows, layout=layout), notes
