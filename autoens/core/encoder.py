"""A kind of column that a plugin adds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array

type Cells = Sequence[str | None]


class ColumnEncoder(ABC):
    """Turns a column of text into numbers for every learner. It never sees the target.

    A subclass is a frozen dataclass, marked `storable` and offered by the hook `autoens_encoders`. Each method is
    given the column's distinct cells, with None for an empty one.

    Attributes
    ----------
    kind : str
        What `autoens inspect` shows, and what `--kind` and `column_kinds` ask for.
    keeps_words : bool, default=False
        Whether the column is also encoded as free text.
    """

    kind: ClassVar[str]
    keeps_words: ClassVar[bool] = False

    @classmethod
    def recognises(cls, name: str, cells: Cells) -> bool:
        """Say whether to claim a column that would otherwise be a category, free text or a row id."""
        return False

    @classmethod
    def learn(cls, cells: Cells) -> Self:
        """Make the encoder for a training column."""
        return cls()

    @classmethod
    def learn_with(cls, cells: Cells, option: str) -> Self:
        """As `learn`, where the kind was asked for as "kind:option"."""
        raise AutoEnsError(f"the kind {cls.kind} takes no option, such as {option!r}")

    @abstractmethod
    def encode(self, cells: Cells) -> Array:
        """Give cells x features, always equally many, with NaN for what cannot be read."""
