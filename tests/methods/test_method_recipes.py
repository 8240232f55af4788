"""Every built-in method's recipe, from a table to a saved model."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from method_tables import KINDS, mixed_table

import autoens
from autoens.cli import main
from autoens.recipe import built_in, load_recipe
from autoens.registry import registry

RECIPES = [name for name in built_in() if not load_recipe(name).search]
FEW = {"n_estimators": 8, "rounds": 40, "epochs": 25}
WITHOUT_TRAINING_LIBRARIES = """
import pathlib, sys, numpy, pandas, autoens
table = pandas.read_csv("table.csv")
for path in pathlib.Path().glob("*.autoens"):
    numpy.testing.assert_allclose(autoens.load(path).output(table), numpy.load(path.with_suffix(".npy")), atol=1e-5)
    print(path)
assert not {"sklearn", "lightgbm"} & set(sys.modules)
"""


def quick(name):
    """The recipe with fewer trees, rounds and folds."""
    recipe, learners = load_recipe(name), registry().learners
    smaller = [
        spec.model_copy(update={"params": spec.params | {k: FEW[k] for k in learners[spec.name].defaults if k in FEW}})
        for spec in recipe.learners
    ]
    return recipe.model_copy(update={"learners": smaller, "plan": recipe.plan.model_copy(update={"folds": 3})})


def estimator(name, kind):
    front = autoens.AutoEnsRegressor if kind == "regression" else autoens.AutoEnsClassifier
    return front(None, recipe=quick(name), n_jobs=1, tracking=False)


@pytest.mark.parametrize("kind", KINDS)
def test_every_recipe_learns_and_saves_as_plain_data(kind, tmp_path):
    (X, y), (new, truth) = mixed_table(kind), mixed_table(kind, seed=1)
    new.to_csv(tmp_path / "table.csv", index=False)
    suited = [name for name in RECIPES if (name, kind) != ("hard-vote", "regression")]
    for name in suited:
        model = estimator(name, kind).fit(X, y)
        assert all(outcome.status == "finished" for outcome in model.predictor_.summary.outcomes), name
        assert model.score(new, truth) > 0.55, name
        low, high = model.cv_interval_
        assert low <= model.cv_score_ <= high, name
        output = model.predictor_.output(new)
        assert kind == "regression" or (output.min() >= 0 and np.allclose(output.sum(axis=1), 1)), name
        model.save(tmp_path / f"{name}.autoens")
        np.save(tmp_path / f"{name}.npy", output)
    loaded = subprocess.run([sys.executable, "-c", WITHOUT_TRAINING_LIBRARIES], cwd=tmp_path, capture_output=True)
    assert loaded.returncode == 0, loaded.stderr.decode()
    assert len(loaded.stdout.splitlines()) == len(suited) >= 18


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_takes_groups_time_and_weights_and_a_rare_class(name):
    X, y = mixed_table("multiclass", rows=320)
    y[100] = "rare"
    order = np.arange(len(y))
    model = estimator(name, "multiclass").fit(X, y, 1 + order % 3, groups=order // 2, time=order // 3)
    assert all(outcome.status == "finished" for outcome in model.predictor_.summary.outcomes)
    assert np.isfinite(model.cv_score_)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.predict_proba(X).shape[1] == 4


def test_supervised_subsemble_scores_chance_on_noise():
    rng = np.random.default_rng(0)
    front = autoens.AutoEnsClassifier(None, recipe="supervised-subsemble", n_jobs=1, tracking=False)
    scores = [front.fit(rng.normal(size=(600, 30)), rng.random(600) < 0.5).cv_score_ for _ in range(5)]
    assert np.mean(scores) < 0.535


def test_a_forest_reports_its_out_of_bag_score_and_importances():
    X, y = mixed_table("regression")
    model = estimator("bagging", "regression").fit(X, y)
    assert abs(model.oob_score_ - model.score(*mixed_table("regression", seed=1))) < 0.1
    assert model.feature_importances_.idxmax() == "size"
    assert np.isnan(model.fit(X, y, groups=np.arange(len(y)) // 2).oob_score_)
    assert not hasattr(estimator("avgm", "regression").fit(X, y), "oob_score_")


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = mixed_table("regression")
    X.assign(y=y).to_csv("table.csv", index=False)
    return ["table.csv", "--no-tracking", "--budget", "inf", "--jobs", "1"]


def test_a_printed_recipe_can_be_edited_and_run(table, tmp_path, capsys):
    main(["recipes", "savgm"])
    (tmp_path / "mine.toml").write_text(capsys.readouterr().out.replace("subsets = 8", "subsets = 2"))
    assert main(["fit", *table, "--recipe", "mine.toml", "--json"]) == 0
    weights = json.loads(capsys.readouterr().out)["weights"]
    assert [np.sign(weight) for weight in weights.values()] == [1, 1, -1, -1]


def test_a_hard_vote_refuses_regression(table, capsys):
    assert main(["fit", *table, "--recipe", "hard-vote"]) == 2
    assert "does not do regression" in capsys.readouterr().err


def test_compare_ranks_recipes_with_paired_differences(table, tmp_path, capsys):
    (tmp_path / "pair.toml").write_text('learners = ["linear", "decision-tree"]\n[combiner]\nmethod = "nnls"')
    (tmp_path / "stump.toml").write_text('learners = [{ name = "decision-tree", params = { max_depth = 1 } }]')
    command = ["compare", *table, "--recipes", "stump.toml,pair.toml", "--folds", "3"]
    assert main([*command, "--json"]) == 0
    lines = json.loads(capsys.readouterr().out)["recipes"]
    assert [line["recipe"] for line in lines] == ["pair", "pair/discrete", "pair/linear", "pair/decision-tree", "stump"]
    assert lines[0]["difference"] == 0 < lines[-1]["difference_low"] < lines[-1]["difference"]
    assert main(command) == 0
    assert "against the best" in capsys.readouterr().out


def test_compare_checks_every_recipe_before_fitting_any(table, capsys):
    assert main(["compare", *table, "--recipes", "avgm,hard-vote"]) == 2
    assert capsys.readouterr().err == "autoens: recipe hard-vote: the combiner vote does not do regression tasks\n"


def test_each_compared_recipe_is_one_mlflow_run(table, tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    mixtures = {
        "two": autoens.AverageMixtureRegressor("linear", 2),
        "four": autoens.AverageMixtureRegressor("linear", 4),
    }
    found = autoens.compare(*mixed_table("regression"), mixtures, cv=2)
    with closing(sqlite3.connect(tmp_path / "mlflow.db")) as store:
        parents = "SELECT run_uuid FROM tags WHERE key = 'autoens.role' AND value = 'ensemble'"
        scores = dict(
            store.execute(f"SELECT run_uuid, value FROM metrics WHERE key = 'score' AND run_uuid IN ({parents})")
        )
    assert scores == dict(zip(found.table["run_id"], found.table["score"], strict=True))
