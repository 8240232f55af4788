"""Whatever the caller holds a table in, seen as names and columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from autoens.core.errors import AutoEnsError, unknown
from autoens.table.kinds.clues import NO_CLUES, Clues
from autoens.table.values import Values, fold, plain

type Name = Any  # text, a number or a tuple of those


@dataclass(frozen=True, eq=False)
class Table:
    """Names and columns, with what their file showed about how to read them."""

    names: tuple[Name, ...] | None  # None where columns go by position
    shape: tuple[int, int]
    raw_column: Callable[[int], Any]
    matrix: Any = None  # the whole table, if it is one NumPy array or CSR matrix
    clues: Sequence[Clues] | None = None  # by position, if the table comes from a file

    @property
    def is_sparse(self) -> bool:
        return hasattr(self.matrix, "tocsr")

    def column(self, position: int) -> Values:
        return plain(self.raw_column(position))

    def clues_for(self, position: int) -> Clues:
        return NO_CLUES if self.clues is None else self.clues[position]

    def take(self, index: Any) -> Table:
        if self.matrix is not None:
            return as_table(self.matrix[index])
        return replace(self, shape=(len(index), self.shape[1]), raw_column=lambda at: self.raw_column(at).take(index))

    def select(self, positions: list[int]) -> Table:
        names = self.names and tuple(self.names[at] for at in positions)
        clues = self.clues and [self.clues[at] for at in positions]
        return Table(names, (self.shape[0], len(positions)), lambda at: self.raw_column(positions[at]), clues=clues)


@dataclass(frozen=True)
class Declared:
    """What a file says about its own columns, by name."""

    kinds: Mapping[Name, str] = field(default_factory=dict)
    index: Sequence[Name] = ()  # saved by a data frame beside its columns
    keys: Sequence[Name] = ()  # named by folders
    weight: Name | None = None

    @classmethod
    def of_header(cls, names: list[str], unnamed: list[str]) -> Declared:
        """pandas and R save their index first, under an empty heading."""
        return cls(index=[name for name in names[:1] if name in unnamed])


def as_table(X: Any) -> Table:
    if isinstance(X, Table):
        return X
    if isinstance(X, pd.DataFrame):
        # The public ways to a column build a Series, which costs more than encoding one row does.
        return Table(tuple(map(plain_name, X.columns.tolist())), X.shape, X._get_column_array)
    if hasattr(X, "tocsr") and X.ndim == 2:
        return sparse_table(X.tocsr())
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        arrow = pa.table(X)
        return Table(tuple(arrow.column_names), arrow.shape, arrow.column)
    if isinstance(X, Mapping):
        lengths = {len(column) if pd.api.types.is_list_like(column) else None for column in X.values()}
        if len(lengths) > 1 or None in lengths:
            raise AutoEnsError("X as a dict needs columns of one length; give one row as a list of one dict")
        return as_table(pd.DataFrame({name: vector(column, "X") for name, column in X.items()}))
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return _of_records(X)
    matrix = _as_array(X, "X")
    if matrix.ndim != 2:
        raise AutoEnsError(
            f"X must be a table of rows and columns, not {matrix.ndim}-dimensional. Reshape your data: "
            "X.reshape(-1, 1) makes it one column, and X.reshape(1, -1) one row"
        )
    return Table(None, (matrix.shape[0], matrix.shape[1]), lambda at: matrix[:, at], matrix)


def sparse_table(matrix: Any) -> Table:
    plain(matrix.data[:1])  # refuses complex numbers
    return Table(None, matrix.shape, lambda at: matrix[:, [at]].toarray().ravel(), matrix)


def _of_records(records: Any) -> Table:
    keys = list(dict.fromkeys(key for record in records for key in record))

    def column(position: int) -> Any:
        return np.fromiter((record.get(keys[position]) for record in records), object, len(records))

    return Table(tuple(map(plain_name, keys)), (len(records), len(keys)), column)


def _as_array(data: Any, what: str) -> Any:
    if isinstance(data, np.ma.MaskedArray):
        return np.where(data.mask, np.nan, data.data if data.dtype.kind in "fiub" else data.data.astype(object))
    try:
        array = np.asarray(data)
    except ValueError:
        raise AutoEnsError(f"the rows of {what} differ in length") from None
    if array.dtype.names:
        return np.array(array.tolist(), object)
    # NumPy turns every cell of a list into text if one is.
    return np.array(data, object) if array.dtype.kind in "US" and isinstance(data, list | tuple) else array


def vector(data: Any, what: str) -> Any:
    """One value per row, such as the target or the weights, as a NumPy or pandas array without an index."""
    if isinstance(data, pd.DataFrame) and data.shape[1] == 1:
        data = data.iloc[:, 0]
    if isinstance(data, pd.Series | pd.Index):
        return data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array
    if isinstance(data, pd.api.extensions.ExtensionArray):
        return data
    array = _as_array(data, what)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise AutoEnsError(f"{what} should be a 1d array with one value per row, but its shape is {array.shape}")
    return array


def plain_name(name: object) -> Name:
    """A column's name in a form that a model file can hold."""
    if type(name) is str or type(name) is int:
        return name
    if isinstance(name, tuple):
        return tuple(map(plain_name, name))
    if isinstance(name, np.integer | np.floating | np.bool_):
        name = name.item()
    return name if isinstance(name, int | float) and name == name else str(name)


def loose(name: Name) -> str:
    """A name without its letter case and spacing."""
    return re.sub(r"[ _]", "", fold(str(name)))


def _numbered(names: Iterable[Name]) -> list[tuple[Name, int]]:
    seen: Counter[Name] = Counter()
    numbered = []
    for name in names:
        numbered.append((name, seen[name]))
        seen[name] += 1
    return numbered


@lru_cache(maxsize=8)
def locate(wanted: tuple[Name, ...], given: tuple[Name, ...]) -> tuple[int | None, ...]:
    """Where each wanted name is among the given ones. Exact spellings go first; repeated names pair in order."""
    found: dict[int, int] = {}
    for spelling in (lambda name: name, loose):
        taken = set(found.values())
        free = [at for at in range(len(given)) if at not in taken]
        sought = [at for at in range(len(wanted)) if at not in found]
        if sought:
            places = dict(zip(_numbered(spelling(given[at]) for at in free), free, strict=True))
            keys = _numbered(spelling(wanted[at]) for at in sought)
            found |= {at: places[key] for at, key in zip(sought, keys, strict=True) if key in places}
    return tuple(found.get(at) for at in range(len(wanted)))


def position_of(name: Name, names: tuple[Name, ...]) -> int:
    [position] = locate((plain_name(name),), names)
    if position is None:
        raise unknown("column", name, names)
    return position
