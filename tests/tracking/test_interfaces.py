"""A row's prediction is the same through every interface, in any dialect, alone or in a batch."""

import io
import json
import socket
import threading
import warnings
from functools import partial

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
import uvicorn
from dialects import random_table, written
from numpy.testing import assert_allclose

import autoens
from autoens.cli import main
from autoens.table.reading import delimited
from autoens_plugins.mlflow.model_folder import ARCHIVE, describe, inputs_of, outputs_of
from autoens_plugins.server.app import application

pytestmark = pytest.mark.filterwarnings("ignore::autoens.AutoEnsWarning")


@pytest.fixture
def serve():
    """Starts a real server for a model, on a thread, and gives a function that posts to it."""

    def start(model):
        listener = socket.create_server(("127.0.0.1", 0))
        servers.append(uvicorn.Server(uvicorn.Config(application(model), log_config=None)))
        threading.Thread(target=servers[-1].run, args=([listener],), daemon=True).start()
        return partial(requests.post, f"http://127.0.0.1:{listener.getsockname()[1]}/invocations", timeout=60)

    servers = []
    yield start
    for server in servers:
        server.should_exit = True


def fitted(X, y, folder):
    """The model, and the same as MLflow loads it."""
    model = autoens.SuperLearnerRegressor(["linear"], cv=2).fit(X, y).predictor_
    model.save(folder / ARCHIVE)
    describe(folder, inputs_of(model), outputs_of(model), needs_trust=False)
    return model, mlflow.pyfunc.load_model(str(folder))


@pytest.mark.parametrize("seed", range(12))
def test_one_prediction_for_each_row_and_the_same_everywhere(folder, serve, capsys, monkeypatch, seed):
    random = np.random.default_rng(seed)
    table = random_table(random)
    X = table.drop(columns="label")
    y = sum(pd.factorize(column, sort=True)[0] / column.nunique() for _, column in X.items())
    model, logged = fitted(X, y + random.normal(size=len(X)) / 100, folder)
    expected, post = model.predict(X), serve(model)
    assert expected.std() > 0.2

    def served(**request):
        return pd.DataFrame(post(**request).json()["predictions"])

    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1500)
    (folder / "rows.csv").write_bytes(content := written(table, random)[0])
    assert main(["predict", ARCHIVE, "rows.csv"]) == 0
    records, split = (json.loads(X.to_json(orient=way, date_format="iso")) for way in ("records", "split"))
    as_text = {name: [str(cell) for cell in column] for name, column in X.items()}
    answers = {
        "streamed": pd.read_csv(io.StringIO(capsys.readouterr().out)),
        "alone": pd.concat(model.predict_frame(X[at : at + 1]) for at in range(len(X))),
        "read_table": model.predict_frame(autoens.read_table("rows.csv")),
        "CSV": served(data=content, headers={"Content-Type": "text/csv"}),
        "Parquet": served(data=X.to_parquet(), headers={"Content-Type": "application/vnd.apache.parquet"}),
        "records": served(json={"dataframe_records": records}),
        "split": served(json={"dataframe_split": split}),
        "columns of text": served(json={"inputs": as_text}),
        "MLflow": logged.predict(X),
        "MLflow, columns of text": logged.predict(as_text),
    }
    for interface, answer in answers.items():
        assert_allclose(answer["prediction"], expected, atol=1e-5, err_msg=interface)


def test_a_model_of_an_array_refuses_an_extra_column(folder, serve):
    X = np.random.default_rng(0).normal(size=(60, 2))
    model, logged = fitted(X, X[:, 0], folder)
    with pytest.raises(mlflow.MlflowException, match="X has 3 features"):
        logged.predict(pd.DataFrame(X).reset_index())
    post, body = serve(model), pd.DataFrame(X).to_csv()
    assert post(data=body, headers={"Content-Type": "text/csv"}).status_code == 400
    answer = post(json={"inputs": X.tolist()}).json()["predictions"]
    assert_allclose([row["prediction"] for row in answer], model.predict(X))


def test_the_mlflow_model_warns_as_predict_does(folder):
    X = pd.DataFrame({"plan": ["basic", "plus"] * 30})
    _, logged = fitted(X, np.arange(60) % 2 + np.arange(60) / 100, folder)
    with warnings.catch_warnings(record=True, action="always") as seen:
        logged.predict(pd.DataFrame({"plan": ["gold", "plus"]}))
    assert any("'plan': 1 cell had a level" in str(warning.message) for warning in seen)
