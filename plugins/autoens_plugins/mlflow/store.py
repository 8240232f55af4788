"""Writing through MLflow's own client. Only the writer imports this."""

import contextlib
from pathlib import Path

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param, RunTag

from autoens_plugins.mlflow.database import refuse_to_migrate
from autoens_plugins.mlflow.destination import Destination, sqlite_uri
from autoens_plugins.mlflow.messages import Entry
from autoens_plugins.mlflow.views import EXPERIMENT_TAGS


class Store:
    """One experiment of one store."""

    def __init__(self, destination: Destination) -> None:
        file = destination.sqlite_file
        uri = destination.uri if file is None else sqlite_uri(file)
        if destination.is_database:
            refuse_to_migrate(uri)
        with contextlib.chdir(file.parent if file else Path.cwd()):  # MLflow puts `mlruns` in the working folder
            self._client = MlflowClient(uri)
        self.experiment_id = destination.experiment_id or self._experiment(destination.experiment_name)

    def create(self, entry: Entry) -> str:
        run_id = self._client.create_run(self.experiment_id, entry.start, run_name=entry.name).info.run_id
        self.update(run_id, entry)
        return run_id

    def update(self, run_id: str, entry: Entry) -> None:
        self._client.log_batch(
            run_id,
            [Metric(*point) for point in entry.points],
            [Param(*pair) for pair in entry.params.items()],
            [RunTag(*pair) for pair in entry.tags.items()],
            synchronous=True,
        )
        if entry.end is not None:
            self._client.set_terminated(run_id, entry.status, entry.end)

    def attach(self, run_id: str, folder: Path) -> None:
        self._client.log_artifacts(run_id, str(folder))

    def _experiment(self, name: str) -> str:
        if found := self._client.get_experiment_by_name(name):
            return found.experiment_id
        try:
            return self._client.create_experiment(name, tags=EXPERIMENT_TAGS)
        except MlflowException:
            if found := self._client.get_experiment_by_name(name):  # another run was quicker
                return found.experiment_id
            raise
