"""The time, as scheduling sees it. Tests put a simulated clock in its place."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any


class Clock:
    """The real clock."""

    def now(self) -> float:
        """Give the time, as `time.time()` does."""
        return time.time()

    def wait(self, futures: Collection[Future[Any]], seconds: float) -> set[Future[Any]]:
        """Wait until one of the futures is done, or for at most these seconds. Give those that are done."""
        return wait(futures, seconds, FIRST_COMPLETED).done

    def aside[Result](self, work: Callable[[], Result]) -> Future[Result]:
        """Start work on a thread of its own."""
        threads = ThreadPoolExecutor(1)
        future = threads.submit(work)
        threads.shutdown(wait=False)
        return future
