"""The driver's handle on one Dask worker: it holds the shared value, and runs the calls that are sent to it."""

import contextlib
import operator
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from typing import Any

import cloudpickle
import distributed

from autoens.plugin import FitError
from autoens_plugins.dask.parcel import Parcel

DELIVERY_PATIENCE = 2  # seconds to wait for a worker that the scheduler does not know


class Call(Future[Any]):
    """Unlike other futures, it can go back to waiting: when its worker is lost."""

    def __init__(self, function: Callable[[Any, Any], Any], argument: Any, parcel: Parcel) -> None:
        super().__init__()
        self.payload, self.parcel = cloudpickle.dumps((function, argument)), parcel
        self.until: float | None = getattr(argument, "until", None)
        self.on_worker = False
        self.losses = 0

    def running(self) -> bool:
        return self.on_worker and not self.done()

    def settle(self, succeeded: bool, result: Any) -> None:
        """End the call with its result, or with the arguments of a `FitError`."""
        with contextlib.suppress(InvalidStateError):  # it was given up meanwhile
            if succeeded:
                self.set_result(result)
            else:
                self.set_exception(FitError(*result))


class Host:
    def __init__(self, client: distributed.Client, address: str, threads: int) -> None:
        self.client, self.address, self.threads = client, address, threads
        self.gone = False
        self._calls: set[Call] = set()
        self._tasks: set[distributed.Future[Any]] = set()
        self._delivering = threading.Lock()
        self._held: tuple[Parcel, distributed.Future[Any]] | None = None

    @property
    def slots(self) -> int:
        """Dask cannot stop a thread, so a call that was given up keeps its own until it ends."""
        return 0 if self.gone else self.threads - sum(call.cancelled() for call in self._calls.copy())

    def run(self, call: Call) -> None:
        """Raises only if the worker is lost."""
        agent = self._agent(call.parcel)
        self._calls.add(call)
        call.on_worker = True
        try:
            # The deadline travels as a duration, because two machines never agree on the time.
            seconds_left = None if call.until is None else call.until - time.time()
            with self._task("call", operator.call, agent, call.payload, seconds_left) as task:
                answer = task.result()
        finally:
            call.on_worker = False
            self._calls.discard(call)
        call.settle(*pickle.loads(answer))

    def _agent(self, parcel: Parcel) -> distributed.Future[Any]:
        """Each worker's copy has a key of its own, or Dask would drop it as a spare replica."""
        with self._delivering:
            if self._held is None or self._held[0] is not parcel:
                sent = self.client.scatter(parcel.agent, [self.address], hash=False, timeout=DELIVERY_PATIENCE)
                with self._task("shared", pickle.loads, sent) as task:
                    if error := task.exception():
                        raise error
                self._held = parcel, task
            return self._held[1]

    @contextlib.contextmanager
    def _task(self, name: str, function: Callable[..., Any], *arguments: Any) -> Iterator[distributed.Future[Any]]:
        """A task for this worker alone, which `leave` cancels."""
        key = f"autoens-{name}-{uuid.uuid4().hex}"
        task = self.client.submit(function, *arguments, key=key, workers=[self.address])
        self._tasks.add(task)
        try:
            if self.gone:
                raise ConnectionError(f"{self.address} has left")
            yield task
        finally:
            self._tasks.discard(task)

    def leave(self) -> None:
        """Free what it holds, and wake the threads that wait for it."""
        self.gone, self._held = True, None
        if tasks := list(self._tasks.copy()):
            with contextlib.suppress(Exception):  # the scheduler may be gone too
                self.client.cancel(tasks)
