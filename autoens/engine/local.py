"""This machine's cores as workers. A fit that hangs, crashes or exhausts memory costs only its own process."""

import contextlib
import pickle
import queue
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import psutil
from threadpoolctl import ThreadpoolController

from autoens.core.errors import AutoEnsError, one_line
from autoens.core.machine import usable_memory
from autoens.engine.process import WorkerLost, WorkerProcess, any_idle, search_path
from autoens.engine.worker import write_shared
from autoens.engine.workers import Usage

WATCH_SECONDS = 0.05
USABLE_MEMORY_SHARE = 0.9
RETRIED_BELOW = 0.6  # of the memory: a fit this small would have room if fewer ran at once
WORKER_BYTES = 350e6  # an interpreter with its libraries and a modest fit
QUICK_SECONDS = 0.15  # less work than this is done sooner than workers could start
QUICK_SECONDS_IF_STARTED = 0.02  # workers left idle by an earlier fit cost little to use


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    return ThreadpoolController()


def one_thread() -> contextlib.AbstractContextManager[Any]:
    """Limits BLAS and OpenMP. Finding their libraries is slow, so that is done again only after new imports."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


class _Slot(threading.Thread):
    """Feeds one worker process from the common queue, and replaces it when it dies."""

    def __init__(self, pool: LocalWorkers) -> None:
        super().__init__(daemon=True)
        self.pool, self.worker = pool, WorkerProcess.acquire()
        self.future: Future[Any] | None = None
        self.shared: bytes | None = None
        self.kill_reason: str | None = None  # why the pool killed the worker
        self.retired = False
        self.usage = Usage(0.0, 0.0)  # of the present call
        self._looked: tuple[object, float, float] = (None, 0.0, 0.0)  # the call, the time and the CPU seconds

    def look(self) -> None:
        """Add what the worker has done since the last look to the usage of its call."""
        (call, then, cpu_then), (cpu, runnable) = self._looked, self.worker.activity()
        self._looked = (self.future, now := time.monotonic(), cpu)
        if call is self.future:
            worked, slept = max(cpu - cpu_then, 0), not runnable and cpu == cpu_then
            self.usage = Usage(self.usage.cpu_seconds + worked, self.usage.idle_seconds + (now - then) * slept)

    def run(self) -> None:
        while not self.retired and (call := self.pool.calls.get()):
            future, payload = call
            if future.running() or future.set_running_or_notify_cancel():
                self.usage, self.future = Usage(0.0, 0.0), future
                try:
                    future.set_result(self._call(payload))
                except Exception as error:
                    if self.retired:
                        self.pool.calls.put(call)
                    else:
                        future.set_exception(AutoEnsError(self.kill_reason) if self.kill_reason else error)
                self.future = self.kill_reason = None
        self.worker.retire()

    def _call(self, payload: bytes) -> Any:
        if self.pool.closed.is_set():
            raise WorkerLost("the run ended")
        if not self.worker.alive:
            self.worker, self.shared = WorkerProcess(), None
        if self.shared is not (shared := self.pool.shared):
            self.worker.call(shared)
            self.shared = shared
        return self.worker.call(payload)


class LocalWorkers:
    def __init__(self, cores: int) -> None:
        self.memory = usable_memory()
        spare = self.memory - psutil.Process().memory_info().rss
        self.calls: queue.SimpleQueue[tuple[Future[Any], bytes] | None] = queue.SimpleQueue()
        self.closed = threading.Event()
        self.shared = b""
        self._scratch: list[Path] = []
        self._slots = [_Slot(self) for _ in range(max(1, min(cores, int(spare / WORKER_BYTES))))]
        for thread in (*self._slots, threading.Thread(target=self._watch, daemon=True)):
            thread.start()

    @property
    def slots(self) -> int:
        return sum(not slot.retired for slot in self._slots)

    def share(self, value: Any) -> None:
        with tempfile.NamedTemporaryFile(prefix="autoens-", delete=False) as stream:
            self._scratch.append(Path(stream.name))
            try:
                self.shared = pickle.dumps(("share", search_path(), stream.name, *write_shared(value, stream)))
            except (OSError, TypeError, pickle.PicklingError) as error:
                raise AutoEnsError(f"cannot hand the table and learners to workers: {one_line(error)}") from error

    def submit(self, function: Callable[[Any, Any], Any], argument: Any) -> Future[Any]:
        future: Future[Any] = Future()
        self.calls.put((future, cloudpickle.dumps((function, argument))))
        return future

    def abort(self, future: Future[Any]) -> None:
        if not future.cancel():
            for slot in self._slots:
                if slot.future is future and not future.done():
                    slot.worker.kill()

    def usage(self, future: Future[Any]) -> Usage:
        return next((slot.usage for slot in self._slots if slot.future is future), Usage(0.0, 0.0))

    def _watch(self) -> None:
        """Kill the largest fit before the system does. If it would fit alone, retry it with fewer at once."""
        while not self.closed.wait(WATCH_SECONDS):
            held = {slot: slot.worker.memory() for slot in self._slots if slot.future}
            for slot in held:
                slot.look()
            room = USABLE_MEMORY_SHARE * self.memory - psutil.Process().memory_info().rss
            if held and sum(held.values()) > room:
                largest = max(held, key=held.__getitem__)
                largest.retired = self.slots > 1 and held[largest] < RETRIED_BELOW * room
                largest.kill_reason = f"it ran out of memory at {held[largest] / 1e9:.1f} GB"
                largest.worker.kill()

    def close(self) -> None:
        if self.closed.is_set():
            return
        self.closed.set()
        for slot in self._slots:
            self.calls.put(None)
            if (future := slot.future) and not future.done():
                slot.worker.kill()
        for slot in self._slots:
            slot.join(WATCH_SECONDS)
        for path in self._scratch:
            with contextlib.suppress(OSError):
                path.unlink()


class InlineFirst:
    """For runs with no deadline: calls run in the caller's own thread for as long as that is the quicker way."""

    def __init__(self, cores: int) -> None:
        self.slots = cores
        self._pool: LocalWorkers | None = None
        self._value: Any = None
        self._spent = 0.0

    def share(self, value: Any) -> None:
        self._value = value
        if self._pool:
            self._pool.share(value)

    def submit(self, function: Callable[[Any, Any], Any], argument: Any) -> Future[Any]:
        patience = QUICK_SECONDS_IF_STARTED if any_idle() else QUICK_SECONDS
        if self._pool is None and self.slots > 1 and self._spent > patience:
            self._pool = LocalWorkers(self.slots)
            self._pool.share(self._value)
        if self._pool:
            return self._pool.submit(function, argument)
        future: Future[Any] = Future()
        started = time.perf_counter()
        try:
            with one_thread():
                future.set_result(function(self._value, argument))
        except Exception as error:
            future.set_exception(error)
        self._spent += time.perf_counter() - started
        return future

    def abort(self, future: Future[Any]) -> None:
        if self._pool:
            self._pool.abort(future)

    def close(self) -> None:
        if self._pool:
            self._pool.close()
