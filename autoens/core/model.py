"""What a fitted model is, and the register of the kinds that an archive can hold as plain data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from autoens.core.rows import Array, Rows

Kind = TypeVar("Kind", bound=type)

STORABLE: dict[str, Any] = {}


class Model(Protocol):
    """A model may also have `cost`: about how many nanoseconds of one core a row of a batch takes."""

    def predict(self, rows: Rows) -> Array:
        """One column of probabilities per class, or a single column of numbers."""


def stored_fields(value: Any) -> dict[str, Any]:
    """A dataclass's own fields, without what it has cached."""
    return {part.name: getattr(value, part.name) for part in fields(value) if part.init}


def storable(name: str) -> Callable[[Kind], Kind]:
    """Let a dataclass be saved without pickle. Its name and its fields become part of the file format."""

    def register(kind: Kind) -> Kind:
        STORABLE[name] = kind
        kind.__getstate__ = stored_fields  # type: ignore[assignment,method-assign]
        return kind

    return register
