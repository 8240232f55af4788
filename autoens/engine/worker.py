"""The program of a local worker: it answers pickled calls from standard input until that closes.

It is started afresh and never forked, so it needs no `__main__` guard and inherits no threads or locks.
"""

import gc
import mmap
import os
import pickle
import queue
import sys
import threading
from pathlib import Path
from typing import IO, Any

import cloudpickle

from autoens.core.errors import describe_failure
from autoens.core.pipes import receive, send

ALIGNMENT = 64


def write_shared(value: Any, stream: IO[bytes]) -> tuple[bytes, list[tuple[int, int]]]:
    """Write a value's arrays to a file that all workers map. Returns the rest, and where the arrays lie."""
    buffers: list[pickle.PickleBuffer] = []
    skeleton, spans = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append), []
    for buffer in buffers:
        stream.write(bytes(ALIGNMENT - stream.tell() % ALIGNMENT))
        spans.append((stream.tell(), stream.tell() + stream.write(buffer.raw())))
    stream.write(b"\0")  # an empty file cannot be mapped
    return skeleton, spans


def _read_shared(path: str, skeleton: bytes, spans: list[tuple[int, int]]) -> Any:
    with Path(path).open("rb") as stream:
        pages = memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(skeleton, buffers=[pages[start:stop] for start, stop in spans])


def main() -> None:
    gc.set_threshold(100_000)  # collections during imports would take a fifth of the start-up
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    silence = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):  # whatever a learner prints must not reach the pipe or the user
        os.dup2(silence, descriptor)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    scratch: list[str] = []

    def listen() -> None:
        try:
            while True:
                inbox.put(receive(calls))
        finally:  # the driver is gone, perhaps killed
            for path in scratch:
                Path(path).unlink(missing_ok=True)
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    shared = None
    while True:
        try:
            action, *arguments = pickle.loads(inbox.get())
            result = None
            if action == "share":
                sys.path[:], scratch[:] = arguments[0], arguments[1:2]
                shared = _read_shared(*arguments[1:])
            elif action == "forget":
                shared = None
            else:
                result = action(shared, *arguments)
            answer = cloudpickle.dumps((True, result), protocol=5)
        except Exception as error:
            answer = pickle.dumps((False, describe_failure(error)))
        send(answers, answer)
        result = answer = None  # type: ignore[assignment]
        gc.collect(1)  # a fit's large arrays may be held in cycles
