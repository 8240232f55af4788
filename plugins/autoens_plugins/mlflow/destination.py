"""Where a record goes: the caller's store, or the next best one."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

STORE_FILE = "mlflow.db"
EXPERIMENT = "autoens"
OFFLINE = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}


@dataclass(frozen=True)
class Destination:
    uri: str
    experiment_name: str = EXPERIMENT
    experiment_id: str | None = None  # wins over the name
    outer_run: str | None = None

    @property
    def sqlite_file(self) -> Path | None:
        found = re.fullmatch(r"sqlite:///([^?]+)", self.uri)
        return Path(unquote(found[1])).absolute() if found else None

    @property
    def is_database(self) -> bool:
        return self.uri.startswith(("sqlite", "postgresql", "mysql", "mssql"))

    def __str__(self) -> str:
        """The address without its credentials."""
        return str(self.sqlite_file or re.sub(r"//.*@", "//", self.uri).partition("?")[0])

    def with_fallbacks(self) -> list[Destination]:
        """This, then the store in the working folder, then one in the user's cache."""
        files = [Path(STORE_FILE).absolute(), cache_folder() / STORE_FILE]
        return [self, *(Destination(sqlite_uri(f), self.experiment_name) for f in files if f != self.sqlite_file)]


def callers_destination() -> Destination:
    """Call this on the caller's thread, to which MLflow's active run belongs.

    `mlflow.set_tracking_uri` and `mlflow.set_experiment` leave their arguments in the environment.
    """
    uri = os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(Path(STORE_FILE))
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or EXPERIMENT
    mlflow = sys.modules.get("mlflow")
    if hasattr(mlflow, "active_run") and mlflow and (active := mlflow.active_run()):
        return Destination(mlflow.get_tracking_uri(), name, active.info.experiment_id, active.info.run_id)
    return Destination(uri, name, os.environ.get("MLFLOW_EXPERIMENT_ID") or None)


def sqlite_uri(file: Path) -> str:
    return "sqlite:///" + re.sub(r"[%?]", lambda found: quote(found[0]), file.as_posix())


def cache_folder() -> Path:
    chosen = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(chosen or os.path.expanduser("~/.cache")) / "autoens"  # noqa: PTH111 - pathlib raises with no home
