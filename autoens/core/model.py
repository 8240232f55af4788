"""What a fitted model is, and the register of the kinds that an archive can hold as plain data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from autoens.core.rows import Array, Rows


STORABLE: dict[str, Any] = {}


class Model(Protocol):
    """What a learner returns.

    It may also have `cost`: about how many nanoseconds of one core a row of a batch takes. A dataclass that is marked
    `storable` is saved as plain data. Any other model is pickled, and its file needs trust to open.
    """

    def predict(self, rows: Rows) -> Array:
        """Give one column of probabilities for each class, or a single column of numbers."""


def stored_fields(value: Any) -> dict[str, Any]:
    """A dataclass's own fields, without what it has cached or has marked as not stored."""
    return {part.name: getattr(value, part.name) for part in fields(value) if part.metadata.get("stored", part.init)}


def storable[Kind: type](name: str) -> Callable[[Kind], Kind]:
    """Mark a dataclass as plain data, which is saved without pickle and opens without trust.

    Its fields may hold arrays, numbers, text, None, lists, tuples, dicts and other storable objects.

    Parameters
    ----------
    name : str
        Unique among all plugins. It and the names of the fields become part of the file format.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> from autoens.plugin import storable
    >>> @storable("example.line")
    ... @dataclass(frozen=True)
    ... class Line:
    ...     slope: float
    ...
    ...     def predict(self, rows):
    ...         return self.slope * rows.scaled[:, :1]
    """

    def register(kind: Kind) -> Kind:
        if not is_dataclass(kind):
            raise TypeError(f"the storable kind {name!r} must be a dataclass; put @storable above @dataclass")
        if (taken := STORABLE.get(name, kind)).__module__ != kind.__module__:
            raise TypeError(f"the storable kind {name!r} is already defined in {taken.__module__}")
        STORABLE[name] = kind
        kind.__getstate__ = stored_fields  # type: ignore[assignment,method-assign]
        return kind

    return register
