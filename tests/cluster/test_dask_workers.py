"""The `Workers` contract, on a real scheduler."""

import math
import os
import pickle
import socket
import sys
import time
from contextlib import closing
from pathlib import Path

import cloudpickle
import pytest

from autoens import AutoEnsError, AutoEnsWarning, Deferred
from autoens.engine.fit import Candidate, FitRequest
from autoens_plugins.dask import workers as dask_workers
from autoens_plugins.dask.workers import DaskWorkers

cloudpickle.register_pickle_by_value(sys.modules[__name__])


class Receipt:
    """Notes each process in which it is unpacked."""

    def __init__(self, path):
        self.path = path

    def __setstate__(self, state):
        with state["path"].open("a") as stream:
            print(os.getpid(), file=stream)


def held_until(_, gate):
    """Says where it runs, then waits for the gate to open."""
    Path(f"{gate}.{os.getpid()}").touch()
    while not gate.exists():
        time.sleep(0.02)
    return os.getpid()


def pids_at(gate):
    return [int(mark.suffix[1:]) for mark in gate.parent.glob(f"{gate.name}.*")]


@pytest.fixture
def workers(cluster):
    with closing(DaskWorkers(cluster.client, 1)) as started:
        yield started


def test_the_shared_value_reaches_each_worker_once(workers, tmp_path):
    workers.share(Receipt(tmp_path / "receipts"))
    calls = [workers.submit(lambda *_: time.sleep(0.03) or os.getpid(), None) for _ in range(30)]
    pids = {call.result(30) for call in calls}
    assert len(pids) == workers.slots == 2
    assert sorted(map(int, (tmp_path / "receipts").read_text().split())) == sorted(pids)


def test_a_call_has_one_thread_and_its_error_is_one_line(workers):
    def threads(*_):
        import threadpoolctl

        return {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}

    assert workers.submit(threads, None).result(30) == {1}
    with pytest.raises(AutoEnsError, match=r"^ZeroDivisionError: division by zero$"):
        workers.submit(lambda _, number: 1 / number, 0).result(30)


def test_deadlines_survive_a_driver_whose_clock_is_an_hour_behind(workers, monkeypatch):
    class Behind:
        time = staticmethod(lambda: time.time() - 3600)

    monkeypatch.setattr("autoens_plugins.dask.host.time", Behind)
    requests = [FitRequest(Candidate("any", "any"), 0, until=until) for until in (Behind.time() + 100, math.inf)]
    near, never = (
        workers.submit(lambda _, request: request.until - time.time(), request).result(30) for request in requests
    )
    assert 60 < near <= 100
    assert never == math.inf


def test_only_calls_on_a_worker_are_running_and_a_hung_one_costs_its_slot(workers, tmp_path, wait_until):
    gate = tmp_path / "gate"
    calls = [workers.submit(held_until, gate) for _ in range(3)]
    wait_until(lambda: len(pids_at(gate)) == 2)
    assert [call.running() for call in calls] == [True, True, False]
    workers.abort(calls[0])
    assert workers.slots == 1
    gate.touch()
    assert calls[2].result(30)
    wait_until(lambda: workers.slots == 2)


def test_a_killed_workers_call_moves_and_a_new_worker_joins(cluster, workers, tmp_path, wait_until):
    workers.share("the table")
    call = workers.submit(held_until, gate := tmp_path / "gate")
    wait_until(lambda: pids_at(gate))
    [victim] = pids_at(gate)
    cluster.kill(victim)
    wait_until(lambda: len(pids_at(gate)) == 2)

    [newcomer] = cluster.add_workers()
    assert workers.submit(lambda shared, _: (shared, os.getpid()), None).result(30) == ("the table", newcomer.pid)
    gate.touch()
    assert call.result(30) not in (victim, newcomer.pid)


def test_closing_leaves_the_callers_client_open_and_the_workers_empty(cluster, workers, wait_until):
    workers.share(bytes(1000))
    assert workers.submit(lambda shared, _: len(shared), None).result(30) == 1000
    assert any(cluster.client.has_what().values())
    workers.close()
    wait_until(lambda: not any(cluster.client.has_what().values()))
    assert cluster.client.submit(abs, -1).result(30) == 1


def test_a_plugin_that_workers_lack_is_named(workers, tmp_path, monkeypatch):
    (tmp_path / "driver_only.py").write_text("def fit(job): ...")
    monkeypatch.syspath_prepend(tmp_path)
    for fit in (Deferred("driver_only:fit"), pickle.loads(b"cdriver_only\nfit\n.")):
        with pytest.raises(AutoEnsError, match=r"the worker tcp://\S+ cannot import driver_only"):
            workers.share({"learner": fit})


def test_an_unreachable_scheduler_is_named_within_seconds():
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    started = time.time()
    with pytest.raises(AutoEnsError, match=f"cannot reach a Dask scheduler at {address}"):
        DaskWorkers(address, 1)
    assert time.time() - started < 20


def test_a_cluster_that_cannot_work_says_why(empty_cluster, tmp_path, monkeypatch, wait_until):
    monkeypatch.setattr(dask_workers, "FIRST_WORKER_SECONDS", 0.1)
    monkeypatch.setattr(dask_workers, "DESERTED_SECONDS", 0.5)
    with pytest.raises(AutoEnsError, match="has no workers; start some with: dask worker tcp://"):
        DaskWorkers(empty_cluster.address, 1)

    [sound] = empty_cluster.add_workers()
    with closing(DaskWorkers(empty_cluster.address, 1)) as workers:
        (bare := tmp_path / "bare").mkdir()
        (bare / "autoens.py").write_text("raise ModuleNotFoundError('autoens')")
        with pytest.warns(AutoEnsWarning, match="lacks autoens.*left out") as caught:
            empty_cluster.add_workers(PYTHONPATH=str(bare))
            wait_until(lambda: caught)
        with pytest.raises(AutoEnsError, match="lacks autoens"):
            DaskWorkers(empty_cluster.address, 1)

        empty_cluster.kill(sound.pid)
        with pytest.raises(AutoEnsError, match="lost all its workers"):
            workers.submit(lambda *_: None, None).result(30)


def test_calls_fail_when_the_scheduler_dies(empty_cluster, tmp_path, monkeypatch, wait_until):
    monkeypatch.setattr(dask_workers, "DESERTED_SECONDS", 0.5)
    monkeypatch.setattr("autoens_plugins.dask.connection.CONNECT_SECONDS", 1)
    empty_cluster.add_workers()
    with closing(DaskWorkers(empty_cluster.address, 1)) as workers:
        call = workers.submit(held_until, gate := tmp_path / "gate")
        wait_until(lambda: pids_at(gate))
        empty_cluster.client.close()
        empty_cluster.kill(empty_cluster.scheduler.pid)
        with pytest.raises(AutoEnsError, match="lost all its workers"):
            call.result(60)
