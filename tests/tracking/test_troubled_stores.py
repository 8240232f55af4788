"""Whatever the store does, a fit ends on time with one warning, and its record is kept where it can be."""

import signal
import socket
import sqlite3
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
from rig import BUDGET, children_of, churn, client_of, eventually, fits_in, serving
from sklearn.dummy import DummyClassifier

from autoens import AutoEnsClassifier, AutoEnsWarning
from autoens_plugins.mlflow.database import create_if_absent
from autoens_plugins.mlflow.destination import cache_folder


@pytest.fixture
def spare_store(tmp_path, monkeypatch):
    """The store of last resort, moved out of the developer's cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return cache_folder() / "mlflow.db"


def empty_store(folder):
    create_if_absent(folder / "mlflow.db")
    return folder / "mlflow.db"


def warning_of_a_fit(budget=BUDGET):
    model = AutoEnsClassifier(time_budget=budget, learners=["linear"], n_jobs=1)
    X, y = churn()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        started = time.time()
        model.fit(X, y)
    assert time.time() - started < 1.05 * budget + 1
    [message] = [str(warning.message) for warning in caught if warning.category is AutoEnsWarning]
    return message


def assert_whole_record_in(store):
    eventually(lambda: store.exists() and store.stat().st_size)
    [parent] = eventually(lambda: [run for run in fits_in(store, "FINISHED") if "mlflow.note.content" in run.data.tags])
    assert len(children_of(parent, store)) == parent.data.metrics["candidates"]
    assert client_of(store).list_artifacts(parent.info.run_id, "model")


def test_a_server_that_stops_in_the_middle_of_a_fit(folder, monkeypatch):
    host = folder / "server"
    host.mkdir()
    empty_store(host)
    with serving(host, "ui") as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", server.address)
        monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "team")

        # While it is up, it gets whole records, and one writer serves fit after fit.
        writers = []
        for _ in range(2):
            AutoEnsClassifier(time_budget=None, learners=[DummyClassifier()]).fit(*churn())
            writers.append([p for p in psutil.Process().children() if "autoens_plugins.mlflow.writer" in p.cmdline()])
        assert writers[0] == writers[1] != []
        client, (parent, _) = client_of(server.address), fits_in(server.address, "FINISHED")
        assert client.get_experiment(parent.info.experiment_id).name == "team"
        assert len(children_of(parent, server.address)) == parent.data.metrics["candidates"]
        assert client.list_artifacts(parent.info.run_id, "model")

        def stop_once_written_to():
            eventually(lambda: fits_in(server.address, "RUNNING"))
            server.stop(signal.SIGINT)

        with ThreadPoolExecutor() as pool:
            stopping = pool.submit(stop_once_written_to)
            message = warning_of_a_fit(5)
            stopping.result()
    assert server.address in message and str(folder / "mlflow.db") in message
    assert_whole_record_in(folder / "mlflow.db")


def test_a_server_that_never_answers(folder, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:secret@127.0.0.1:{silent.getsockname()[1]}")
        message = warning_of_a_fit()
    assert "127.0.0.1" in message and "secret" not in message
    assert_whole_record_in(folder / "mlflow.db")


def test_a_locked_store_gets_the_record_once_it_is_free(folder):
    store = empty_store(folder)
    with closing(sqlite3.connect(store)) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        assert "locked" in warning_of_a_fit()
    assert_whole_record_in(store)


@pytest.mark.parametrize("scheme", ["sqlite", "sqlite+pysqlite"])
def test_an_old_store_is_not_migrated(folder, monkeypatch, spare_store, scheme):
    store = empty_store(folder)
    with closing(sqlite3.connect(store)) as database:
        database.executescript("DROP TABLE logged_model_tags; UPDATE alembic_version SET version_num = '0584bdc529eb'")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"{scheme}:///{store}")
    before = store.read_bytes()
    assert "mlflow.db" in warning_of_a_fit()
    assert_whole_record_in(spare_store)
    assert store.read_bytes() == before


def test_a_read_only_store(folder, spare_store):
    store = empty_store(folder)
    with store.open("r+b") as file:  # permissions do not stop root; this version number in the header stops anyone
        file.seek(18)
        file.write(b"\x03")
    message = warning_of_a_fit()
    assert "readonly" in message and str(spare_store) in message
    assert_whole_record_in(spare_store)
