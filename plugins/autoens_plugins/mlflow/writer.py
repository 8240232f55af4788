"""The process that writes records. It outlives a fit that must return, or that is killed, and ends with its pipe."""

from __future__ import annotations

import contextlib
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from autoens_plugins.mlflow.destination import Destination
from autoens_plugins.mlflow.journal import Journal
from autoens_plugins.mlflow.messages import PARENT, End, Entry, Progress, milliseconds, receive, send


def batches() -> Iterator[list[Any]]:
    """Whatever has come since the last batch. A thread empties the pipe, so that a slow store blocks no sender."""
    inbox: queue.SimpleQueue[list[Any] | None] = queue.SimpleQueue()

    def empty_pipe() -> None:
        for messages in receive(sys.stdin.buffer):
            inbox.put(messages)
        inbox.put(None)

    threading.Thread(target=empty_pipe, daemon=True).start()
    while True:
        arrived = [inbox.get(), *(inbox.get() for _ in range(inbox.qsize()))]
        yield [message for messages in arrived if messages for message in messages]
        if arrived[-1] is None:
            return


def write_records(reply: Callable[[Progress], None]) -> None:
    journal = None
    for batch in batches():
        if batch and isinstance(batch[0], Destination):
            journal = Journal(batch.pop(0), reply)
        if journal and batch:
            journal.write([message for message in batch if not isinstance(message, End)])
            if isinstance(batch[-1], End):
                journal.close()
                journal = None
    if journal:
        if journal.is_running:
            journal.write([Entry(PARENT, end=milliseconds(), status="KILLED", tags={"autoens.status": "killed"})])
        journal.close()


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # MLflow prints

    def reply(progress: Progress) -> None:
        with contextlib.suppress(OSError):  # the caller has gone
            send(progress, replies)

    write_records(reply)


if __name__ == "__main__":
    main()
