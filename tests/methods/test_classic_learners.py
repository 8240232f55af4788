"""The classic learners keep the contract, and their plain models predict as scikit-learn's do."""

from dataclasses import replace

import numpy as np
import pytest
from method_tables import KINDS
from numpy.testing import assert_allclose
from sklearn import ensemble, gaussian_process, kernel_ridge, neighbors, neural_network, svm, tree
from tasks import objective_of

import autoens
from autoens.core.stopping import Deadline
from autoens.registry import registry
from autoens.testing import check_learner, sample_task
from autoens_plugins.classics import kernels

pytestmark = pytest.mark.filterwarnings("ignore:The optimal value found")

SEED = 7
SMALLER = {
    "kernel-ridge": {},
    "svm": {},
    "gaussian-process": {"per_column": False},
    "nearest-neighbours": {},
    "mlp": {"epochs": 20, "width": 32},
    "adaboost": {"n_estimators": 8},
    "decision-tree": {},
    "bagging": {"n_estimators": 8},
    "pruned-bagging": {"n_estimators": 8},
    "random-forest": {"n_estimators": 8},
    "extra-trees": {"n_estimators": 8},
}


@pytest.mark.parametrize("name", SMALLER)
def test_contract(name):
    learner = registry().learner(name)
    check_learner(replace(learner, defaults=learner.defaults | SMALLER[name]))


@pytest.fixture(params=KINDS, scope="module")
def tasks(request):
    task = sample_task(request.param)
    return task.take(slice(250)), task.take(slice(250, None))


def ours(name, train, clock=None, **params):
    learner = registry().learner(name)
    return learner.fit(autoens.Job(train, params=learner.defaults | params, seed=SEED, clock=clock or Deadline()))


def theirs(module, stem, task, **params):
    return getattr(module, stem + ("Classifier" if task.n_classes else "Regressor"))(**params)


def output(estimator, X):
    return estimator.predict_proba(X) if hasattr(estimator, "classes_") else estimator.predict(X)[:, None]


def test_decision_tree(tasks):
    train, new = tasks
    expected = theirs(tree, "DecisionTree", train, max_depth=10, min_samples_leaf=10, random_state=SEED)
    expected.fit(train.rows.values, train.y)
    assert_allclose(ours("decision-tree", train).predict(new.rows), output(expected, new.rows.values), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "stem", "params"),
    [
        ("bagging", "Bagging", {"max_features": 0.7, "max_samples": 0.6}),
        ("random-forest", "RandomForest", {"max_features": 0.7}),
        ("extra-trees", "ExtraTrees", {"max_features": 0.7, "bootstrap": True}),
    ],
)
def test_forests_with_their_out_of_bag_scores_and_importances(tasks, name, stem, params):
    train, new = tasks
    params = params | {"n_estimators": 40, "oob_score": True}
    model = ours(name, train, **params)
    expected = theirs(ensemble, stem, train, random_state=SEED, **params).fit(train.rows.values, train.y)
    assert_allclose(model.predict(new.rows), output(expected, new.rows.values), atol=1e-5)
    assert model.oob_score == pytest.approx(expected.oob_score_, abs=1e-5)
    if name != "bagging":
        assert_allclose(model.importances, expected.feature_importances_)


def test_nearest_neighbours(tasks):
    train, new = tasks
    for weights in ("uniform", "distance"):
        expected = theirs(neighbors, "KNeighbors", train, n_neighbors=15, weights=weights).fit(
            train.rows.dense, train.y
        )
        found = ours("nearest-neighbours", train, weights=weights).predict(new.rows)
        assert_allclose(found, output(expected, new.rows.dense), atol=1e-4)


def test_mlp(tasks):
    train, new = tasks
    settings = {"hidden_layer_sizes": [96, 96], "alpha": 0.01, "learning_rate_init": 0.003}
    expected = theirs(neural_network, "MLP", train, random_state=np.random.RandomState(SEED), **settings)
    mean, scale = (0, 1) if train.n_classes else (train.y.mean(), train.y.std())
    for _ in range(5):
        classes = [np.arange(train.n_classes)] if train.n_classes else []
        expected.partial_fit(train.rows.dense, (train.y - mean) / scale, None, *classes)
    found = ours("mlp", train, epochs=5).predict(new.rows)
    assert_allclose(found, mean + scale * output(expected, new.rows.dense), atol=1e-4)


def test_adaboost(tasks):
    train, new = tasks
    stump = theirs(tree, "DecisionTree", train, max_depth=1)
    expected = theirs(ensemble, "AdaBoost", train, estimator=stump, n_estimators=20, learning_rate=0.5)
    seen, unseen = (np.where(np.isnan(t.rows.values), [*t.rows.layout.center, -1], t.rows.values) for t in tasks)
    expected.set_params(random_state=SEED).fit(seen, train.y)
    found = ours("adaboost", train, n_estimators=20).predict(new.rows)
    assert_allclose(found.argmax(axis=1) if train.n_classes else found[:, 0], expected.predict(unseen), atol=1e-5)


def from_scores(scores, train, sharpness):
    if not train.n_classes:
        return train.base_rate + train.y.std() * scores
    return autoens.plugin.linked(sharpness * scores, train.objective.link)


def test_support_vector_machine(tasks):
    train, new = tasks
    settings = {"C": 2, "gamma": 0.7 / train.rows.dense.var(axis=0).sum()}
    if train.n_classes:
        scored = [1] if train.n_classes == 2 else range(train.n_classes)
        scores = [
            svm.SVC(**settings).fit(train.rows.dense, train.y == k).decision_function(new.rows.dense) for k in scored
        ]
    else:
        standard = (train.y - train.y.mean()) / train.y.std()
        scores = [svm.SVR(**settings).fit(train.rows.dense, standard).predict(new.rows.dense)]
    assert_allclose(ours("svm", train).predict(new.rows), from_scores(np.transpose(scores), train, 2), atol=0.01)


def test_kernel_ridge():
    train, new = (task := sample_task("regression")).take(slice(250)), task.take(slice(250, None))
    expected = kernel_ridge.KernelRidge(0.3, kernel="rbf", gamma=0.5 / train.rows.dense.var(axis=0).sum())
    centered = expected.fit(train.rows.dense.astype(float), train.y - train.y.mean()).predict(new.rows.dense)
    assert_allclose(ours("kernel-ridge", train).predict(new.rows)[:, 0], train.y.mean() + centered, atol=1e-3)


def test_gaussian_process(monkeypatch):
    train, new = (task := sample_task("regression")).take(slice(150)), task.take(slice(150, None))
    processes = []

    def remembered(*arguments, **settings):
        processes.append(gaussian_process.GaussianProcessRegressor(*arguments, **settings))
        return processes[-1]

    monkeypatch.setattr(kernels, "GaussianProcessRegressor", remembered)
    found = ours("gaussian-process", train).predict(new.rows)
    posterior = processes[0].predict(new.rows.dense * np.sqrt(0.5 / train.rows.dense.var(axis=0).sum()))
    assert_allclose(found, from_scores(posterior[:, None], train, 1), atol=0.01)


@pytest.mark.parametrize("name", SMALLER)
def test_weights_decide_between_rows_that_disagree(name):
    X, y = np.tile(np.random.default_rng(0).normal(size=(60, 2)), (2, 1)), np.repeat([0.0, 1.0], 60)
    task = autoens.plugin.Task(autoens.plugin.Rows.of_numbers(X), y, objective_of(0), weight=np.repeat([1.0, 20.0], 60))
    without_draws = {"bootstrap": False} if name == "bagging" else {}
    assert ours(name, task, **SMALLER[name], **without_draws).predict(task.rows).mean() > 0.7


@pytest.mark.parametrize("name", ["bagging", "pruned-bagging", "adaboost"])
def test_the_clock_keeps_the_trees_that_are_done(name):
    model = ours(name, sample_task("binary"), Deadline(expires_at_check=2), n_estimators=500)
    assert 2 <= len(model.sizes) < 100


@pytest.mark.parametrize("name", ["kernel-ridge", "svm", "gaussian-process"])
def test_kernel_learners_fit_a_sample_of_many_rows(name):
    X = np.random.default_rng(0).normal(size=(100_000, 2))
    learner, task = (
        registry().learner(name),
        autoens.plugin.Task(autoens.plugin.Rows.of_numbers(X), np.sin(X[:, 0]), objective_of(0)),
    )
    model = learner.fit(autoens.Job(task, params=dict(learner.defaults), effort=0.02))
    assert model.centers.shape[1] < 1000
    assert np.abs(model.predict(task.rows.take(slice(500)))[:, 0] - task.y[:500]).mean() < 0.1
