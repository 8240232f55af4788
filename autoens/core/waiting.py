"""Waiting for code that might never return."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future


def run_within[Result](seconds: float, work: Callable[[], Result]) -> Result:
    """The work's result, or TimeoutError after these seconds. The work is then left to run on its own thread."""
    if math.isinf(seconds):
        return work()
    future: Future[Result] = Future()

    def attend() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=attend, daemon=True).start()
    return future.result(max(seconds, 0))
