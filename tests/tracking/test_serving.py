"""The logged model through `mlflow.pyfunc`, and a model file behind the real scoring server."""

import json
from importlib.metadata import version
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from rig import churn, fits_in, serving
from sklearn.linear_model import Ridge

from autoens import AutoEnsRegressor, load

X = churn()[0].head(40)


@pytest.fixture
def logged(project):
    mlflow.set_tracking_uri(f"sqlite:///{project.store}")
    yield f"runs:/{project.results[0]['run_id']}/model"
    mlflow.set_tracking_uri(None)


@pytest.fixture(scope="module")
def predictor(project):
    return load(project.model)


@pytest.fixture(scope="module")
def server(project):
    with serving(project.folder, "serve", project.model) as server:
        yield server


def ask(server, rows, **more):
    records = json.loads(rows.to_json(orient="records"))
    return requests.post(server.link, json={"dataframe_records": records, **more}, timeout=60)


def assert_answers(response, expected):
    assert response.status_code == 200, response.text
    pd.testing.assert_frame_equal(pd.DataFrame(response.json()["predictions"]), expected, check_dtype=False)


def test_the_logged_model_is_registered_and_predicts_as_the_file_does(logged, predictor):
    mlflow.register_model(logged, "churn")
    model = mlflow.pyfunc.load_model("models:/churn/1")
    assert model.metadata.get_input_schema().input_names() == list(X)
    assert model.metadata.get_output_schema().input_names() == ["prediction", "proba_no", "proba_yes"]
    as_people_hold_it = X[X.columns[::-1]].assign(extra=1).astype({"plan": "category", "joined": "datetime64[s]"})
    pd.testing.assert_frame_equal(model.predict(as_people_hold_it), predictor.predict_frame(X))


def test_a_foreign_regressor_fitted_on_an_array_is_logged_too(folder):
    rows = np.random.default_rng(0).normal(size=(100, 3))
    fitted = AutoEnsRegressor(time_budget=None, learners=[Ridge()]).fit(rows, rows[:, 0] + np.sin(9 * rows[:, 1]))
    model = mlflow.pyfunc.load_model(str(folder / "mlruns" / "1" / fitted.run_id_ / "artifacts" / "model"))
    pd.testing.assert_frame_equal(model.predict(rows, params={"level": 0.8}), fitted.predict_frame(rows, level=0.8))


def test_its_requirements_are_pinned(logged):
    pins = Path(mlflow.pyfunc.get_model_dependencies(logged)).read_text().split()
    assert {f"{name}=={version(name)}" for name in ("autoens", "mlflow", "numpy")} <= set(pins)


def test_the_server_answers_as_predict_does(server, predictor):
    assert X.spend.isna().any()
    assert_answers(ask(server, X[X.columns[::-1]].assign(extra=1)), predictor.predict_frame(X))


def test_it_reads_csv(server, predictor):
    response = requests.post(server.link, X.to_csv(index=False), headers={"Content-Type": "text/csv"}, timeout=60)
    assert_answers(response, predictor.predict_frame(X))


def test_it_takes_a_row_of_missing_values(server, predictor):
    empty = pd.DataFrame([dict.fromkeys(X)])
    assert_answers(ask(server, empty), predictor.predict_frame(empty))


def test_it_gives_prediction_sets(server, predictor):
    assert_answers(ask(server, X, params={"level": 0.9}), predictor.predict_frame(X, level=0.9))


@pytest.mark.parametrize(
    ("rows", "level", "cause"), [(X.drop(columns="spend"), 0.9, "'spend'"), (X, 7, "level")], ids=["column", "level"]
)
def test_a_bad_request_is_told_the_cause_and_the_server_stays_up(server, rows, level, cause):
    response = ask(server, rows, params={"level": level})
    assert response.status_code == 400
    assert cause in response.json()["message"].rpartition("Error:")[2]  # what comes before it repeats the request
    assert ask(server, X).status_code == 200


def test_odd_cells_come_back_as_warnings_unless_a_column_has_nothing_else(server):
    rows = X.astype({"age": object}).assign(plan="gold")
    rows.loc[0, "age"] = "forty"
    assert [note.split(" cell")[0] for note in ask(server, rows).json()["warnings"]] == [
        "Column 'age': 1",
        "Column 'plan': 40",
    ]
    refusal = ask(server, rows[:1])
    assert refusal.status_code == 400 and "'age': 'forty' is not a number" in refusal.json()["message"]


@pytest.mark.parametrize(
    "body",
    [
        "",
        "[1]",
        '{"inputs": 3}',
        '{"inputs": [[1], 2]}',
        '{"dataframe_split": {"data": [1]}}',
        '{"instances": [{"age": [1]}, 2]}',
    ],
)
def test_a_malformed_body_gets_a_400(server, body):
    assert requests.post(server.link, body, headers={"Content-Type": "application/json"}, timeout=60).status_code == 400


def test_the_record_holds_the_ledger(project):
    [run] = [one for one in fits_in(project.store) if one.info.run_id == project.results[0]["run_id"]]
    assert (run.data.metrics["rows_read"], run.data.metrics["rows_left_out"], run.data.params["positive"]) == (
        300,
        0,
        "yes",
    )
