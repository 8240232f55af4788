import logging
import os
import pickle
import random
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import customers, quick
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import autoens

EXCUSED = {
    "check_sample_weight_equivalence_on_dense_data": "repeating rows changes the folds, as in any cross-validation",
    "check_sample_weight_equivalence_on_sparse_data": "the same",
    "check_supervised_y_2d": "a column of targets is accepted without a warning",
}


@pytest.mark.parametrize("kind", [autoens.AutoEnsClassifier, autoens.AutoEnsRegressor])
def test_scikit_learns_checks(kind):
    results = check_estimator(quick(kind), expected_failed_checks=EXCUSED, on_fail=None, on_skip=None)
    assert {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"} == {}
    assert len(results) > 40


def test_pipeline_cross_val_score_and_pickle(classifier):
    X, signal = customers()
    assert cross_val_score(make_pipeline(FunctionTransformer(), quick()), X, signal > 0, cv=2, n_jobs=2).min() > 0.75
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(classifier)).predict_proba(X), classifier.predict_proba(X))


def test_names_and_own_estimators_mix():
    X, signal = customers()
    by_name = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["plan"]), ("passthrough", ["age"])), LogisticRegression()
    )
    model = quick(learners=["lightgbm", ("by-name", by_name), LogisticRegression(), LinearSVC()]).fit(X, signal > 0)
    board = model.leaderboard_.set_index("name")
    assert set(board.index) == {"lightgbm", "by-name", "logisticregression", "linearsvc"}
    assert (board.status == "finished").all() and (board.score > 0.8).all()


@pytest.mark.parametrize("labels", [[False, True], [1, 2], [-1, 1], ["no", "NA"], [1.0, 3.0]])
def test_labels_come_back_as_given(labels):
    X, signal = customers(100)
    y = np.array(labels)[(signal > 0).astype(int)]
    predicted = quick().fit(X, y).predict(X)
    assert predicted.dtype == y.dtype and (predicted == y).mean() > 0.8


@pytest.mark.parametrize("shape", [(200, 5000), (100, 1), (12, 3)])
def test_odd_shapes_give_a_model(shape):
    X = np.random.default_rng(0).normal(size=shape)
    model = autoens.AutoEnsClassifier(2, tracking=False).fit(X, X[:, 0] > 0)
    assert "failed" not in set(model.leaderboard_.status)
    assert np.isfinite(model.predict_proba(X)).all()


COLUMNS = {
    "float": lambda rng, n: rng.normal(size=n),
    "wild": lambda rng, n: rng.choice([np.inf, -np.inf, 1e300, np.nan, 0, 1.5], n),
    "nullable": lambda rng, n: pd.array(rng.choice([1, 2, 30, None], n), "Int64"),
    "bool": lambda rng, n: rng.random(n) < 0.5,
    "category": lambda rng, n: pd.Categorical(rng.choice(["a", "b", "é", None], n)),
    "text": lambda rng, n: [" ".join(rng.choice(["red", "slow", "fox", "very", "good"], 6)) for _ in range(n)],
    "date": lambda rng, n: pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(rng.integers(9999, size=n), "h"),
    "mixed": lambda rng, n: np.array([1, "one", 2.5, None], object)[rng.integers(4, size=n)],
    "constant": lambda rng, n: np.ones(n),
}
EVERY_KIND = """
learners = [
    "linear", "kernel",
    { name = "engineered", params = { rounds = 10 } },
    { name = "xgboost", params = { rounds = 5 } },
    { name = "network", effort = 0.01 },
]
[plan]
folds = 2
"""


@settings(max_examples=20, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6), st.integers(12, 150), st.sampled_from([0, 2, 4])
)
def test_any_mixed_table(kinds, count, n_classes):
    rng = np.random.default_rng(count)
    X = pd.DataFrame({f"{kind} {at}": COLUMNS[kind](rng, count) for at, kind in enumerate(kinds)})
    y = np.arange(count) % n_classes if n_classes else rng.normal(size=count)
    model = quick(autoens.AutoEnsClassifier if n_classes else autoens.AutoEnsRegressor, EVERY_KIND).fit(X, y)
    assert not model.leaderboard_.cause.any()
    output, order = model.predictor_.output(X), rng.permutation(count)
    assert np.isfinite(output).all()
    np.testing.assert_allclose(model.predictor_.output(X.iloc[order, ::-1]), output[order], atol=1e-12)
    np.testing.assert_allclose(model.predictor_.output(X.iloc[[3]]), output[[3]], atol=1e-12)
    model.save("model.autoens")
    np.testing.assert_array_equal(autoens.load("model.autoens").output(X), output)


def test_the_hosts_state_is_unchanged_and_nothing_is_printed(classifier, capfd):
    def state():
        loggers = (logging.root.level, list(logging.root.handlers))
        return random.getstate(), np.random.get_state()[1].tolist(), dict(os.environ), list(warnings.filters), loggers

    X, signal = customers()
    before = state()
    autoens.AutoEnsClassifier(2, learners=["linear", "lightgbm"], tracking=False).fit(X, signal > 0)
    assert state() == before
    assert capfd.readouterr() == ("", "")


def test_a_script_with_no_guard_that_already_used_openmp_starts_once(folder):
    (folder / "script.py").write_text(
        "import lightgbm, numpy as np, autoens\n"
        "print('started')\n"
        "X = np.random.default_rng(0).normal(size=(300, 3))\n"
        "lightgbm.train({'num_threads': 2, 'verbose': -1}, lightgbm.Dataset(X, X[:, 0]), 5)\n"
        "model = autoens.AutoEnsRegressor(2, learners=['lightgbm'], tracking=False).fit(X, X.sum(1))\n"
        "print(model.score(X, X.sum(1)) > 0.9)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=90)
    assert (done.stdout, done.stderr) == ("started\nTrue\n", "")


def test_class_weights_go_by_the_users_labels():
    X, signal = customers()
    own = LogisticRegression(class_weight={1: 1000})
    model = autoens.SuperLearnerClassifier([own], cv=2, n_jobs=1).fit(X[["usage"]], np.digitize(signal, [-1, 1]) + 1)
    assert set(model.predict(X[["usage"]])) == {1}


def test_an_own_estimator_survives_infinity_in_new_rows():
    X, signal = customers()
    model = quick(learners=[LogisticRegression()]).fit(X[["age", "usage"]], signal > 0)
    assert np.isfinite(model.predict_proba(X.assign(age=np.inf))).all()
