"""Writing straight into MLflow's SQLite tables, which spares the search the seconds that importing MLflow takes.

It is used only where the tables are exactly the ones known here. MLflow's own client writes to all other stores.
"""

from __future__ import annotations

import getpass
import os
import shutil
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from autoens_plugins.mlflow import schema
from autoens_plugins.mlflow.destination import Destination
from autoens_plugins.mlflow.messages import Entry, milliseconds
from autoens_plugins.mlflow.views import EXPERIMENT_TAGS

PATIENCE = 10.0  # seconds, with a store that another process has locked
COLUMNS = {
    "experiments": "experiment_id name artifact_location lifecycle_stage creation_time last_update_time workspace",
    "experiment_tags": "key value experiment_id",
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time end_time "
    "source_version lifecycle_stage artifact_uri experiment_id deleted_time",
    "params": "key value run_uuid",
    "tags": "key value run_uuid",
    "metrics": "key value timestamp run_uuid step is_nan",
    "latest_metrics": "key value timestamp step is_nan run_uuid",
}
KEEP_LATEST = """
    INSERT INTO latest_metrics (key, value, timestamp, step, run_uuid, is_nan) VALUES (?, ?, ?, ?, ?, 0)
    ON CONFLICT (key, run_uuid) DO UPDATE
    SET value = excluded.value, timestamp = excluded.timestamp, step = excluded.step
    WHERE (excluded.step, excluded.timestamp, excluded.value) > (step, timestamp, value)
"""


class Unfamiliar(Exception):
    """The store may be sound, but it is not one that this module knows how to write."""


class SqliteStore:
    def __init__(self, destination: Destination) -> None:
        file = destination.sqlite_file
        if file is None or os.environ.get("MLFLOW_WORKSPACE"):
            raise Unfamiliar
        file.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(file, timeout=PATIENCE, isolation_level=None)
        self._artifact_root = file.parent / "mlruns"
        self._user = "unknown"
        with suppress(KeyError, OSError):
            self._user = getpass.getuser()
        try:
            with self.transaction():  # its lock settles a race between two first runs
                self._create_if_empty()
            self._check_tables()
            with self.transaction():
                self.experiment_id, self._artifacts = self._experiment(destination)
        except Exception:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield

    def create(self, entry: Entry) -> str:
        run_id = uuid.uuid4().hex
        artifacts = str(self._artifacts / run_id / "artifacts")
        origin = ("UNKNOWN", "", "", self._user)
        state = ("RUNNING", entry.start, None, "", "active")
        self._insert("runs", [(run_id, entry.name, *origin, *state, artifacts, self.experiment_id, None)])
        self._insert("tags", [("mlflow.runName", entry.name, run_id), ("mlflow.user", self._user, run_id)])
        self.update(run_id, entry)
        return run_id

    def update(self, run_id: str, entry: Entry) -> None:
        self._insert("params", ((*pair, run_id) for pair in entry.params.items()))
        self._insert("tags", ((*pair, run_id) for pair in entry.tags.items()))
        self._insert("metrics", ((key, value, at, run_id, step, False) for key, value, at, step in entry.points))
        self._database.executemany(KEEP_LATEST, ((*point, run_id) for point in entry.points))
        if entry.end is not None:
            self._database.execute(
                "UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ?", (entry.status, entry.end, run_id)
            )

    def attach(self, run_id: str, folder: Path) -> None:
        for file in filter(Path.is_file, folder.rglob("*")):
            copy = self._artifacts / run_id / "artifacts" / file.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)

    def close(self) -> None:
        self._database.close()

    def _insert(self, table: str, rows: Iterable[tuple[object, ...]]) -> None:
        blanks = ", ".join("?" for _ in COLUMNS[table].split())
        self._database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({blanks})", rows)

    def _columns(self, table: str) -> str:
        return " ".join(name for (name,) in self._database.execute("SELECT name FROM pragma_table_info(?)", [table]))

    def _create_if_empty(self) -> None:
        if self._database.execute("SELECT 1 FROM sqlite_master").fetchone():
            return
        for statement in schema.current().statements:
            self._database.execute(statement)
        self._database.execute(
            "UPDATE experiments SET artifact_location = ?, creation_time = ?, last_update_time = ?",
            (str(self._artifact_root / "0"), milliseconds(), milliseconds()),
        )

    def _check_tables(self) -> None:
        found = self._columns("alembic_version") and self._database.execute(schema.REVISION_QUERY).fetchone()
        schema.require_current(found[0] if found else None)
        if any(self._columns(table) != columns for table, columns in COLUMNS.items()):
            raise Unfamiliar

    def _experiment(self, destination: Destination) -> tuple[str, Path]:
        """Its id and the folder of its artifacts."""
        wanted = destination.experiment_id or destination.experiment_name
        found = self._database.execute(
            "SELECT experiment_id, artifact_location, lifecycle_stage FROM experiments WHERE workspace = 'default' "
            f"AND {'experiment_id' if destination.experiment_id else 'name'} = ?",
            [wanted],
        ).fetchone()
        if found is None and destination.experiment_id is None:
            return self._create_experiment(wanted)
        if found is None or found[2] != "active":
            raise ValueError(f"the experiment {wanted!r} is {'deleted' if found else 'not there'}")
        folder = Path(unquote(found[1].removeprefix("file://")) if found[1].startswith("file:") else found[1])
        if not folder.is_absolute():  # such as a bucket
            raise Unfamiliar
        return str(found[0]), folder

    def _create_experiment(self, name: str) -> tuple[str, Path]:
        (number,) = self._database.execute("SELECT coalesce(max(experiment_id), 0) + 1 FROM experiments").fetchone()
        folder, now = self._artifact_root / str(number), milliseconds()
        self._insert("experiments", [(number, name, str(folder), "active", now, now, "default")])
        self._insert("experiment_tags", ((*pair, number) for pair in EXPERIMENT_TAGS.items()))
        return str(number), folder
