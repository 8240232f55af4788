"""Tables, commands and servers for the tests of tracking and serving. Everything is real, and on loopback."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sysconfig
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

AUTOENS = str(Path(sysconfig.get_path("scripts"), "autoens"))
BUDGET = 8  # the writer takes some seconds to import MLflow


def churn(rows=300):
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "spend": np.where(random.random(rows) < 0.1, np.nan, random.gamma(2, 30, rows).round(2)),
            "plan": random.choice(["basic", "plus", "max"], rows),
            "joined": (pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D")).astype(str),
        }
    )
    risk = (X.age - 50) / 15 + (X.plan == "basic") + random.normal(size=rows)
    return X, pd.Series(np.where(risk > 0, "yes", "no"), name="target")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    give_up = time.time() + seconds
    while not (found := condition()):
        assert time.time() < give_up, "it never happened"
        time.sleep(0.1)
    return found


def plain_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")}


def autoens(folder, *arguments):
    """Start the command, with its output in pipes."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([AUTOENS, *map(str, arguments)], cwd=folder, env=plain_environment(), text=True, **pipes)


@dataclass
class Server:
    process: subprocess.Popen
    link: str

    @property
    def address(self):
        return re.match(r"http://[^/]+", self.link)[0]

    def stop(self, how=signal.SIGTERM):
        if self.process.poll() is None:
            family = psutil.Process(self.process.pid).children(recursive=True)
            self.process.send_signal(how)
            assert self.process.wait(20) == 0
            assert not [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


@contextlib.contextmanager
def serving(folder, *arguments):
    port, log = free_port(), Path(folder, f"{arguments[0]}.log")
    with log.open("w") as stderr:
        command = [AUTOENS, *map(str, arguments), "--port", str(port)]
        process = subprocess.Popen(command, cwd=folder, env=plain_environment(), stderr=stderr)

    def link():
        assert process.poll() is None, log.read_text()
        return re.search(rf"http://127\.0\.0\.1:{port}\S*", log.read_text())

    try:
        server = Server(process, eventually(link, 120)[0])
        yield server
        server.stop()
    finally:
        process.terminate()
        process.wait()


def client_of(store):
    from mlflow import MlflowClient

    return MlflowClient(f"sqlite:///{store}" if isinstance(store, Path) else store)


def fits_in(store, status=None):
    """The parent runs, newest first."""
    client = client_of(store)
    wanted = "tags.`autoens.role` = 'ensemble'" + (f" and status = '{status}'" if status else "")
    return client.search_runs([found.experiment_id for found in client.search_experiments()], wanted)


def children_of(parent, store):
    wanted = f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'"
    return {run.info.run_name: run for run in client_of(store).search_runs([parent.info.experiment_id], wanted)}
