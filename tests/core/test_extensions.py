"""What a stranger's package can add, tried by installing the one in `extensions/`."""

import io
import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import run

import autoens

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    source, site = (
        shutil.copytree(HERE / "extensions", tmp_path_factory.mktemp("source") / "it"),
        tmp_path_factory.mktemp("site"),
    )
    install = ["install", "-q", "--no-build-isolation", "--no-index", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    return lambda *words: run(*words, env=os.environ | {"PYTHONPATH": str(site)})


def table(rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (rows, 3)).round(3), columns=["a", "b", "c"])
    return X, rng


def fitted(command, X, y, *options, learners=None):
    X.assign(y=y).to_csv("table.csv", index=False)
    if learners:
        Path("list.toml").write_text(f"learners = {learners}\nplan = {{ folds = 3 }}")
        options += ("--recipe", "list.toml", "--budget", "inf")
    done = command("fit", "table.csv", "--no-tracking", "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def predicted(command, X, model="table.autoens"):
    X.to_csv("new.csv", index=False)
    done = command("predict", model, "new.csv")
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout))


def test_the_default_search_uses_a_huber_objective_and_a_plain_model_that_opens_without_trust(command):
    def truth(X):
        return X.a + np.sin(7 * X.b) + np.sin(3 * X.c)

    X, rng = table()
    wild = 100.0 * (rng.random(len(X)) < 0.05)
    found, _ = fitted(
        command, X, truth(X) + 0.1 * rng.normal(size=len(X)) + wild, "--objective", "huber", "--budget", 20
    )
    assert found["metric"] == "huber_loss"
    assert sum(weight for name, weight in found["weights"].items() if name.startswith("waves")) > 0.1
    new = table(seed=1)[0]
    assert np.abs(predicted(command, new).prediction - truth(new)).mean() < 0.3  # least squares is 5 too high
    recipe = command("recipes", "table.autoens").stdout
    assert 'objective = "huber"' in recipe and "waves = 7" in recipe
    with pytest.raises(ValueError, match=r"kind 'extensions\.\w+'; install the plugin"):
        autoens.load("table.autoens")


@pytest.mark.parametrize("learner", ["lightgbm", "xgboost", "network"])
def test_built_in_learners_follow_a_strangers_loss(command, learner):
    X, rng = table()
    fitted(command, X, 2 * X.a + 100.0 * (rng.random(len(X)) < 0.05), "--objective", "huber", learners=[learner])
    assert np.median(np.abs(predicted(command, X).prediction - 2 * X.a)) < 0.5


def test_an_objective_with_a_link_of_its_own(command):
    X, rng = table(3000)
    y = rng.poisson(np.exp(X.a - 1))
    Path("few.toml").write_text(
        'learners = ["linear", "lightgbm", "network"]\nsearch = { discover = true, trials = 3 }'
    )
    found, _ = fitted(command, X, y, "--objective", "counts", "--recipe", "few.toml", "--budget", "inf")
    assert found["task"] == "counts"
    assert np.abs(np.log(predicted(command, X).prediction) - (X.a - 1)).mean() < 0.15
    assert command("report", "table.autoens").returncode == 0
    refused = command("fit", "table.csv", "--objective", "counts", "--learners", "svm", "--no-tracking")
    assert "svm does not do counts" in refused.stderr


def test_an_objective_with_several_columns(command):
    X, rng = table(3000)
    y = 10 * (X.a + rng.normal(size=len(X)))
    fitted(command, X, y, "--objective", "quartiles", learners=["lightgbm", "network"])
    below = (y.to_numpy()[:, None] < predicted(command, X).to_numpy()).mean(axis=0)
    np.testing.assert_allclose(below, [0.25, 0.5, 0.75], atol=0.04)


def test_a_kind_of_column(command):
    X, rng = table()
    red = rng.integers(256, size=len(X))
    X["paint"] = [f"#{one:02x}{other:04x}" for one, other in zip(red, rng.integers(2**16, size=len(X)), strict=True)]
    found, _ = fitted(command, X, red + rng.normal(size=len(X)), learners=["lightgbm"])
    assert found["columns"]["paint"] == "colour"
    new = X.head(3).assign(paint=["#200000", "#c80000", "mauve"])
    assert predicted(command, new).prediction[:2].tolist() == pytest.approx([32, 200], abs=8)
    assert "'mauve'" in command("predict", "table.autoens", "new.csv").stderr


def test_a_file_with_a_strangers_kinds_keeps_opening(command):
    rows = pd.read_csv(HERE / "extensions" / "kept.csv")
    found = predicted(command, rows.drop(columns="prediction"), HERE / "extensions" / "kept.autoens")
    np.testing.assert_allclose(found.prediction, rows.prediction, rtol=1e-4)


def test_a_strangers_failed_fit_shows_its_traceback(command):
    X, _ = table(300)
    _, messages = fitted(command, X, np.digitize(X.a + X.b, [-1, 1]), learners=["linear", "crash"])
    assert "Traceback" in messages and 'job.params["a typing mistake"]' in messages
    assert b"Traceback" not in zipfile.ZipFile("table.autoens").read("manifest.json")


def test_python_shows_the_traceback_too():
    X, _ = table(100)
    crash = autoens.Learner("crash", lambda job: job.params["a typing mistake"])
    with pytest.warns(autoens.AutoEnsWarning, match=r"(?s)crash failed.*Traceback.*test_extensions\.py"):
        autoens.SuperLearnerRegressor(["linear", crash], cv=2).fit(X, X.a)
    with pytest.raises(autoens.AutoEnsError, match=r"(?s)every learner failed.*Traceback.*test_extensions\.py"):
        autoens.SuperLearnerRegressor([crash], cv=2).fit(X, X.a)


def test_compare_scores_by_the_objective_s_own_loss_and_a_recipe_sets_its_parameters(command):
    X, _ = table(300)
    X.assign(y=X.a).to_csv("table.csv", index=False)
    Path("mine.toml").write_text('objective = "huber"\nobjective_params = { delta = 0.25 }\nlearners = ["linear"]')
    options = ("--budget", "inf", "--no-tracking", "--json", "--folds", 2)
    assert (
        json.loads(command("compare", "table.csv", "--recipes", "mine.toml", *options).stdout)["metric"] == "huber_loss"
    )
    command("fit", "table.csv", "--recipe", "mine.toml", *options[:3])
    assert b'"delta": 0.25' in zipfile.ZipFile("table.autoens").read("manifest.json")
