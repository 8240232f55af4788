"""Every figure is what it says it is, and every estimator gets what its caller gave."""

import json
import re
import time

import numpy as np
import pandas as pd
import pytest
from samples import customers, fit_quickly, quick
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.metrics import average_precision_score, f1_score, make_scorer
from sklearn.pipeline import make_pipeline

import autoens
from autoens import AutoEnsRegressor, AutoEnsWarning, SuperLearnerRegressor
from autoens.registry import registry


def frauds(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    return pd.DataFrame({"x": x, "y": np.where(x + rng.normal(size=rows) > 1.8, "fraud", "legit")})


@pytest.mark.parametrize(("options", "positive"), [([], "fraud"), (["--positive", "legit"], "legit")])
def test_a_one_class_metric_is_of_the_positive_class_and_names_it(call, options, positive):
    frauds(1500, 0).to_csv("t.csv", index=False)
    (test := frauds(4000, 1)).to_csv("test.csv", index=False)
    assert f"Expected f1 of {positive} on new rows" in fit_quickly(call, "t.csv", "--metric", "f1", *options)[1]
    model, scores = autoens.load("t.autoens"), json.loads(call("evaluate", "t.autoens", "test.csv", "--json")[1])
    chances = model.predict_proba(test)[:, list(model.classes_).index(positive)]
    assert scores["f1"] == pytest.approx(f1_score(test.y, model.predict(test), pos_label=positive))
    assert scores["average_precision"] == pytest.approx(average_precision_score(test.y == positive, chances))
    assert model.cv_score_ == pytest.approx(scores["f1"], abs=0.1) and scores["f1"] > 0.4
    assert f"F1 score for “{positive}”" in model.report() and f"of the “{positive}” rows" in model.report()


def test_pos_label_and_notes_from_python():
    table = frauds(400, 0).astype({"x": object})
    table.loc[:2, "x"] = "lost"
    with pytest.warns(AutoEnsWarning, match="'x': 3 cells could not be read"):
        model = quick(pos_label="legit").fit(table[["x"]], table.y)
    assert model.pos_label_ == "legit" and "3 cells could not be read" in model.notes_[0] in model.report().replace(
        "&#x27;", "'"
    )


@pytest.mark.parametrize("search", ["", "[search]\ntrials = 1"])
def test_what_the_user_sets_is_used_and_what_is_used_is_logged(search):
    def fitted(params):
        text = f'learners = [{{ name = "lightgbm", params = {{ {params} }} }}]\n[plan]\nfolds = 2\n{search}'
        return quick(AutoEnsRegressor, text, time_budget=1.5).fit(X, y)

    X, y = customers(8000)
    pinned, free = fitted("learning_rate = 0.001, rounds = 20"), fitted("rounds = 20")
    assert (
        pinned.leaderboard_.params[0]["learning_rate"] == 0.001 and free.leaderboard_.params[0]["learning_rate"] > 0.2
    )
    assert pinned.leaderboard_.score[0] > 0.97 * y.std() > 1.5 * free.leaderboard_.score[0]
    for model in (pinned, free):
        again = quick(AutoEnsRegressor, model.predictor_.summary.recipe).fit(X, y)
        np.testing.assert_allclose(again.predict(X), model.predict(X), atol=1e-6)


@pytest.mark.filterwarnings("ignore::autoens.AutoEnsWarning")
def test_a_candidate_that_the_metric_cannot_score_is_never_chosen():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1))
    y, metric = rng.poisson(np.exp(1.5 * X[:, 0])), "neg_mean_poisson_deviance"
    model = quick(AutoEnsRegressor, learners=[LinearRegression(), PoissonRegressor()], metric=metric).fit(X, y)
    assert list(model.weights_.index) == ["poissonregressor"] and np.isfinite(model.cv_score_)
    assert model.predict([[-9.0]]) > 0
    with pytest.raises(autoens.AutoEnsError, match="is not defined for its predictions"):
        quick(AutoEnsRegressor, learners=[LinearRegression()], metric=metric).fit(X, y)


def test_the_cost_of_a_foreign_estimator_counts_against_the_cap():
    class Laborious(LinearRegression):
        def predict(self, X):
            until = time.thread_time() + 5e-5 * len(X)
            while time.thread_time() < until:
                pass
            return super().predict(X)

    X, y = customers()
    text = 'learners = ["linear"]\n[plan]\nfolds = 3\n[combiner]\nmax_predict_ms = 15'
    model = quick(AutoEnsRegressor, text, learners=[Laborious(), DummyRegressor()]).fit(X[["age", "usage"]], y)
    assert list(model.weights_.index) == ["dummyregressor"]


def test_a_combiner_that_fails_while_it_is_assessed_costs_only_the_score(monkeypatch):
    def only_once(level):
        return autoens.plugin.pool(level) if len(level.task) == 300 else 1 / 0

    monkeypatch.setitem(registry().combiners, "once", autoens.Combiner("once", only_once))
    with pytest.warns(AutoEnsWarning, match="could not be cross-validated: ZeroDivisionError"):
        model = quick(AutoEnsRegressor, 'learners = ["linear"]\n[combiner]\nmethod = "once"').fit(*customers())
    assert model.score(*customers(seed=1)) > 0.6 and np.isnan(model.cv_score_)


def test_importances_in_the_report_are_in_its_metric():
    model = quick(AutoEnsRegressor).fit(*customers(1000))
    shown = re.search(r'Rise in RMSE when.*?class="amount">(\d+)', model.report())
    assert int(shown[1]) == pytest.approx(100 * (np.sqrt(1 + model.importances_.importance[0]) - 1), abs=1)


@pytest.mark.parametrize("recipe", ["stacking", "blending"])
def test_a_metalearners_members_have_their_real_shares(recipe):
    X, y = customers(600)
    model = AutoEnsRegressor(None, recipe=recipe, learners=[DummyRegressor(), "linear"], n_jobs=1, tracking=False)
    assert model.fit(X, y).weights_["linear"] > 0.8
    assert "linear has the largest say" in model.report()


@pytest.mark.parametrize("learner", ["extra-trees", "bagging", "pruned-bagging", "adaboost"])
def test_trees_learn_a_target_of_any_size(learner):
    X, y = customers(200)
    small = {"name": learner, "params": {"n_estimators": 20}}
    usual, *others = (SuperLearnerRegressor([small], cv=2).fit(X, own).score(X, own) for own in (y, y * 1e-9, y + 1e10))
    assert others == pytest.approx([usual] * 2, abs=0.05)


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.seen_ = X
        return self

    def predict(self, X):
        self.asked_ = X
        return np.zeros(len(X))


def test_an_own_estimator_gets_the_callers_own_values():
    X = np.column_stack([np.arange(100), np.random.default_rng(0).normal(size=100)])
    assert SuperLearnerRegressor([LinearRegression()]).fit(X, X.sum(axis=1)).score(X, X.sum(axis=1)) > 0.9999

    frame = pd.DataFrame(
        {
            "id": np.arange(40),
            "price": ["$1,200", "$3"] * 20,
            "sex": pd.Categorical(["Male", "male"] * 20),
            "day": pd.date_range("2024-01-01", periods=40),
            "size": np.linspace(1, 2, 40),
        }
    )
    model = SuperLearnerRegressor([Recorder()], cv=2).fit(frame, frame["size"])
    own = model.predictor_.ensemble.members[0].models[0].estimator
    pd.testing.assert_frame_equal(own.seen_, frame)
    model.predict(gappy := frame.assign(size=frame["size"].mask(frame.index == 3)))
    pd.testing.assert_frame_equal(own.asked_, gappy)
    model.predictor_.answer(frame.to_csv(index=False).encode())
    pd.testing.assert_frame_equal(own.asked_, frame)


def test_an_own_estimator_gets_its_types_back_from_text():
    frame = pd.DataFrame(
        {
            "grade": pd.Categorical(["mid", "low", "high", "low"] * 10, ["low", "mid", "high"], ordered=True),
            "at": pd.date_range("2024-01-01", periods=40, freq="5h", tz="America/New_York"),
            "wait": pd.to_timedelta(np.arange(40) % 5, "h"),
            "count": np.arange(40) % 7,
            "size": np.linspace(1, 2, 40),
        }
    )
    model = SuperLearnerRegressor([Recorder()], cv=2).fit(frame, frame["size"]).predictor_
    model.answer(frame[:2].to_csv(index=False).encode())
    pd.testing.assert_frame_equal(model.ensemble.members[0].models[0].estimator.asked_, frame[:2])
    model.predict(frame[:2].assign(wait="P0DT2H0M0S"))
    assert model.ensemble.members[0].models[0].estimator.asked_["wait"].tolist() == [pd.Timedelta(hours=2)] * 2


def test_one_rows_gap_does_not_change_what_an_own_estimator_says_of_another():
    X = pd.DataFrame(np.random.default_rng(0).normal(50, 5, (100, 2)), columns=["a", "b"])
    filling = make_column_transformer((SimpleImputer(strategy="constant"), ["a"]), remainder="passthrough")
    model = SuperLearnerRegressor([make_pipeline(filling, LinearRegression())], cv=2).fit(X, X.a + X.b)
    rows = pd.DataFrame({"a": [np.nan, 50], "b": [51, np.nan]})
    assert model.predict(rows)[0] == pytest.approx(model.predict(rows[:1])[0]) == pytest.approx(51, abs=0.1)


@pytest.mark.parametrize(
    ("options", "positive"),
    [({"metric": f1_score}, "fraud"), ({"metric": make_scorer(f1_score, pos_label="legit")}, "legit")],
)
def test_your_own_metric_is_of_the_positive_class(options, positive):
    table = frauds(1500, 0)
    model = quick(autoens.AutoEnsClassifier, **options).fit(table[["x"]], table.y)
    assert model.pos_label_ == positive
    assert model.cv_score_ == pytest.approx(f1_score(table.y, model.predict(table), pos_label=positive), abs=0.05)
