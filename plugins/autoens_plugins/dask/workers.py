"""A Dask cluster as `Workers`.

Calls wait in the driver, and each is sent to a worker that has a thread free. So the driver knows which are running,
and when a worker is lost only those go back in the queue.
"""

import contextlib
import queue
import threading
import time
import warnings
from asyncio import CancelledError
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from autoens.plugin import AutoEnsError, AutoEnsWarning, one_line
from autoens_plugins.dask.connection import connected, faults
from autoens_plugins.dask.host import Call, Host
from autoens_plugins.dask.parcel import pack

ROLL_CALL_SECONDS = 0.25
FIRST_WORKER_SECONDS = 5
DESERTED_SECONDS = 20  # long enough for a nanny to replace the only worker
MOST_LOSSES = 3  # a call that loses this many workers is taken for the cause


class DaskWorkers:
    def __init__(self, cluster: Any, cores: int) -> None:
        self._hosts: dict[str, Host] = {}
        self._refused: set[str] = set()
        self._calls: queue.SimpleQueue[Call | None] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._parcel = pack(None)
        with contextlib.ExitStack() as stack:
            self._client = stack.enter_context(connected(cluster, cores))
            present = self._first_workers()
            self._require_sound(list(present))
            self._connection = stack.pop_all()
        self._admit(present)
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def slots(self) -> int:
        return max(1, sum(host.slots for host in self._hosts.copy().values()))

    def share(self, value: Any) -> None:
        self._parcel = pack(value)
        self._require_sound(list(self._hosts.copy()))

    def submit(self, function: Callable[[Any, Any], Any], argument: Any) -> Future[Any]:
        self._calls.put(call := Call(function, argument, self._parcel))
        return call

    def abort(self, future: Future[Any]) -> None:
        future.cancel()

    def close(self) -> None:
        if self._closed.is_set():
            return
        self._closed.set()
        self._calls.put(None)
        for host in self._hosts.copy().values():
            host.leave()
        self._connection.close()

    def _first_workers(self) -> dict[str, int]:
        deadline = time.time() + FIRST_WORKER_SECONDS
        while not (present := self._client.nthreads()):
            if time.time() > deadline:
                address = self._client.scheduler_info()["address"]
                raise AutoEnsError(f"the Dask scheduler has no workers; start some with: dask worker {address}")
            time.sleep(ROLL_CALL_SECONDS)
        return present

    def _require_sound(self, addresses: list[str]) -> None:
        if addresses and (found := faults(self._client, addresses, self._parcel.modules)):
            raise AutoEnsError(min(found.values()))

    def _admit(self, threads_by_address: dict[str, int]) -> None:
        for address, threads in threads_by_address.items():
            self._hosts[address] = host = Host(self._client, address, threads)
            for _ in range(threads):
                threading.Thread(target=self._feed, args=(host,), daemon=True).start()

    def _feed(self, host: Host) -> None:
        """Keep one of a worker's threads busy."""
        while (call := self._calls.get()) and not host.gone:
            try:
                if not call.done():
                    host.run(call)
            except (Exception, CancelledError) as error:
                host.leave()
                call.losses += 1
                if call.losses == MOST_LOSSES:
                    call.settle(False, [f"it lost {MOST_LOSSES} workers, perhaps for memory ({one_line(error)})"])
                break
        self._calls.put(call)  # for another worker, or to tell the next thread that the run is over

    def _watch(self) -> None:
        """Follow workers as they come and go. With none for too long, calls fail rather than wait for ever."""
        staffed = time.time()
        while not self._closed.wait(ROLL_CALL_SECONDS):
            try:
                self._call_roll(self._client.nthreads())
            except Exception, CancelledError:  # the scheduler is gone
                self._call_roll({})
            if self._hosts:
                staffed = time.time()
            elif time.time() - staffed > DESERTED_SECONDS:
                self._fail_waiting()

    def _call_roll(self, present: dict[str, int]) -> None:
        for address, host in list(self._hosts.items()):
            if host.gone or address not in present:
                self._hosts.pop(address).leave()
        if new := present.keys() - self._hosts.keys() - self._refused:
            for address, fault in faults(self._client, new, self._parcel.modules).items():
                self._refused.add(address)
                warnings.warn(f"{fault}; it is left out", AutoEnsWarning, stacklevel=1)
            self._admit({address: present[address] for address in new - self._refused})

    def _fail_waiting(self) -> None:
        with contextlib.suppress(queue.Empty):
            while call := self._calls.get_nowait():
                call.settle(False, ["the cluster has lost all its workers"])
            self._calls.put(None)
