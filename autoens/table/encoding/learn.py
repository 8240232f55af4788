"""From the training table to its schema."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.rows import NO_COLUMNS, Array, Layout, Rows
from autoens.core.wording import listed, quoted
from autoens.registry import registry
from autoens.table.encoding.encoders import Category, Date, Ignored, Number
from autoens.table.encoding.plugged import Plugged, distinct_cells
from autoens.table.encoding.schema import CONSTANT, EMPTY, ROW_ID, Encoder, Schema
from autoens.table.encoding.source import own_types
from autoens.table.encoding.sparse import SparseColumns, dense_columns
from autoens.table.encoding.text import Text
from autoens.table.inputs import Name, Table, sparse_table
from autoens.table.kinds.clues import Clues, Survey
from autoens.table.kinds.identifiers import ID_NAME, NEARLY_ALL, ORDINAL_NAME, are_long_codes, is_row_id
from autoens.table.kinds.infer import (
    KINDS,
    Typed,
    are_names,
    are_phrases,
    as_dates,
    as_numbers,
    kind_of_words,
    numbered_dates,
    typed,
)
from autoens.table.kinds.levels import count_spellings, slips
from autoens.table.ledger import ColumnLedger, Ledger
from autoens.table.values import Values, blanks, evenly, glimpse, is_missing, is_text


@dataclass(frozen=True)
class Roles:
    """What the user or the file says about the columns, by position."""

    kinds: Mapping[int, str] = field(default_factory=dict)
    withheld: Mapping[int, str] = field(default_factory=dict)  # with the reason
    index: Collection[int] = ()  # saved by a data frame beside its columns


def learn_schema(table: Table, roles: Roles, source: bool, ledger: Ledger) -> tuple[Schema, Rows]:
    """The schema and the training rows."""
    width = table.shape[1]
    names = table.names or range(width)
    positions: Iterable[int] = range(width)
    sparse, column = None, table.column
    if table.is_sparse:
        positions = sorted({*dense_columns(table.matrix).tolist(), *roles.kinds, *roles.withheld})
        sparse = SparseColumns.learn(table.matrix, list(roles.withheld)) if len(positions) < width else None
        column = sparse_table(table.matrix.tocsc()).column
    all_numbers = table.matrix is not None and table.matrix.dtype.kind in "fiub"
    clues = table.clues or Survey([] if all_numbers else [map(column, positions)], points_matter=False).clues(width)

    encoders: list[Encoder] = []
    extras: list[Text | Category] = []
    already_read: dict[int, Array] = {}
    for at in positions:
        if at in roles.withheld:
            encoders.append(Ignored(at, roles.withheld[at], withheld=True))
            continue
        # An array of numbers holds only what the caller chose, and a table's only column is there to be used.
        may_be_id = width > 1 and not all_numbers
        judge = _Judge(at, clues[at], ledger.column(names[at]), may_be_id, at in roles.index)
        encoder, read = judge.encoder(column(at), roles.kinds.get(at))
        if isinstance(encoder, Number | Date) and not all_numbers:
            already_read[at] = read.values
        encoders.append(encoder)
        if isinstance(encoder, Plugged) or at not in roles.kinds:
            extras += _extras(encoder, read.values)

    schema, faults = Schema(width, table.names, tuple(encoders), NO_COLUMNS, sparse, extras=tuple(extras)), Ledger()
    if source and table.matrix is None:
        schema = replace(schema, own_types=own_types(schema, table))
    rows = schema.encode_placed(table, range(width), source, faults, already_read)
    _remark_on_ignored(schema, source, ledger)
    shares = {key: count / table.shape[0] for key, count in faults.cells.items()}
    layout = layout_of(schema, rows)
    return replace(schema, layout=layout, usual_faults=shares), replace(rows, layout=layout)


def _extras(encoder: Encoder, values: Values) -> list[Text | Category]:
    """Job titles and product names are both categories and text."""
    match encoder:
        case Category() if are_phrases(encoder.levels):
            return [Text.learn(encoder.position, values, is_category=True)]
        case Text() if are_names(values):
            return [Category.learn(encoder.position, count_spellings(values))]
        case Plugged() if encoder.encoder.keeps_words:
            return [Text.learn(encoder.position, values)]
    return []


def layout_of(schema: Schema, rows: Rows) -> Layout:
    levels = np.array([len(category.levels) for category in schema.of(Category)])
    word_origins = [np.full(text.n_terms, text.position) for text in schema.of(Text)]
    word_origins.append(np.empty(0, np.int64) if schema.sparse is None else schema.sparse.positions)
    numbers = rows.values[:, : len(schema.origins) - len(levels)]
    layout = Layout.measure(numbers, levels, schema.origins, np.concatenate(word_origins))
    return replace(layout, offsets=np.pad(schema.offsets, (0, numbers.shape[1] - len(schema.offsets))))


def _remark_on_ignored(schema: Schema, source: bool, ledger: Ledger) -> None:
    by_reason: dict[str, list[Name]] = {}
    for encoder in schema.of(Ignored):
        if not encoder.withheld:
            by_reason.setdefault(encoder.reason, []).append(schema.names[encoder.position])
    exception = " Your own estimators still get the values." if source else ""
    ledger.remarks += [f"Left out {listed(names)}: {reason}.{exception}" for reason, names in by_reason.items()]


@dataclass(frozen=True)
class _Judge:
    """Chooses one column's encoder."""

    position: int
    clues: Clues
    ledger: ColumnLedger
    may_be_id: bool
    is_index: bool

    def encoder(self, values: Values, kind: str | None) -> tuple[Encoder, Typed]:
        """Of the given kind, or else of the one that the values show; and the column as it was read."""
        if kind in ("category", "text"):
            return self._for_words(values, kind), Typed(kind, values)
        if kind is not None and kind not in KINDS:
            name, _, option = kind.partition(":")
            return Plugged.learn(self.position, registry().encoders[name], values, option), Typed("category", values)
        column = {None: typed, "number": as_numbers, "datetime": as_dates}[kind](values, self.clues, self.ledger)
        if column.kind == "category":
            for offered in registry().encoders.values():
                if offered.recognises(str(self.ledger.name), distinct_cells(values)[0]):
                    return Plugged.learn(self.position, offered, values), column
            return self._for_words(values, kind_of_words(self.ledger.name, values)), column
        if kind is None and column.kind == "number" and are_long_codes(self.ledger.name, values, column.values):
            return self._for_words(values, "category"), column
        reason = _why_useless(column.values)
        if reason == EMPTY and kind and (held := glimpse(values) if is_text(values) else list(values[~blanks(values)])):
            raise AutoEnsError(f"column {quoted(self.ledger.name)} cannot be a {kind}: it holds {quoted(str(held[0]))}")
        if reason is None and kind is None and column.kind == "number":
            if numbered_dates(column.values, self.ledger):
                column = as_dates(column.values)
            elif not (column.notation.unit or column.notation.signs) and self._is_row_id(column.values):
                reason = ROW_ID
        if reason:
            return Ignored(self.position, reason), column
        if column.kind == "number":
            may_grow = ORDINAL_NAME.search(name := str(self.ledger.name)) or ID_NAME.search(name)
            return Number.learn(self.position, column, bool(may_grow) and name not in ("x", "age")), column
        date = Date.learn(self.position, column)
        return (date if date.width else Ignored(self.position, CONSTANT)), column

    def _is_row_id(self, numbers: Array) -> bool:
        if self.is_index and (numbers == np.floor(numbers)).all():
            # Frames that were stacked repeat their row numbers, but each starts again from 0.
            return numbers.min() in (0, 1) or len(np.unique(numbers)) >= NEARLY_ALL * len(numbers)
        return self.may_be_id and is_row_id(self.ledger.name, numbers, sum(self.ledger.ledger.left_out.values()))

    def _for_words(self, values: Values, kind: str) -> Encoder:
        if kind == "ignored":
            return Ignored(self.position, ROW_ID)
        if kind == "text":
            return Text.learn(self.position, values)
        counts = count_spellings(values)
        if mistyped := slips(counts):
            self.ledger.remark("spellings such as {} and {} are one level".format(*map(quoted, min(mistyped.items()))))
        for slip, usual in mistyped.items():
            counts[usual] += counts.pop(slip)
        if len(counts) == 1:
            return Ignored(self.position, EMPTY if is_missing(*counts) else CONSTANT)
        return Category.learn(self.position, counts)


def _why_useless(numbers: Array) -> str | None:
    for part in (numbers[:8], evenly(numbers, 1000), numbers):
        if np.fmin.reduce(part) < np.fmax.reduce(part):
            return None
    missing = np.isnan(numbers)
    return EMPTY if missing.all() else None if missing.any() else CONSTANT
