"""Makes a new SQLite store safely, and keeps MLflow from migrating an old one."""

import contextlib
import tempfile
from pathlib import Path

import sqlalchemy
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from mlflow import MlflowClient
from mlflow.store import db_migrations

from autoens_plugins.mlflow.destination import sqlite_uri

LOCKED_SECONDS = 10


def create_if_absent(file: Path) -> None:
    """MLflow builds a store in many steps, which two first runs would interleave. So it is built aside, then named."""
    if file.exists():
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".autoens-store-", dir=file.parent, ignore_cleanup_errors=True) as folder:
        with contextlib.chdir(file.parent):  # MLflow puts `mlruns` in the working folder
            MlflowClient(sqlite_uri(draft := Path(folder, file.name)))
        # Another run was quicker, or the file system has no links and MLflow will build the store in place.
        with contextlib.suppress(OSError):
            file.hardlink_to(draft)


def refuse_to_migrate(uri: str) -> None:
    """MLflow would migrate an old store on opening it, after which the user's older MLflow could not."""
    patience = {"timeout": LOCKED_SECONDS} if uri.startswith("sqlite") else {}
    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool, connect_args=patience).connect() as database:
        is_store = {"alembic_version", "experiments"} & set(sqlalchemy.inspect(database).get_table_names())
        revision = MigrationContext.configure(database).get_current_revision()
    if is_store and revision != ScriptDirectory(db_migrations.__path__[0]).get_current_head():
        raise ValueError("it was made by another version of MLflow; `mlflow db upgrade` updates an old store")
