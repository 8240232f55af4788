import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from rig import autoens, churn, plain_environment, serving


@pytest.fixture(scope="session", autouse=True)
def without_telemetry():
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty working folder, and none of the developer's MLflow settings."""
    for name in os.environ.keys() - plain_environment().keys() - {"MLFLOW_DISABLE_TELEMETRY"}:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@dataclass
class Project:
    folder: Path
    results: list

    @property
    def store(self):
        return self.folder / "mlflow.db"

    @property
    def model(self):
        return self.folder / "churn.autoens"


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A folder in which two commands, `churn` and `renewals`, made their first fits at the same time."""
    folder = tmp_path_factory.mktemp("project")
    X, y = churn()
    X.assign(target=y).to_csv(folder / "churn.csv", index=False)
    X.assign(target=y).head(200).to_csv(folder / "renewals.csv", index=False)
    recipe = folder / "fixed.toml"  # with no search, so that a busy machine fits the same
    recipe.write_text('learners = ["linear", "lightgbm", "extra-trees"]')
    fits = [
        autoens(folder, "fit", f"{name}.csv", "--recipe", recipe, "--jobs", 1, "--json")
        for name in ("churn", "renewals")
    ]
    outputs = [fit.communicate() for fit in fits]
    assert [fit.returncode for fit in fits] == [0, 0], outputs
    return Project(folder, [json.loads(stdout) for stdout, _ in outputs])


@pytest.fixture(scope="session")
def ui(project):
    with serving(project.folder, "ui") as server:
        yield server
