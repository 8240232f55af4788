"""A table as parts that any worker can read for itself, a bounded batch at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.table.inputs import Declared, Name, position_of
from autoens.table.ledger import Ledger
from autoens.table.reading.files import blaming
from autoens.table.reading.parquet import ParquetPart, parquet_parts
from autoens.table.reading.read import as_frame
from autoens.table.target import choose_target

type Choice = Callable[[int], Array]  # given a batch's count of rows, the positions to keep
TARGET, WEIGHT, GROUP, TIME = "<target>", "<weight>", "<group>", "<time>"


class Part(Protocol):
    def read(self, choose: Choice, only: Name | None = None) -> Iterator[pd.DataFrame]:
        """The chosen rows of each batch, always in one order, with every column or only one."""


@dataclass(frozen=True)
class PartedTable:
    parts: Sequence[Part]
    width: int
    target: Name
    weight: Name | None = None
    declared: Declared = field(default_factory=Declared)
    guesses: Sequence[str] = ()  # about the folder
    group: Name | None = None
    time: Name | None = None


@dataclass(frozen=True)
class _File:
    part: ParquetPart

    def read(self, choose: Choice, only: Name | None = None) -> Iterator[pd.DataFrame]:
        with blaming(self.part.source):
            for table in self.part.tables(None if only is None else [only]):
                yield as_frame(table.take(choose(len(table))))


def of_folder(
    folder: Path, target: str | None, weight: str | None, group: str | None = None, time: str | None = None
) -> PartedTable:
    """Only the files' footers are read here."""
    with blaming(folder):
        parts = parquet_parts(folder.resolve(), ledger := Ledger())
    names, declared = tuple(parts[0].schema.names), Declared(index=parts[0].index, keys=list(parts[0].keys))
    target = names[choose_target(names, target, declared)]
    weight, group, time = (name and names[position_of(name, names)] for name in (weight, group, time))
    return PartedTable(
        [_File(part) for part in parts], len(names), target, weight, declared, ledger.guesses, group, time
    )


@dataclass(frozen=True, eq=False)
class _Partition:
    lazy: Any
    shuffled: bool  # whether its rows may come in another order each time that it is computed

    def read(self, choose: Choice, only: Name | None = None) -> Iterator[pd.DataFrame]:
        try:  # on this thread, because a worker that waited for the cluster could be waiting for itself
            frame = self.lazy.compute(scheduler="sync").reset_index(drop=True)
        except ValueError as error:
            if "Missing dependency" not in str(error):
                raise
            raise AutoEnsError("a persisted Dask frame cannot be read; give it lazily, or as Parquet") from error
        if self.shuffled:
            frame = frame.take(np.argsort(pd.util.hash_pandas_object(frame, index=False).to_numpy()))
        yield (frame if only is None else frame[[only]]).take(choose(len(frame)))


def is_lazy(data: Any) -> bool:
    """Whether this is a Dask frame or series, told without importing Dask."""
    return hasattr(type(data), "get_partition")


def _beside(frame: pd.DataFrame, *vectors: pd.Series, names: list[str]) -> pd.DataFrame:
    if any(len(vector) != len(frame) for vector in vectors):
        raise AutoEnsError("the partitions of X and y differ in length; take both from one frame")
    return frame.assign(**{name: vector.array for name, vector in zip(names, vectors, strict=True)})


def _paired(X: Any, vectors: Mapping[str, Any]) -> Any:
    """One lazy frame. Computed apart, X and y would each go through a merge or a sort, and come out in two orders."""
    meta = _beside(X._meta, *(vector._meta for vector in vectors.values()), names=list(vectors))
    return X.map_partitions(_beside, *vectors.values(), names=list(vectors), meta=meta, align_dataframes=False)


def _pairs_with(X: Any, vector: Any) -> bool:
    return is_lazy(vector) and np.ndim(vector._meta) == 1 and vector.npartitions == X.npartitions


def computed_together(X: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments and X, with whatever was lazy in memory."""
    paired = {f"<{name}>": value for name, value in arguments.items() if _pairs_with(X, value)}
    frame = _paired(X, paired).compute()
    found = {name[1:-1]: frame.pop(name).rename(value.name) for name, value in paired.items()}
    whole = arguments | found | {"X": frame}
    return {name: value.compute() if is_lazy(value) else value for name, value in whole.items()}


def of_lazy_frame(X: Any, y: Any, weight: Any, groups: Any, time: Any) -> PartedTable:
    """Its rows carry the other arguments in the columns TARGET, WEIGHT, GROUP and TIME."""
    vectors = {TARGET: y} | {
        name: one for name, one in ((WEIGHT, weight), (GROUP, groups), (TIME, time)) if one is not None
    }
    if not all(_pairs_with(X, vector) for vector in vectors.values()):
        raise AutoEnsError(
            "with a Dask frame, y, sample_weight, groups and time must be Dask series with the same partitions"
        )
    frame = _paired(X, vectors)
    shuffled = any("Shuffle" in type(step).__name__ for step in frame.optimize(fuse=False).expr.walk())
    parts = [_Partition(frame.get_partition(at), shuffled) for at in range(frame.npartitions)]
    weight, group, time = (name if name in vectors else None for name in (WEIGHT, GROUP, TIME))
    return PartedTable(parts, len(X.columns), TARGET, weight, group=group, time=time)
