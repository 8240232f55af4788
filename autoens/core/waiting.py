"""Waiting for code that might never return."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

Result = TypeVar("Result")


def by(deadline: float, work: Callable[[], Result]) -> Result:
    """The work's result, or TimeoutError at the deadline, leaving the work to itself on its own thread."""
    if math.isinf(deadline):
        return work()
    future: Future[Result] = Future()

    def attend() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=attend, daemon=True).start()
    return future.result(max(deadline - time.time(), 0))
