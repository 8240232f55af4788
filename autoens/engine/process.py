"""The driver's handle on one worker process. Idle ones are kept briefly, so that the next fit starts at once."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
from typing import Any

import psutil

from autoens.core.errors import AutoEnsError, FitError
from autoens.core.pipes import receive, send

IDLE_SECONDS = 10
THREAD_SWITCHES = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from autoens.engine.worker import main; main()"

_idle: dict[WorkerProcess, threading.Timer] = {}


class WorkerLost(AutoEnsError):
    pass


class WorkerProcess:
    def __init__(self) -> None:
        one_thread = {f"{library}_NUM_THREADS": "1" for library in THREAD_SWITCHES} | {"VECLIB_MAXIMUM_THREADS": "1"}
        # The C library would otherwise hand large temporary arrays back to the system, and fault them in again.
        keep_memory = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
        self.child = subprocess.Popen(
            [sys.executable, "-c", PROGRAM, *search_path()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=keep_memory | os.environ | one_thread,
            process_group=0,  # Ctrl-C is for the driver to handle
        )
        self.owner = os.getpid()

    @classmethod
    def acquire(cls) -> WorkerProcess:
        with contextlib.suppress(KeyError):
            while True:
                worker, timer = _idle.popitem()
                timer.cancel()
                if worker.owner == os.getpid() and worker.alive:
                    return worker
        return cls()

    @property
    def alive(self) -> bool:
        return self.child.poll() is None

    def call(self, payload: bytes) -> Any:
        assert self.child.stdin and self.child.stdout
        try:
            send(self.child.stdin, payload)
            succeeded, result = pickle.loads(receive(self.child.stdout))
        except EOFError, OSError, ValueError:
            self.kill()
            raise WorkerLost(f"its process died with status {self.child.returncode}") from None
        if not succeeded:
            raise FitError(*result)
        return result

    def memory(self) -> int:
        """The bytes that it does not share with others."""
        try:
            usage = psutil.Process(self.child.pid).memory_info()
        except psutil.Error:
            return 0
        return usage.rss - getattr(usage, "shared", 0)

    def activity(self) -> tuple[float, bool]:
        """Its CPU seconds so far, and whether it wants a core just now."""
        try:
            process = psutil.Process(self.child.pid)
            with process.oneshot():
                return sum(process.cpu_times()[:2]), process.status() == psutil.STATUS_RUNNING
        except psutil.Error:
            return 0.0, False

    def retire(self) -> None:
        """Drop the data, and wait a little for another fit."""
        with contextlib.suppress(WorkerLost):
            self.call(pickle.dumps(("forget",)))
            _idle[self] = timer = threading.Timer(IDLE_SECONDS, self._expire)
            timer.daemon = True
            timer.start()

    def _expire(self) -> None:
        if _idle.pop(self, None):
            self.kill()

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def __del__(self) -> None:
        for stream in (self.child.stdin, self.child.stdout):
            with contextlib.suppress(OSError):
                stream and stream.close()


def any_idle() -> bool:
    return bool(_idle)


def search_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100


@atexit.register
def dismiss_idle() -> None:
    for worker in list(_idle):
        if worker.owner == os.getpid():
            worker._expire()
