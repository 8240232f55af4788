"""What runs on a worker. It travels as bytes, so the scheduler needs nothing but Dask."""

import os
import pickle
import sys
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import cloudpickle
from threadpoolctl import threadpool_limits

from autoens.plugin import describe_failure


@dataclass(frozen=True, eq=False)
class Agent:
    shared: Any

    def __call__(self, payload: bytes, seconds_left: float | None) -> bytes:
        """A call's own failure is an answer, so whatever Dask raises means a lost worker."""
        try:
            function, argument = pickle.loads(payload)
            if seconds_left is not None:
                argument = replace(argument, until=time.time() + seconds_left)
            with _one_thread():
                return cloudpickle.dumps((True, function(self.shared, argument)), protocol=5)
        except (Exception, SystemExit) as error:
            return pickle.dumps((False, describe_failure(error)))


def _one_thread() -> AbstractContextManager[Any]:
    if os.environ.get("OMP_NUM_THREADS") == "1":  # as Dask's nannies arrange
        return nullcontext()
    import_module("sklearn.linear_model")  # only the thread pools that are loaded can be limited
    return threadpool_limits(1)


def first_missing(modules: Iterable[str]) -> str | None:
    for module in sorted(modules):
        try:
            if module not in sys.modules and find_spec(module) is None:
                return module
        except ImportError as error:
            return error.name or module
    return None
