"""Groups, time, weights, copies and noise: the reported score must be one that new rows would give."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import customers, quick
from scipy.optimize import minimize_scalar
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier
from tasks import objective_of

import autoens
from autoens.core.stopping import Stopper
from autoens.plans import splits
from autoens.scoring.metrics import METRICS

MEMORISER = 'learners = ["extra-trees", "engineered"]\n[plan]\nfolds = 3'


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.sampled_from([0, 2, 3]), st.integers(2, 6))
def test_no_split_parts_a_group_or_sees_the_future(seed, grouped, timed, n_classes, count):
    rng = np.random.default_rng(seed)
    task = autoens.plugin.Task.of_target(
        rng.integers(n_classes, size=120) if n_classes else rng.normal(size=120), objective_of(n_classes)
    )
    task = replace(
        task, groups=rng.integers(25, size=120) if grouped else None, time=rng.integers(30, size=120) if timed else None
    )
    folds = splits.folds(task, count, seed)
    assert folds
    for train, valid in [*folds, *splits.holdout(task, 0.3, seed)]:
        assert len(train) and len(valid) and not np.isin(task.units[valid], task.units[train]).any()
        assert not timed or task.time[train].max() < task.time[valid].min()
    assert timed or sorted(np.concatenate([valid for _, valid in folds])) == list(range(120))


def patients(count=60, visits=10, seed=0):
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(count), visits)
    X = rng.normal(size=(count, 4))[patient] + 0.01 * rng.normal(size=(len(patient), 4))
    return X, rng.integers(2, size=count)[patient], patient


def test_groups_remove_the_flattery_and_widen_the_interval():
    assert quick(text=MEMORISER).fit(*patients()[:2]).cv_score_ > 0.99
    tables = (patients(seed=seed) for seed in range(20))
    low, high = np.transpose([quick(text=MEMORISER).fit(X, y, groups=who).cv_interval_ for X, y, who in tables])
    assert ((low < 0.5) & (high > 0.5)).sum() >= 17  # a true 95% interval fails this 1.6% of the time
    assert 0.2 < (high - low).mean() < 0.5  # 600 independent rows would give 0.09


def test_a_splitter_that_parts_groups_is_refused():
    X, y, patient = patients()
    with pytest.raises(ValueError, match="both sides"):
        quick(cv=list(KFold(3, shuffle=True, random_state=0).split(X))).fit(X, y, groups=patient)


def test_copies_do_not_flatter():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(200, 4)), (3, 1)), np.tile(rng.integers(2, size=200), 3)
    model = quick(text=MEMORISER).fit(X, y)
    assert model.cv_score_ < 0.6
    assert any("copies" in note for note in model.predictor_.summary.notes)


def test_time_order_scores_forward_and_learns_from_the_latest_rows():
    rng = np.random.default_rng(0)
    day = rng.permutation(600)
    y = (np.cumsum(rng.normal(size=600)) + 40 * (np.arange(600) >= 560))[day]
    X = pd.DataFrame({"day": day + 0.5, "noise": rng.normal(size=600)})
    trees = 'learners = ["extra-trees"]'
    forward = quick(autoens.AutoEnsRegressor, trees).fit(X, y, time=day)
    assert forward.cv_score_ == pytest.approx(forward.leaderboard_.score[0])
    assert forward.cv_score_ > 2 * quick(autoens.AutoEnsRegressor, trees).fit(X, y).cv_score_
    assert abs(forward.predict(X[day == 590])[0] - y[day == 590][0]) < 10


def test_weights_reach_learners_and_metrics():
    X, y = customers(600)
    trusted = np.arange(600) % 2 == 0
    weight = np.where(trusted, 1, np.where(np.arange(600) % 4 == 1, 1e-4, 0))
    model = quick(autoens.AutoEnsRegressor).fit(X, y.where(trusted, -y), sample_weight=pd.Series(weight)[::1])
    assert model.score(*customers(seed=1)) > 0.6 and model.cv_score_ < 1.5


def test_a_learner_that_cannot_use_weights_is_named():
    X, y = customers()
    model = quick(autoens.AutoEnsRegressor, learners=["linear", ("near", KNeighborsRegressor())])
    notes = model.fit(X, y, sample_weight=X.usage + 1).predictor_.summary.notes
    assert any("sample weights: near" in note for note in notes)


def test_on_noise_the_score_is_chance_and_the_model_is_the_base_rate():
    scores = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        model = quick().fit(rng.normal(size=(400, 8)), rng.random(400) < 0.3)
        scores.append(model.cv_score_)
        assert model.evaluate(rng.normal(size=(3000, 8)), rng.random(3000) < 0.3)["log_loss"] < 0.611 + 0.025
    assert abs(np.mean(scores) - 0.5) < 0.04


def test_early_stopping_does_not_flatter_the_held_out_rows():
    rng, honest, flattered = np.random.default_rng(0), [], []
    for _ in range(30):
        task = autoens.plugin.Task.of_target(rng.integers(2, size=80), objective_of(2))
        stopper, steps = Stopper(task), autoens.plugin.softmax(0.1 * rng.normal(size=(50, 80, 2)))
        improving = [predictions for step, predictions in enumerate(steps) if stopper.improved(step, predictions)]
        honest.append(METRICS["roc_auc"](task, stopper.assembled(stopper.best_without)))
        flattered.append(METRICS["roc_auc"](task, improving[-1]))
    assert abs(np.mean(honest) - 0.5) < 0.04 < np.mean(flattered) - 0.55


def test_rare_classes_keep_their_column_and_stay_calibrated():
    X, signal = customers(6000)
    rare = quick().fit(X, signal > signal.quantile(0.999))
    assert 0.0003 < rare.predict_proba(customers(6000, seed=1)[0])[:, 1].mean() < 0.003
    y = np.where(signal[:300] > 0, "a", "b").astype(object)
    y[:3] = "once", "twice", "twice"
    model = quick().fit(X[:300], y)
    assert list(model.classes_) == ["a", "b", "once", "twice"]
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("sign", [1, -1])
def test_identical_or_useless_candidates_get_sensible_weights(sign):
    rng = np.random.default_rng(0)
    y = rng.normal(size=300)
    level = autoens.LevelOne(
        np.tile(sign * y + 0.3 * rng.normal(size=300), (4, 1))[:, :, None],
        autoens.plugin.Task.of_target(y, objective_of(0)),
        METRICS["rmse"],
    )
    blend = autoens.plugin.pool(level)
    assert np.isfinite(blend.weights).all() and blend.weights.min() >= 0 and blend.weights.any()
    assert level.metric(level.task, level.blended(blend)) < (0.33 if sign == 1 else 1.01 * y.std())


def test_the_pool_drops_a_costly_member_that_adds_little_and_obeys_a_cap():
    rng = np.random.default_rng(0)
    y, (first, second) = rng.normal(size=2000), rng.normal(size=(2, 2000))
    guesses = np.array([y + first, y + second, y + first + 0.01 * rng.normal(size=2000)])[:, :, None]
    level = autoens.LevelOne(
        guesses, autoens.plugin.Task.of_target(y, objective_of(0)), METRICS["rmse"], costs=np.array([1e3, 5e4, 5e4])
    )
    assert list(autoens.plugin.pool(level).weights > 0) == [True, True, False]
    assert list(autoens.plugin.pool(replace(level, options={"max_predict_ms": 10})).weights > 0) == [True, False, False]
    bulky = replace(level, costs=np.array([1e3, 1e3, 5e4]), sizes=np.array([1e9, 1e6, 1e6]))
    assert list(autoens.plugin.pool(bulky).weights > 0) == [False, True, True]


def test_the_pool_mends_probabilities_that_no_temperature_can():
    rng = np.random.default_rng(0)
    true = autoens.plugin.softmax(3 * rng.normal(size=(6000, 5)))
    y = rng.multinomial(1, true).argmax(axis=1)
    # Right about which classes are likely, but far too sure that the others cannot happen.
    bent = autoens.plugin.softmax(np.where(true < 0.05, 4 * np.log(true) - 3 * np.log(0.05), np.log(true)))
    level = autoens.LevelOne(bent[None], autoens.plugin.Task.of_target(y, objective_of(5)), METRICS["log_loss"])
    seen, unseen = level.take(np.arange(3000)), level.take(np.arange(3000, 6000))
    logs = np.log(np.maximum(unseen.predictions[0], 1e-6))
    tempered = minimize_scalar(
        lambda heat: log_loss(y[3000:], autoens.plugin.softmax(heat * logs)), bounds=(0.1, 2)
    ).fun
    least, pooled = log_loss(y[3000:], true[3000:]), log_loss(y[3000:], unseen.blended(autoens.plugin.pool(seen)))
    assert pooled - least < (tempered - least) / 2


def test_a_row_id_that_leaks_through_the_users_own_estimator_is_named_and_can_be_withheld():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"id": np.arange(300), "noise": rng.normal(size=300)}), np.arange(300) >= 150
    with pytest.warns(autoens.AutoEnsWarning, match="'id' alone gives the target away"):
        quick(learners=[DecisionTreeClassifier()]).fit(X, y)
    assert quick(learners=[DecisionTreeClassifier()], column_kinds={"id": "ignored"}).fit(X, y).cv_score_ < 0.65


def test_a_score_from_a_handful_of_positives_claims_nothing():
    X, signal = customers()
    assert quick().fit(X, signal == signal.max()).cv_interval_ == (0, 1)


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_targets_units_do_not_matter(scale):
    X, y = customers()
    plain, scaled = (quick(autoens.AutoEnsRegressor).fit(X, y * factor).cv_score_ for factor in (1, scale))
    assert scaled / scale == pytest.approx(plain, rel=0.02)


def test_a_target_that_is_never_negative_is_never_predicted_so():
    X, y = customers()
    model = quick(autoens.AutoEnsRegressor, learners=["linear"]).fit(X, np.exp(y / 2))
    assert model.predict(X).min() == model.predict_interval(X).min() == 0
