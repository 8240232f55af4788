"""Objects as JSON and arrays. Only what is not plain data falls back on pickle, and is marked as foreign."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from autoens.core.model import STORABLE, stored_fields
from autoens.core.rows import Array
from autoens.store.kinds import kind_named
from autoens.store.migrations import upgraded


@dataclass
class Encoder:
    arrays: list[Array] = field(default_factory=list)
    foreign: list[Any] = field(default_factory=list)
    _seen: dict[int, int] = field(default_factory=dict)

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is list:
            return [self.encode(item) for item in value]
        if type(value) is tuple:
            return {"tuple": self.encode(list(value))}
        if type(value) is dict:
            return {"dict": [self.encode(list(pair)) for pair in value.items()]}
        if type(value) is np.ndarray and not value.dtype.hasobject:
            if id(value) not in self._seen:
                self._seen[id(value)] = len(self.arrays)
                self.arrays.append(value)
            return {"array": self._seen[id(value)]}
        for name, kind in STORABLE.items():
            if type(value) is kind:
                parts = {key: self.encode(part) for key, part in stored_fields(value).items()}
                return {"kind": name, "fields": parts}
        self.foreign.append(value)
        return {"foreign": len(self.foreign) - 1}


def decode(value: Any, array: Callable[[int], Array], foreign: list[Any], version: int) -> Any:
    def inner(item: Any) -> Any:
        match item:
            case list():
                return [inner(each) for each in item]
            case {"tuple": items}:
                return tuple(inner(items))
            case {"dict": pairs}:
                return dict(inner(pairs))
            case {"array": index}:
                return array(index)
            case {"foreign": index}:
                return foreign[index]
            case {"kind": name, "fields": parts}:
                return kind_named(name)(**{key: inner(part) for key, part in upgraded(name, parts, version).items()})
        return item

    return inner(value)
