"""Writing straight into MLflow's tables must leave what MLflow's own client would."""

import sqlite3
from contextlib import closing

import pytest
from rig import client_of

from autoens_plugins.mlflow.client_store import ClientStore
from autoens_plugins.mlflow.destination import Destination, sqlite_uri
from autoens_plugins.mlflow.messages import Entry, Point
from autoens_plugins.mlflow.sqlite_store import SqliteStore, Unfamiliar


def read_back(kind, destination, files):
    with closing(kind(destination)) as store:
        with store.transaction():
            points = [Point("score", 0.7, 2000, step=1), Point("score", 0.9, 3000, step=0)]
            run_id = store.create(Entry("", "café", 1000, params={"depth": "3"}, tags={"a": "old"}, points=points))
            store.update(run_id, Entry("", end=5000, status="KILLED", tags={"a": "new"}, points=[Point("n", 2, 4000)]))
        store.attach(run_id, files)
    client = client_of(destination.uri)
    run = client.get_run(run_id).to_dictionary()
    run["info"]["artifact_uri"] = run["info"]["artifact_uri"].replace(run["info"].pop("run_id"), "")
    del run["info"]["user_id"]
    run["data"]["tags"].pop("mlflow.user", None)
    history = sorted((point.step, point.timestamp, point.value) for point in client.get_metric_history(run_id, "score"))
    return run, history, [file.path for file in client.list_artifacts(run_id)]


def test_it_writes_what_the_client_writes(folder):
    (folder / "files").mkdir()
    (folder / "files" / "note.txt").write_text("hello")
    destination = Destination(sqlite_uri(folder / "my runs" / "mlflow.db"))
    direct = read_back(SqliteStore, destination, folder / "files")
    assert direct == read_back(ClientStore, destination, folder / "files")
    assert direct[0]["data"]["metrics"] == {"score": 0.7, "n": 2}


def test_it_leaves_tables_of_another_shape_to_the_client(folder):
    destination = Destination(sqlite_uri(folder / "mlflow.db"))
    SqliteStore(destination).close()
    with closing(sqlite3.connect(folder / "mlflow.db")) as database:
        database.execute("ALTER TABLE runs ADD COLUMN novelty TEXT")
    with pytest.raises(Unfamiliar):
        SqliteStore(destination)
