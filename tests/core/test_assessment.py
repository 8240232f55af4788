import numpy as np
import pytest
from samples import customers, quick

import autoens


def test_the_reported_score_agrees_with_new_rows(regressor):
    low, high = regressor.cv_interval_
    assert low < regressor.cv_score_ < high
    assert abs(regressor.evaluate(*customers(5000, seed=1))["rmse"] - regressor.cv_score_) < high - low


def test_intervals_cover_and_are_narrower_than_even_ones(regressor):
    X, y = customers(5000, seed=1)
    low, high = regressor.predict_interval(X, 0.9).T
    assert 0.87 < ((low <= y) & (y <= high)).mean() < 0.93
    assert (high - low).mean() < 2 * np.quantile(np.abs(y - regressor.predict(X)), 0.9)


@pytest.mark.parametrize("seed", [10, 11, 12])
def test_intervals_follow_the_difficulty(seed):
    pinned = 'learners = ["linear", { name = "kernel-sum", effort = 0.2 }]\nplan = { folds = 3 }'
    model, (X, _) = quick(autoens.AutoEnsRegressor, pinned).fit(*customers(1500, seed)), customers(5000, seed=1)
    width = np.diff(model.predict_interval(X, 0.9))
    assert width[X.usage > 1.7].mean() > 3 * width[X.usage < 0.3].mean()


def test_sets_cover_and_are_never_empty(classifier):
    X, signal = customers(5000, seed=1)
    sets = classifier.predict_set(X, 0.95)
    assert 0.92 < sets[np.arange(5000), (signal > 0).astype(int)].mean() < 0.98
    assert sets.any(axis=1).all() and sets.mean() < 0.75
    with pytest.raises(ValueError, match="between 0 and 1"):
        classifier.predict_set(X, 90)


def test_probabilities_are_calibrated(classifier):
    X, signal = customers(8000, seed=1)
    chance = classifier.predict_proba(X)[:, 1]
    for band in np.array_split(np.argsort(chance), 5):
        assert abs(chance[band].mean() - (signal[band] > 0).mean()) < 0.07


def test_the_threshold_serves_the_metric():
    (X, signal), (new, truth) = customers(2000), customers(5000, seed=1)
    tuned, plain = (quick(metric=metric).fit(X, signal > 4) for metric in ("balanced_accuracy", None))
    scores = [model.evaluate(new, truth > 4)["balanced_accuracy"] for model in (tuned, plain)]
    assert scores[0] > scores[1] + 0.05
    assert abs(tuned.predict_proba(new)[:, 1].mean() - (truth > 4).mean()) < 0.02


def test_importances_diversity_and_families(regressor):
    importances = regressor.importances_.set_index("column").importance
    assert importances.index[0] == "age" and abs(importances["decoy"]) < 0.05 < importances["plan"]
    assert set(regressor.diversity_) == set(regressor.weights_.index)
    np.testing.assert_allclose(np.diag(regressor.diversity_), 1)
    assert regressor.families_.weight.sum() == pytest.approx(1)
    assert regressor.families_.candidates.sum() == len(regressor.leaderboard_)


def test_compact_is_one_small_model_that_says_what_it_lost():
    X, y = customers(600)
    model = autoens.AutoEnsRegressor(8, recipe="compact", tracking=False).fit(X, y)
    ((student,),) = (member.models for member in model.predictor_.ensemble.members)
    assert any("distilled" in note and "changed rmse" in note for note in model.predictor_.summary.notes)
    assert student.cost < 10_000 and model.score(*customers(seed=1)) > 0.7
