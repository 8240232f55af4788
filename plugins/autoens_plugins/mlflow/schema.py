"""The installed MLflow's database schema. MLflow takes seconds to build it, so it is built once and cached as SQL."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import tempfile
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from autoens_plugins.mlflow.destination import cache_folder, sqlite_uri

REVISION_QUERY = "SELECT version_num FROM alembic_version"


class Schema(NamedTuple):
    revision: str
    statements: list[str]  # that make an empty SQLite store


@cache
def current() -> Schema:
    file = cache_folder() / f"mlflow-{version('mlflow')}-schema.json"
    with contextlib.suppress(OSError, ValueError, TypeError):
        return Schema(*json.loads(file.read_text("utf-8")))
    schema = _build()
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(schema), "utf-8")
        draft.replace(file)
    return schema


def require_current(revision: str | None) -> None:
    """MLflow would migrate an old store on opening it, after which the user's older MLflow could not."""
    if revision != current().revision:
        raise ValueError("it was made by another version of MLflow; `mlflow db upgrade` updates an old store")


def refuse_to_migrate(uri: str) -> None:
    """The same for any database, of which an empty one is fine."""
    import sqlalchemy

    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).connect() as database:
        tables = sqlalchemy.inspect(database).get_table_names()
        if "alembic_version" in tables or "experiments" in tables:
            require_current(database.scalar(sqlalchemy.text(REVISION_QUERY)) if "alembic_version" in tables else None)


def _build() -> Schema:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory(prefix="autoens-schema-", ignore_cleanup_errors=True) as folder:
        file = Path(folder, "empty.db")
        SqlAlchemyStore(sqlite_uri(file), folder).engine.dispose()
        with contextlib.closing(sqlite3.connect(file)) as database:
            dump = [line for line in database.iterdump() if line not in ("BEGIN TRANSACTION;", "COMMIT;")]
            return Schema(database.execute(REVISION_QUERY).fetchone()[0], dump)
