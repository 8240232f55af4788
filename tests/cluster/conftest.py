import json
import os
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

distributed = pytest.importorskip("distributed")

ON_LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def wait_until(condition, seconds=60):
    deadline = time.time() + seconds
    while not condition():
        assert time.time() < deadline, "waited in vain"
        time.sleep(0.05)


class Cluster:
    """A scheduler and its workers, each a process started as a user would start it."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        card = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", str(card))
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        self.address = json.loads(card.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def _start(self, *arguments, **environment):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK],
            cwd=self.folder,
            env=os.environ | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)} | environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)
        return process

    def add_workers(self, count=1, **environment):
        wanted = len(self.client.nthreads()) + count
        started = [
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny", **environment) for _ in range(count)
        ]
        wait_until(lambda: len(self.client.nthreads()) >= wanted)
        return started

    def kill(self, pid):
        [process] = [process for process in self.processes if process.pid == pid]
        process.kill()
        process.wait()
        if process is not self.scheduler:
            wait_until(lambda: pid not in self.client.run(os.getpid, on_error="ignore").values())

    def close(self):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="package")
def standing_cluster(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as started:
        yield started


@pytest.fixture
def cluster(standing_cluster):
    """With two workers, whatever the last test did to them."""
    standing_cluster.add_workers(2 - len(standing_cluster.client.nthreads()))
    return standing_cluster


@pytest.fixture
def empty_cluster(tmp_path):
    with closing(Cluster(tmp_path)) as started:
        yield started


@pytest.fixture(name="wait_until")
def wait_until_fixture():
    return wait_until


@pytest.fixture(scope="package")
def make_table():
    def make(rows, seed=0):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
        table["colour"] = rng.choice(["red", "green", "blue"], rows)
        shift = table["colour"].map({"red": 2.0, "green": 0.0, "blue": -2.0})
        return table.assign(y=2 * table["a"] - table["b"] + shift + rng.normal(size=rows))

    return make
