from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from samples import quick
from scipy.spatial.distance import cdist
from sklearn.linear_model import HuberRegressor, LogisticRegression

import autoens
from autoens.registry import registry
from autoens.testing import check_learner
from autoens_plugins.kernel.leave_one_out import OFFSET, LeaveOneOut

BUILT_IN = sorted(set(registry().learners) - set(registry().third_party_learners))


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_learner_keeps_the_contract(name):
    check_learner(registry().learners[name])


def test_from_sklearn_keeps_the_contract():
    check_learner(autoens.from_sklearn("plain", classifier=LogisticRegression(), regressor=HuberRegressor()))


def test_check_learner_names_the_broken_promise():
    lazy = autoens.Learner("lazy", lambda job: autoens.plugin.Constant(job.train.base_rate))
    with pytest.raises(AssertionError, match="beat the base rate"):
        check_learner(lazy)
    linear = registry().learners["linear"]
    restless = replace(linear, fit=lambda job: linear.fit(replace(job, params={"alpha": np.random.rand() + 1})))
    with pytest.raises(AssertionError, match="same model for the same seed"):
        check_learner(restless)


def score_of(learner, X, y, kind=autoens.AutoEnsClassifier):
    return quick(kind, f'learners = ["{learner}"]\n[plan]\nholdout = 0.3').fit(X, y).cv_score_


def test_engineered_features_find_a_cross_of_two_large_categories():
    rng = np.random.default_rng(0)
    pairs = rng.integers(80, size=(900, 2))[rng.integers(900, size=6000)]
    y = rng.random(6000) < rng.choice([0.1, 0.9], size=(80, 80))[pairs[:, 0], pairs[:, 1]]
    X = pd.DataFrame(pairs).astype(str).radd("code ").assign(noise=rng.normal(size=6000))
    assert score_of("engineered", X, y) > max(0.8, score_of("linear", X, y) + 0.1)


def test_target_means_do_not_leak():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": rng.integers(1000, size=3000).astype(str)}).radd("c").assign(x=rng.normal(size=3000))
    assert abs(score_of("engineered", X, rng.integers(2, size=3000)) - 0.5) < 0.05


def test_kernel_learns_which_direction_matters():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 20))
    y = np.square(X[:, :5].sum(axis=1)) / 5
    text = 'learners = [{ name = "kernel", params = { diagonal = false, iterations = %d } }]'
    plain, learned = (quick(autoens.AutoEnsRegressor, text % count).fit(X, y).cv_score_ for count in (1, 4))
    assert learned < 0.5 * plain


def test_a_sum_of_kernels_finds_fine_detail_in_two_columns_beside_a_trend_in_the_others():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(3000, 10))
    terrain = sum(np.sin(pitch * X[:, 0] + 1) * np.sin(pitch * X[:, 1] + 1) for pitch in (3, 6, 11))
    y = terrain + X[:, 2:].sum(axis=1) + 0.1 * rng.normal(size=3000)
    text = 'learners = [{ name = "kernel-sum", effort = 2, params = { kernels = %d } }]\n[plan]\nholdout = 0.3'
    one, three = (quick(autoens.AutoEnsRegressor, text % count).fit(X, y).cv_score_ for count in (1, 3))
    assert three < min(0.9 * one, 0.15)


@pytest.mark.parametrize("shape", ["laplace", "matern"])
def test_leave_one_out_gradients_match_refitting_without_each_row(shape):
    rng = np.random.default_rng(0)
    points, targets, weight = rng.normal(size=(2, 30, 3)), rng.normal(size=(30, 2)), rng.uniform(0.5, 2, 30)
    logs = np.log([1.0, 0.4, 0.2])  # two heights and the ridge

    def log_error(points, logs):
        distances = np.array([cdist(own, own) for own in points])
        kernels = np.exp(-distances) * (1 + distances * (shape == "matern"))
        matrix = np.tensordot(np.exp(logs[:2]), kernels, 1) + OFFSET + np.diag(np.exp(logs[2]) / weight)
        errors = [
            targets[row] - matrix[row, rest] @ np.linalg.solve(matrix[np.ix_(rest, rest)], targets[rest])
            for row, rest in enumerate(~np.eye(30, dtype=bool))
        ]
        return 30 * np.log(weight @ np.square(errors).sum(axis=1))

    by_points, *by_logs = LeaveOneOut(shape, robust=False).gradients(points, np.exp(logs[:2]), 0.2, targets, weight)
    for _ in range(3):
        move, grow = 1e-5 * rng.normal(size=points.shape), 1e-5 * rng.normal(size=3)
        change = (log_error(points + move, logs + grow) - log_error(points - move, logs - grow)) / 2
        assert np.vdot(by_points, move) + np.hstack(by_logs) @ grow == pytest.approx(change, rel=0.03)


def test_a_booster_learns_from_a_column_that_is_rarely_set():
    rare = np.arange(200) % 16 == 0
    X = np.column_stack([rare, np.random.default_rng(0).normal(size=200)])
    model = quick(text='learners = [{ name = "lightgbm", params = { min_data_in_leaf = 3 } }]').fit(X, rare)
    assert model.cv_score_ > 0.95


def test_a_booster_sees_flags_set_in_one_row_of_thousands():
    rng = np.random.default_rng(0)
    flags = np.column_stack([rng.permutation(120_000) < 25 for _ in range(10)])
    params = "{ rounds = 20, learning_rate = 0.5, feature_fraction = 1.0, min_data_in_leaf = 5 }"
    text = f'learners = [{{ name = "lightgbm", params = {params} }}]\nplan = {{ holdout = 0.1 }}'
    model = quick(autoens.AutoEnsRegressor, text).fit(flags * 1.0, flags.sum(axis=1) + 0.001 * rng.normal(size=120_000))
    assert model.predict(np.eye(10)).min() > 0.8


def test_a_hurried_booster_with_nothing_to_split_gives_the_mean():
    rng = np.random.default_rng(0)
    X = (rng.random((300, 40)) < 0.025) * 1.0
    y = X @ rng.normal(size=40)
    text = 'learners = [{ name = "lightgbm", effort = 0.02, params = { min_data_in_leaf = 20 } }]'
    np.testing.assert_allclose(quick(autoens.AutoEnsRegressor, text).fit(X, y).predict(X), y.mean(), atol=0.02)


def test_network_embeddings_fit_a_jagged_curve():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(1500, 3))
    y = np.sin(25 * X[:, 0]) + X[:, 1]
    assert score_of("network", X, y, autoens.AutoEnsRegressor) < 0.25 * y.std()


def test_free_text_is_used():
    rng = np.random.default_rng(0)
    words = rng.choice([f"word{chr(97 + at // 26)}{chr(97 + at % 26)}" for at in range(400)], size=(2000, 12))
    y = np.char.startswith(words, "worda").any(axis=1)
    assert score_of("linear", pd.DataFrame({"review": [" ".join(row) for row in words]}), y) > 0.9


def test_a_booster_screens_a_table_too_wide_for_its_effort():
    X = np.random.default_rng(0).normal(size=(300, 3000))
    model = quick(text='learners = [{ name = "lightgbm", effort = 0.1 }]').fit(X[:200], np.abs(X[:200, 2345]) > 0.7)
    assert model.score(X[200:], np.abs(X[200:, 2345]) > 0.7) > 0.9


def test_an_additive_model_finds_the_curves_and_drops_the_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(2400, 20))
    truth = np.sin(4 * X[:, 0]) + X[:, 1] ** 2
    y = truth[:400] + rng.normal(size=400) / 2
    entries = ('{ name = "additive", params = { pooling = 0.2 } }', '"lightgbm"')
    models = (quick(autoens.AutoEnsRegressor, f"learners = [{entry}]").fit(X[:400], y) for entry in entries)
    additive, boosted = (np.mean((model.predict(X[400:]) - truth[400:]) ** 2) for model in models)
    assert additive < 0.6 * boosted


@pytest.mark.parametrize("learner", ["kernel", "network"])
def test_whitening_shows_a_signal_in_the_small_differences_of_correlated_columns(learner):
    rng = np.random.default_rng(0)
    own = rng.normal(size=(1000, 12))
    X, y = 25 * rng.normal(size=(1000, 1)) + own, np.square(own[:, 0] - own[:, 1]) + own[:, 2] - own[:, 3]
    text = 'learners = [{ name = "%s", params = { whitening = %s } }]\n[plan]\nholdout = 0.3'
    plain, whitened = (
        quick(autoens.AutoEnsRegressor, text % (learner, power)).fit(X, y).cv_score_ for power in (0, 0.5)
    )
    assert whitened < 0.8 * plain
