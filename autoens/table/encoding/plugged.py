"""A column that a plugin's encoder turns into numbers."""

from dataclasses import dataclass

import numpy as np

from autoens.core.encoder import ColumnEncoder
from autoens.core.errors import AutoEnsError
from autoens.core.model import storable
from autoens.core.rows import Array
from autoens.table.kinds.levels import spelling
from autoens.table.ledger import ColumnLedger
from autoens.table.values import Values, blanks, distinct, first_of


def distinct_cells(values: Values) -> tuple[list[str | None], Array]:
    """Give the distinct cells as text, the same through every interface, and each row's position among them."""
    found, codes = distinct(values)
    return [spelling(cell) or None for cell in found], codes


@storable("plugin_column")
@dataclass(frozen=True, eq=False)
class Plugged:
    """A `ColumnEncoder` in its place in the table."""

    position: int
    encoder: ColumnEncoder
    width: int

    @classmethod
    def learn(cls, position: int, kind: type[ColumnEncoder], values: Values, option: str = "") -> Plugged:
        """Learn from a training column."""
        cells = distinct_cells(values)[0]
        encoder = kind.learn_with(cells, option) if option else kind.learn(cells)
        if len(shape := np.shape(encoder.encode(cells[:1]))) != 2:
            raise AutoEnsError(f"the {kind.kind} encoder gave shape {shape}, not cells x features")
        return cls(position, encoder, shape[1])

    @property
    def kind(self) -> str:
        """The encoder's own."""
        return self.encoder.kind

    def encode(self, values: Values, ledger: ColumnLedger) -> Array:
        """Give rows x `width`. A cell that is not empty and gives only NaN counts as unreadable."""
        cells, codes = distinct_cells(values)
        numbers = np.asarray(self.encoder.encode(cells) if cells else np.empty((0, self.width)), np.float64)
        if numbers.shape != (len(cells), self.width):
            raise AutoEnsError(f"the {self.kind} encoder gave shape {numbers.shape}, not {(len(cells), self.width)}")
        missing = np.isnan(numbers).all(axis=1)[codes]
        ledger.count("missing", missing.sum())
        if (unreadable := missing & ~blanks(values)).any():
            ledger.count("unreadable", unreadable.sum(), first_of(values, unreadable))
        return numbers[codes]
