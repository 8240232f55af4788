"""A table as parts that any worker can read for itself, a bounded batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.table.files import blaming
from autoens.table.formats import ParquetPart, parquet_parts
from autoens.table.inputs import Name
from autoens.table.read import as_frame
from autoens.table.target import choose_target, find_column

Choice: TypeAlias = Callable[[int], Array]  # given a batch's count of rows, the positions to keep
TARGET, WEIGHT = "<target>", "<weight>"


class Part(Protocol):
    def read(self, choose: Choice, only: Name | None = None) -> Iterator[pd.DataFrame]:
        """The chosen rows of each batch, always in one order, with every column or only one."""


@dataclass(frozen=True)
class PartedTable:
    parts: Sequence[Part]
    width: int
    target: Name
    weight: Name | None = None


@dataclass(frozen=True)
class _File:
    part: ParquetPart

    def read(self, choose: Choice, only: Name | None = None) -> Iterator[pd.DataFrame]:
        with blaming(Path(self.part.fragment.path)):
            for table in self.part.tables(None if only is None else [only]):
                yield as_frame(table.take(choose(len(table))))


def of_folder(folder: Path, target: str | None, weight: str | None) -> PartedTable:
    """Only the files' footers are read here."""
    with blaming(folder):
        parts = parquet_parts(folder.resolve())
    header = pd.DataFrame(columns=parts[0].names)
    weight = None if weight is None else find_column(header, weight)
    return PartedTable([_File(part) for part in parts], header.shape[1], choose_target(header, target), weight)


@dataclass(frozen=True, eq=False)
class _Partition:
    features: Any
    vectors: Mapping[Name, Any]

    def read(self, choose: Choice, only: Name | None = None) -> Iterator[pd.DataFrame]:
        if only is not None:
            frame = _computed(self.vectors[only]).to_frame(only)
        else:
            frame = _computed(self.features)
            vectors = {name: _computed(vector) for name, vector in self.vectors.items()}
            if any(len(vector) != len(frame) for vector in vectors.values()):
                raise AutoEnsError("the partitions of X and y differ in length; take both from one frame")
            frame = frame.assign(**vectors)
        yield frame.take(choose(len(frame)))


def _computed(partition: Any) -> Any:
    """On this thread, because a worker that waited for the cluster could be waiting for itself."""
    try:
        return partition.compute(scheduler="sync").reset_index(drop=True)
    except ValueError as error:
        if "Missing dependency" not in str(error):
            raise
        raise AutoEnsError("a persisted Dask frame cannot be read; give it lazily, or write it to Parquet") from error


def is_lazy(data: Any) -> bool:
    """Whether this is a Dask frame or series, told without importing Dask."""
    return hasattr(type(data), "get_partition")


def of_lazy_frame(X: Any, y: Any, weight: Any) -> PartedTable:
    """Its rows carry the target and the weights in the columns TARGET and WEIGHT."""
    vectors = {TARGET: y} | ({} if weight is None else {WEIGHT: weight})
    if not all(
        is_lazy(one) and np.ndim(one._meta) == 1 and one.npartitions == X.npartitions for one in vectors.values()
    ):
        raise AutoEnsError("with a Dask frame, y and sample_weight must be Dask series with the same partitions")
    parts = [
        _Partition(X.get_partition(at), {name: vector.get_partition(at) for name, vector in vectors.items()})
        for at in range(X.npartitions)
    ]
    return PartedTable(parts, len(X.columns), TARGET, None if weight is None else WEIGHT)
