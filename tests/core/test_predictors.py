"""The compiled predictors against the libraries that grew the models, and against plain NumPy."""

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from tasks import objective_of

import autoens
from autoens.core.rows import Layout, Rows
from autoens_plugins.boosters import lightgbm as lightgbm_plugin
from autoens_plugins.boosters import xgboost as xgboost_plugin
from autoens_plugins.boosters.rounds import Rounds
from autoens_plugins.catboost import fit as catboost_plugin

LEVELS = [5, 90]
seeds = pytest.mark.parametrize("seed", range(3))
classes = pytest.mark.parametrize("n_classes", [0, 2, 4])


def rounds_for(seed, n_classes, count=1500):
    """The first number has no gaps in training; the others and both categories do."""
    rng = np.random.default_rng(seed)
    values = np.column_stack([rng.normal(size=(count, 3)).round(2), rng.integers(LEVELS, size=(count, 2))])
    signal = values[:, 0] + np.sin(3 * values[:, 1]) + values[:, 3] % 2 + values[:, 4] % 3 + rng.normal(size=count)
    values[:, 1:][rng.random((count, 4)) < 0.1] = np.nan
    signal += np.isnan(values[:, 3]) * rng.choice([-3, 3])
    values = values.astype(np.float32)
    rows = Rows(values, Layout.measure(values[:, :3], LEVELS, np.arange(5), []))
    y = np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes)) if n_classes else signal
    job = autoens.Job(
        autoens.plugin.Task(rows, y, objective_of(n_classes)), params={"rounds": 15, "learning_rate": 0.2}
    )
    rounds = Rounds(job, 1e-3)
    rounds.best = 15
    return rounds, rows


def awkward(rows, trees, seed, infinity=np.inf):
    """Rows with gaps, unseen codes, infinities, and numbers at and beside the trees' own thresholds."""
    rng, values = np.random.default_rng(seed), rows.values[:700].copy()
    for row, split in enumerate(rng.choice(np.flatnonzero(trees.feature < 3), 600)):
        towards = trees.threshold[split] + np.float32(row % 3 - 1)
        values[row, trees.feature[split]] = np.nextafter(trees.threshold[split], towards).clip(-1e30, 1e30)
    chance = rng.random(values.shape)
    values[chance < 0.05] = np.nan
    values[:, :3][chance[:, :3] > 0.97] = infinity
    values[:, :3][(chance[:, :3] > 0.94) & (chance[:, :3] <= 0.97)] = -infinity
    values[:, 3][chance[:, 3] > 0.95] = 40
    return Rows(values, rows.layout)


def assert_matches(model, rows, expected, tolerance=2e-5):
    batch = model.predict(rows)
    np.testing.assert_allclose(batch, expected, atol=tolerance)
    alone = np.vstack([model.predict(rows.take(slice(row, row + 1))) for row in range(0, len(rows), 7)])
    np.testing.assert_allclose(alone, batch[::7], atol=1e-12)


def from_margin(rounds, margin):
    return autoens.plugin.linked(rounds.base + rounds.scale * margin.reshape(len(margin), -1), rounds.link)


@classes
@pytest.mark.parametrize(("seed", "leaves"), [(0, 7), (1, 70), (2, 400)])
def test_lightgbm(seed, leaves, n_classes):
    rounds, rows = rounds_for(seed, n_classes)
    params = {"objective": {0: "l2", 2: "binary", 4: "multiclass"}[n_classes], "num_class": rounds.outputs}
    params |= {"num_leaves": leaves, "min_data_in_leaf": 1, "min_data_per_group": 5, "verbose": -1, "num_threads": 1}
    booster = lightgbm.train(
        params, lightgbm.Dataset(rows.values, rounds.labels(rounds.job.train), categorical_feature=[3, 4]), 15
    )
    trees = lightgbm_plugin.to_trees(booster.model_to_string(), rounds)
    assert trees.is_category.any()
    new = awkward(rows, trees, seed)
    assert_matches(trees, new, from_margin(rounds, booster.predict(new.values, raw_score=True, num_threads=1)))


@seeds
@classes
def test_xgboost(seed, n_classes):
    rounds, rows = rounds_for(seed, n_classes)
    params = {"objective": {0: "reg:squarederror", 2: "binary:logistic", 4: "multi:softprob"}[n_classes], "nthread": 1}
    params |= {"max_cat_to_onehot": 8} | ({"num_class": 4} if n_classes == 4 else {})
    booster = xgboost.train(
        params, xgboost_plugin.matrix(rounds.job.train, rounds, label=rounds.labels(rounds.job.train)), 15
    )
    trees = xgboost_plugin.to_trees(booster, rounds)
    assert trees.is_category.any()
    new = awkward(rows, trees, seed, infinity=1e30)  # XGBoost refuses infinity, and tables clip it to this
    margin = booster.predict(
        xgboost_plugin.matrix(autoens.plugin.Task(new, np.zeros(len(new)), objective_of(0)), rounds), output_margin=True
    )
    assert_matches(trees, new, from_margin(rounds, margin.reshape(len(new), -1) - rounds.start(1)))


@classes
def test_catboost(n_classes):
    rounds, rows = rounds_for(0, n_classes)
    params = {"loss_function": {0: "RMSE", 2: "Logloss", 4: "MultiClass"}[n_classes], "iterations": 15}
    model = catboost.CatBoost(params | {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1})
    trees = catboost_plugin.to_trees(model.fit(rows.values, rounds.labels(rounds.job.train)), rounds)
    new = awkward(rows, trees, 0)
    assert_matches(trees, new, from_margin(rounds, model.predict(new.values, "RawFormulaVal")))


@seeds
@pytest.mark.parametrize(("kind", "n_classes"), [(RandomForestClassifier, 4), (ExtraTreesRegressor, 0)])
def test_forests(seed, kind, n_classes):
    rounds, rows = rounds_for(seed, n_classes)
    forest = kind(6, random_state=seed, min_samples_leaf=1 + 10 * seed).fit(rows.values, rounds.job.train.y)
    grown = [member.tree_ for member in forest.estimators_]
    base = np.zeros(n_classes or 1)
    trees = autoens.Trees.from_nodes(grown, [tree.value[:, 0] / 6 for tree in grown], base, "identity")
    new = awkward(rows, trees, seed, infinity=1e30)
    expected = forest.predict_proba(new.values) if n_classes else forest.predict(new.values)[:, None]
    assert_matches(trees, new, expected)


@pytest.mark.parametrize("shape", ["laplace", "matern", "gaussian", "manhattan"])
def test_kernel(shape):
    rng, (_, rows) = np.random.default_rng(0), rounds_for(0, 0, 300)
    projection = rng.normal(size=(rows.dense.shape[1], 5)).astype(np.float32) / 4
    centers, coefficients, cut = rng.normal(size=(2, 50, 5)), rng.normal(size=(2, 50, 3)), rng.normal(size=(1, 6))
    model = autoens.Kernel(projection, cut, centers, coefficients, np.arange(3.0), shape, "identity")
    points = rows.dense @ projection
    distances = np.array(
        [cdist(points, cell, "cityblock" if shape == "manhattan" else "euclidean") for cell in centers]
    )
    near = np.exp(-(distances**2) if shape == "gaussian" else -distances) * (1 + distances * (shape == "matern"))
    by_cell = near @ coefficients + np.arange(3.0)
    assert_matches(model, rows, np.where(points @ cut[:, :5].T > cut[0, 5], by_cell[1], by_cell[0]), 1e-4)


def test_a_sum_of_kernels_on_a_curve():
    rng, (_, rows) = np.random.default_rng(0), rounds_for(0, 0, 300)
    knots, table = np.float32([[-1, 0, 1]]), np.float32([[0], [2], [-1], [1], [0]])
    curves = autoens.plugin.Embedding(np.array([1]), knots, np.array([0, 4]), table)
    projection = rng.normal(size=(rows.dense.shape[1] + 1, 8)).astype(np.float32) / 4
    centers, coefficients = rng.normal(size=(1, 50, 8)), rng.normal(size=(1, 50, 1))
    model = autoens.Kernel(
        projection, np.zeros((0, 9)), centers, coefficients, np.zeros(1), "laplace", "identity", (0.3,), curves
    )
    curved = np.nan_to_num(np.interp(rows.values[:, 1], knots[0], table[1:4, 0]))
    points = np.column_stack([rows.dense, curved]) @ projection
    first, second = (np.exp(-cdist(points[:, own], centers[0][:, own])) for own in (slice(4), slice(4, 8)))
    assert_matches(model, rows, (first + 0.3 * second) @ coefficients[0], 1e-4)


def test_network():
    rng, (_, rows) = np.random.default_rng(0), rounds_for(0, 0, 300)
    knots, table = np.float32([[-1, -0.5, 0.25, 1]]), rng.normal(size=(10, 2)).astype(np.float32)
    embedding = autoens.plugin.Embedding(np.array([1, 3]), knots, np.array([0, 5, 9]), table)
    number, code = rows.values[:, 1], rows.codes[:, 0]
    curves = np.where(
        np.isnan(number)[:, None], table[0], np.transpose([np.interp(number, knots[0], at) for at in table[1:5].T])
    )
    inputs = np.hstack([rows.scaled, curves, table[5 + np.where(code < 3, code + 1, 0)]])
    weights = tuple(rng.normal(size=shape).astype(np.float32) for shape in ((inputs.shape[1], 19), (19, 3)))
    biases = tuple(rng.normal(size=len(layer.T)).astype(np.float32) for layer in weights)
    expected = autoens.plugin.softmax(np.maximum(inputs @ weights[0] + biases[0], 0) @ weights[1] + biases[1])
    assert_matches(autoens.Network(embedding, weights, biases, "softmax"), rows, expected)


def test_trees_that_point_outside_themselves_are_refused():
    one, no = np.ones(1, np.int32), np.zeros(1, bool)
    trees = autoens.Trees(
        one, one - 1, one, np.zeros(1), np.int32([[-1, 7]]), no, no, np.zeros((2, 1)), np.zeros(1), "identity"
    )
    with pytest.raises(autoens.AutoEnsError, match="do not fit together"):
        trees.predict(rounds_for(0, 0, 20)[1])
