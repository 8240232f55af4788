"""Starting a writer, talking to it, and keeping it for the next fit, since its start is costly."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from autoens.plugin import send
from autoens_plugins.mlflow.destination import OFFLINE
from autoens_plugins.mlflow.messages import Progress, messages_from

# MLflow's defaults take four minutes to give up on a server. The user's own settings win over these.
IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "10"}

# An idle writer must not hold a SQLite file, which the user may move or delete between two fits.
UNPOOLED = {"MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool"}
_idle: list[WriterProcess] = []


def _surroundings() -> tuple[int, Path, dict[str, str]]:
    return os.getpid(), Path.cwd(), dict(os.environ)


class WriterProcess:
    def __init__(self) -> None:
        self._surroundings = _surroundings()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "autoens_plugins.mlflow.writer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**IMPATIENT, **os.environ, **OFFLINE, **UNPOOLED},
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    @classmethod
    def idle_or_new(cls) -> WriterProcess:
        with contextlib.suppress(IndexError):
            while writer := _idle.pop():
                if writer._surroundings == _surroundings() and writer._process.poll() is None:
                    return writer
                writer.release(keep=False)
        return cls()

    def send(self, message: object) -> None:
        send(self._requests, pickle.dumps(message))

    def replies(self) -> Iterator[Progress]:
        return messages_from(self._replies)

    def release(self, keep: bool) -> None:
        if keep:
            _idle.append(self)
            return
        self._process.kill()  # it has nothing left to write, and a tidy exit takes longer
        self._process.wait()
        self._replies.close()
        with contextlib.suppress(OSError):
            self._requests.close()


@atexit.register
def _dismiss_idle() -> None:
    for writer in _idle:
        if writer._surroundings[0] == os.getpid():  # a forked child must leave its parent's alone
            writer.release(keep=False)
