"""What passes between a fit and the process that writes its record."""

import pickle
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from autoens.plugin import receive

PARENT = ""  # the key of the parent run; a child's is its candidate's name
ROLE_TAG = "autoens.role"
NESTING_TAG = "mlflow.parentRunId"


def milliseconds(moment: float | None = None) -> int:
    return int(1000 * (time.time() if moment is None else moment))


class Point(NamedTuple):
    metric: str
    value: float
    timestamp: int
    step: int = 0


@dataclass(frozen=True)
class Entry:
    """An addition to one MLflow run. The first entry with a key creates the run, so it has a name and a start."""

    key: str
    name: str = ""
    start: int = 0
    end: int | None = None
    status: str = "RUNNING"  # counts only with an end
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    points: list[Point] = field(default_factory=list)


@dataclass(frozen=True)
class Files:
    """The parent's artifacts, in a temporary folder that is now the writer's to remove."""

    folder: Path
    inputs: list[tuple[str | None, str]]  # the model's columns, with their kinds
    outputs: dict[str, str]  # the columns of its predictions, with their MLflow types
    needs_trust: bool


@dataclass(frozen=True)
class End:
    """The record has nothing more to come."""


@dataclass(frozen=True)
class Progress:
    """The writer's word on a record."""

    store: str = ""
    run_id: str | None = None
    trouble: str = ""
    waiting_since: float | None = None  # for the store to answer
    done: bool = False


def messages_from(pipe: IO[bytes]) -> Iterator[Any]:
    """Messages until the other end closes or dies."""
    with suppress(EOFError):
        while True:
            yield pickle.loads(receive(pipe))
