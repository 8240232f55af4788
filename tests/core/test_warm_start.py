"""Going on with a finished search."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from samples import customers, quick, recipe, write_customers
from sklearn.linear_model import Ridge

import autoens
from autoens.store.search_state import Sealed

SEARCH = """
learners = ["linear", "additive", { name = "lightgbm", params = { rounds = 40, learning_rate = 0.2 } }]
[search]
trials = 3
[plan]
folds = 3
"""


def searching(text=SEARCH, **arguments):
    return quick(autoens.AutoEnsRegressor, text, warm_start=True, **arguments)


@pytest.mark.parametrize("plan", ["", "refit = true", "holdout = 0.3\nrefit = true"])
def test_a_second_fit_adds_trials_and_keeps_the_members_as_they_were(plan):
    X, y = customers()
    model = searching(SEARCH + plan).fit(X, y)
    first = model.predictor_
    second = pickle.loads(pickle.dumps(model)).fit(X, y).predictor_
    assert repr(second.summary.outcomes[:3]) == repr(first.summary.outcomes) and second.leaderboard_.name.nunique() == 6
    members = {member.name: member for member in second.ensemble.members}
    kept = [member for member in first.ensemble.members if member.name in members]
    assert kept and len(second.importances_) == 4
    rows = first.schema.encode(X)
    for member in kept:
        np.testing.assert_array_equal(*(one.predict(rows, first.objective) for one in (member, members[member.name])))
    assert second.cv_score_ == pytest.approx(first.cv_score_, rel=0.1)
    retrained = quick(autoens.AutoEnsRegressor, second.summary.recipe).fit(X, y)
    np.testing.assert_allclose(retrained.predict(X), second.predict(X), atol=1e-3)


def test_a_second_fit_that_finds_nothing_states_the_same_score():
    X, y = customers()
    model = searching(SEARCH.replace("trials = 3", "trials = 1")).fit(X, y)
    score, predictions = model.cv_score_, model.predict(X)
    model.set_params(time_budget=0.001).fit(X, y)
    assert len(model.leaderboard_) == 1 and model.cv_score_ == pytest.approx(score, rel=1e-4)
    np.testing.assert_allclose(model.predict(X), predictions, atol=1e-3)


def test_other_rows_or_settings_are_refused_and_the_model_is_kept():
    X, y = customers()
    model = searching(random_state=None).fit(X, y).fit(X, y)
    fitted = model.predictor_
    with pytest.raises(ValueError, match="the data changed"):
        model.fit(X, y + 1)
    with pytest.raises(ValueError, match="the metric changed"):
        model.set_params(metric="r2").fit(X, y)
    assert model.predictor_ is fitted
    with pytest.raises(ValueError, match="no search to go on with"):
        quick(autoens.AutoEnsRegressor, warm_start=True).fit(X, y).fit(X, y)


def test_a_changed_estimator_or_a_renamed_column_is_refused():
    X, y = customers()
    model = searching(learners=[Ridge(1)]).fit(X, y)
    model = pickle.loads(pickle.dumps(model)).fit(X, y)
    with pytest.raises(ValueError, match="names of the columns changed"):
        model.fit(X.rename(columns={"age": "years"}), y)
    with pytest.raises(ValueError, match="the learners changed"):
        model.set_params(learners=[Ridge(1e9)]).fit(X, y)


def test_resume_goes_on_from_a_saved_model(call, folder):
    fit = ("fit", write_customers(), "--recipe", recipe(SEARCH), "--budget", "inf", "--jobs", 1, "--no-tracking")
    assert call(*fit)[0] == 0
    status, out, _ = call(*fit, "--resume", "--json")
    assert status == 0 and json.loads(out)["score"] > 0.85
    assert len(autoens.load("customers.autoens").leaderboard_) == 6
    assert "data changed" in call(*fit, "--resume", "--drop", "decoy")[2]
    assert {path.name for path in folder.iterdir()} == {"customers.csv", "customers.autoens", "recipe.toml"}


def test_held_out_predictions_open_only_with_the_table():
    numbers = np.random.default_rng(0).normal(size=(2000, 1))
    sealed = Sealed.of(numbers, "the table")
    np.testing.assert_allclose(sealed.opened("the table"), numbers, atol=1e-4)
    for seen in (
        sealed.codes.view(np.float32),
        sealed.opened("another table"),
        replace(sealed, nonce="").opened("the table"),
    ):
        assert abs(np.mean((seen > 0) == (numbers > 0)) - 0.5) < 0.05
