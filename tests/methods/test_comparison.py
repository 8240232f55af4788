"""`compare` judges an estimator as its own `fit` would make it, and says what went wrong."""

import numpy as np
import pandas as pd
import pytest
from method_tables import plane, spy
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold

import autoens
from autoens import AutoEnsError, AutoEnsWarning
from autoens.cli import main

X, Y = plane()
LINE = autoens.VoteRegressor([LinearRegression()])
BROKEN = ("broken", Ridge(alpha=-1))


def compare(y, recipes, **more):
    return autoens.compare(X, y, recipes, **{"cv": 2, "tracking": False} | more)


def test_the_discrete_choice_goes_by_the_methods_own_risk():
    """The timid model ranks well but has the greater squared error."""
    blurred = FrozenEstimator(LogisticRegression().fit(X * [0, 1, 0], Y > 0))
    timid = FrozenEstimator(LogisticRegression(alpha=1e4).fit(X, Y > 0))
    model = autoens.SuperLearnerClassifier([("blurred", blurred), ("timid", timid)], "auc", cv=2)
    assert model.fit(X, Y > 0).discrete_ == "timid"
    found = compare(Y > 0, {"sl": model})
    assert_allclose(found.predictions["sl/discrete"], found.predictions["sl/timid"])


def test_learners_get_a_threshold_as_the_ensemble_does():
    model = autoens.SuperLearnerClassifier([("only", LogisticRegression(alpha=100))], cv=2, metric="f1")
    score = compare(Y > 2.5, {"sl": model}, metric="f1").table["score"]
    assert score["sl"] == score["sl/only"] == score["sl/discrete"] > 0.3


def test_a_learner_that_is_never_used_has_weights_of_zero():
    model = autoens.SuperLearnerRegressor([("mean", DummyRegressor()), ("line", Ridge())], "discrete", cv=2)
    found = compare(Y, {"sl": model})
    assert found.weights["sl"].to_dict("list") == {"mean": [0, 0], "line": [1, 1]}
    assert "difference_low" in repr(found)


def test_a_failed_learner_is_named():
    with pytest.warns(AutoEnsWarning, match="In 2 of 2 outer folds, vote lacked broken: .*alpha"):
        compare(Y, {"vote": autoens.VoteRegressor([BROKEN, Ridge()])})


def test_a_failed_recipe_does_not_cost_the_others():
    with pytest.warns(AutoEnsWarning, match="recipe bad failed in outer fold 1"):
        found = compare(Y, {"line": LINE, "bad": autoens.VoteRegressor([BROKEN])})
    assert list(found.table.index) == ["line"]
    with pytest.raises(AutoEnsError, match="recipe bad failed"):
        compare(Y, {"bad": autoens.VoteRegressor([BROKEN])})


def test_the_command_tells_what_failed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"x": X[:, 1], "y": Y}).to_csv("table.csv", index=False)
    (tmp_path / "bad.toml").write_text('learners = [{ name = "linear", params = { alpha = -1 } }]')
    (tmp_path / "good.toml").write_text('learners = ["linear"]\nplan.folds = 2\ncombiner.method = "mean"')
    options = ["--folds", "2", "--no-tracking", "--budget", "inf", "--jobs", "1"]
    assert main(["compare", "table.csv", "--recipes", "bad.toml,good.toml", *options]) == 0
    assert "recipe bad failed" in capsys.readouterr().err


def test_column_kinds_are_honoured():
    def front(kinds):
        return autoens.AutoEnsRegressor(None, recipe="soft-vote", learners=[spy(jobs)], column_kinds=kinds, n_jobs=1)

    jobs = []
    compare(Y, {"a": front({1: "ignored"})})
    assert {job.train.rows.values.shape[1] for job in jobs} == {2}
    with pytest.raises(AutoEnsError, match="column_kinds must agree"):
        compare(Y, {"a": front({1: "ignored"}), "b": front({2: "ignored"})})


@pytest.mark.parametrize(
    ("recipes", "y", "cause"),
    [
        (LINE, Y, "must be a list"),
        ([autoens.SubsembleRegressor([Ridge()], subsets=np.arange(400) % 2)], Y, "400 labels for 300 rows"),
        ([autoens.VoteClassifier([FrozenEstimator(DummyClassifier().fit(X, Y > 0))])], np.sign(Y), "has the classes"),
    ],
)
def test_what_fit_refuses_is_refused(recipes, y, cause):
    with pytest.raises(AutoEnsError, match=cause):
        compare(y, recipes)


def test_inner_splits_name_the_callers_rows_in_any_container():
    def predictions(container):
        model = autoens.SuperLearnerRegressor([Ridge(), DummyRegressor()], cv=container(KFold(3).split(X)))
        return compare(Y, {"sl": model}).predictions["sl"]

    assert_allclose(predictions(tuple), predictions(list))
