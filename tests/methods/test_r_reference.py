"""Every number that R's SuperLearner and subsemble gave, within the tolerances of r/README.md."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from tasks import objective_of

import autoens
from autoens_plugins.combiners.super_learner import cc_nloglik

FOLDER = Path(__file__).parent / "r"
TRAIN, NEW = pd.read_csv(FOLDER / "train.csv"), pd.read_csv(FOLDER / "new.csv").to_numpy()
X = TRAIN[["x1", "x2", "x3", "x4", "x5"]].to_numpy()
SUPER, NESTED, SUBSEMBLE = (
    json.loads((FOLDER / f"{name}.json").read_text()) for name in ("super_learner", "cv_super_learner", "subsemble")
)
TOLERANCES = {"NNLS": 1e-9, "CC_LS": 1e-6, "NNloglik": 2e-5, "CC_nloglik": 2e-5}


def close(actual, expected, tolerance):
    assert_allclose(np.asarray(actual, float), np.asarray(expected, float), rtol=0, atol=tolerance)


def on(columns, estimator):
    return make_pipeline(make_column_transformer(("passthrough", columns)), estimator)


def estimator(kind, case, **settings):
    gaussian = case["family"] == "gaussian"
    linear = LinearRegression() if gaussian else LogisticRegression(alpha=0, solver="newton-cholesky", tol=1e-12)
    library = {
        "mean": DummyRegressor(),
        "lin12": on([0, 1], linear),
        "lin34": on([2, 3], linear),
        "linall": linear,
        "knn9": on([0, 1, 2], KNeighborsRegressor(9)),
        "linall_corP": make_pipeline(autoens.Screen("cor-p"), linear),
        "linall_corRank": make_pipeline(autoens.Screen("cor-rank"), linear),
    }
    learners = [(name, library[name]) for name in case["learners"]]
    return getattr(autoens, kind + ("Regressor" if gaussian else "Classifier"))(learners, **settings)


def target(case):
    return TRAIN["y_reg" if case["family"] == "gaussian" else "y_bin"]


def fitted(kind, case, **settings):
    model = estimator(kind, case, cv=PredefinedSplit(TRAIN[case.get("fold_column", "fold")]), **settings)
    return model.fit(X, target(case), TRAIN["weight"] if case["weighted"] else None)


def predictions(model):
    return model.predictor_.output(NEW)[:, -1]


def each_members_predictions(model):
    return model.predictor_.ensemble.level_one(model.predictor_.schema.encode(NEW, source=True))[:, :, -1].T


@pytest.mark.parametrize(
    ("name", "method"),
    [(name, method) for name, case in SUPER.items() for method in case["methods"] if "replicated" not in method],
)
def test_super_learner(name, method):
    case = SUPER[name]
    model, expected = fitted("SuperLearner", case, method=method), case["methods"][method]
    close(model.oof_, pd.read_csv(FOLDER / case["z_file"]), 1e-9)
    close(each_members_predictions(model), np.array(case["library_pred"])[:, model.weights_ > 0], 1e-9)
    close(model.cv_risk_, [np.inf if risk is None else risk for risk in expected["cv_risk"]], 1e-8)
    assert model.discrete_ == expected["discrete"]
    if method == "AUC":  # R's weights are wherever its optimiser stopped
        assert 1 - roc_auc_score(target(case), model.oof_ @ model.weights_) <= expected["ensemble_risk"] + 1e-8
        return
    if method == "CC_nloglik" and case["weighted"]:  # R drops the weights, unless rows are repeated
        expected = case["methods"]["CC_nloglik_replicated"]
    close(model.weights_, expected["coef"], TOLERANCES[method])
    close(predictions(model), expected["pred"], TOLERANCES[method])


def test_rs_weighted_cc_nloglik_is_what_dropping_the_weights_gives():
    case = SUPER["binomial_weighted"]
    columns = pd.read_csv(FOLDER / case["z_file"]).to_numpy().T[:, :, None]
    task = autoens.plugin.Task.of_target(target(case).to_numpy(), objective_of(2))
    level = autoens.LevelOne(autoens.plugin.two_sided(columns), task, autoens.plugin.METRICS["log_loss"])
    close(cc_nloglik(level).weights, case["methods"]["CC_nloglik"]["coef"], 2e-5)


@pytest.mark.parametrize("name", SUPER)
def test_the_discrete_super_learner_is_the_refitted_learner_of_least_risk(name):
    case = SUPER[name]
    chosen = case["learners"].index(case["methods"]["NNLS"]["discrete"])
    model = fitted("SuperLearner", case, method="discrete")
    close(predictions(model), np.array(case["library_pred"])[:, chosen], 1e-9)


@pytest.mark.parametrize("screener", ["corP", "corRank"])
def test_screeners_keep_the_same_columns(screener):
    screen = autoens.Screen(screener.lower().replace("cor", "cor-")).fit(TRAIN.iloc[:, :5], TRAIN["y_reg"])
    assert list(screen.get_feature_names_out()) == SUPER["gaussian_screen"]["kept_columns"][screener]


class ByPosition:
    def split(self, X, y):
        return PredefinedSplit(np.arange(len(y)) % 4).split()


@pytest.mark.parametrize("name", NESTED)
def test_nested_cross_validation(name):
    case, outer = NESTED[name], PredefinedSplit(TRAIN["fold"])
    recipes, metric = {"sl": estimator("SuperLearner", case, cv=ByPosition())}, "mse" if name == "gaussian" else "brier"
    found = autoens.compare(X, target(case), recipes, metric=metric, cv=outer, tracking=False)
    close(found.weights["sl"].reindex(columns=case["learners"], fill_value=0), case["coef"], 1e-9)
    close(found.predictions["sl"][:, -1], np.array(case["sl_pred"])[found.rows], 1e-9)
    close(found.predictions["sl/discrete"][:, -1], np.array(case["discrete_pred"])[found.rows], 1e-9)
    entries = ["sl", *(f"sl/{row}" for row in case["summary"]["rows"][1:])]
    for ours, theirs in (("fold_mean", "ave"), ("fold_min", "min"), ("fold_max", "max")):
        close(found.table.loc[entries, ours], case["summary"][theirs], 1e-9)
    losses = np.array([found.predictions[entry][:, -1] - target(case).to_numpy()[found.rows] for entry in entries]) ** 2
    close(losses.std(axis=1, ddof=1) / np.sqrt(len(X)), case["summary"]["se"], 1e-9)


@pytest.mark.parametrize("method", ["glm", "nnls"])
@pytest.mark.parametrize("name", SUBSEMBLE)
def test_subsemble(name, method):
    case = SUBSEMBLE[name]
    model = fitted("Subsemble", case, method=method, subsets=TRAIN["subset"], mode=case["multi_type"])
    expected = case["meta"][method]
    assert list(model.oof_.columns) == case["columns"]
    close(model.oof_, pd.read_csv(FOLDER / case["z_file"]), 1e-9)
    own = each_members_predictions(model).clip(*case["y_range"])
    close(own, np.array(case["sub_pred"])[:, model.weights_ != 0], 1e-9)
    close(model.weights_, expected.get("coef") or np.divide(expected["raw_coef"], sum(expected["raw_coef"])), 1e-8)
    close(model.intercept_, expected.get("intercept", 0), 1e-8)
    close(predictions(model), expected["pred"], 1e-8)
