"""The shared value as it travels, with the names of the modules that a worker needs to use it."""

import io
import pickle
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import cloudpickle

from autoens.plugin import AutoEnsError, Deferred
from autoens_plugins.dask.agent import Agent


@dataclass(frozen=True, eq=False)
class Parcel:
    agent: bytes
    modules: frozenset[str]


class _Packer(cloudpickle.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=5)
        self.modules: set[str] = set()

    def reducer_override(self, item: Any) -> Any:
        reduced = super().reducer_override(item)
        if isinstance(item, Deferred):
            self.modules.add(item.target.partition(":")[0])
        elif reduced is NotImplemented and isinstance(item, type | FunctionType):  # it travels by name
            self.modules.add(item.__module__)
        return reduced


def pack(value: Any) -> Parcel:
    packer = _Packer(stream := io.BytesIO())
    try:
        packer.dump(Agent(value))
    except (TypeError, pickle.PicklingError) as error:
        raise AutoEnsError(f"cannot hand the table and learners to workers: {error}") from error
    return Parcel(stream.getvalue(), frozenset(packer.modules))
