"""The process that writes records. It outlives a fit that must return, or that is killed, and ends with its pipe."""

import contextlib
import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from autoens.plugin import send
from autoens_plugins.mlflow.destination import Destination
from autoens_plugins.mlflow.messages import PARENT, End, Entry, Progress, messages_from, milliseconds


def incoming() -> Iterator[Any]:
    """The messages until the pipe closes. A thread empties the pipe, so that a slow store blocks no sender."""
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def empty_pipe() -> None:
        for message in messages_from(sys.stdin.buffer):
            inbox.put(message)
        inbox.put(None)

    threading.Thread(target=empty_pipe, daemon=True).start()
    return iter(inbox.get, None)


def write_records(reply: Callable[[Progress], None]) -> None:
    arrivals = incoming()
    from autoens_plugins.mlflow.record import Record  # this imports MLflow, which takes seconds and may print

    record = None
    for message in arrivals:
        if isinstance(message, Destination):
            record = Record(message, reply)
        elif record and isinstance(message, End):
            record.close()
            record = None
        elif record:
            record.write(message)
    if record:
        if record.is_running:
            record.write(Entry(PARENT, end=milliseconds(), status="KILLED", tags={"autoens.status": "killed"}))
        record.close()


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # MLflow prints

    def reply(progress: Progress) -> None:
        with contextlib.suppress(OSError):  # the caller has gone
            send(replies, pickle.dumps(progress))

    write_records(reply)


if __name__ == "__main__":
    main()
