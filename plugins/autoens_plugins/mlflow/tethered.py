"""Runs MLflow's command line, and ends it with all its children once the program that started it has gone."""

import contextlib
import os
import threading

import psutil


def _end_with_parent() -> None:
    os.read(0, 1)  # returns when the parent's end of the pipe closes, even if the parent is killed
    for process in [*psutil.Process().children(recursive=True), psutil.Process()]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


if __name__ == "__main__":
    from mlflow.cli import cli

    threading.Thread(target=_end_with_parent, daemon=True).start()
    cli()
