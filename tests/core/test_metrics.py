from functools import partial

import numpy as np
import pytest
from samples import customers, quick
from sklearn import metrics
from tasks import objective_of

import autoens
from autoens.scoring.choose import resolve_metric
from autoens.scoring.metrics import METRICS

OF_NUMBERS = {
    "rmse": metrics.root_mean_squared_error,
    "mse": metrics.mean_squared_error,
    "mae": metrics.mean_absolute_error,
    "r2": metrics.r2_score,
    "mape": metrics.mean_absolute_percentage_error,
    "rmsle": metrics.root_mean_squared_log_error,
}


def classes_case(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=300)
    scores = (rng.normal(size=(300, n_classes)) + np.eye(n_classes)[y]).round(0 if n_classes == 2 else 3)  # with ties
    return autoens.plugin.Task.of_target(y, objective_of(n_classes), rng.uniform(0.1, 2, 300)), autoens.plugin.softmax(
        scores
    )


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_metrics_equal_scikit_learns(n_classes):
    task, chances = classes_case(n_classes)
    scores, labels = chances[:, 1] if n_classes == 2 else chances, chances.argmax(axis=1)
    average = "binary" if n_classes == 2 else "macro"
    expected = {
        "roc_auc": (partial(metrics.roc_auc_score, multi_class="ovr"), scores),
        "average_precision": (metrics.average_precision_score, scores),
        "log_loss": (metrics.log_loss, chances),
        "brier": (metrics.brier_score_loss, scores),
        "accuracy": (metrics.accuracy_score, labels),
        "balanced_accuracy": (metrics.balanced_accuracy_score, labels),
        "f1": (partial(metrics.f1_score, average=average), labels),
        "precision": (partial(metrics.precision_score, average=average), labels),
        "recall": (partial(metrics.recall_score, average=average), labels),
        "mcc": (metrics.matthews_corrcoef, labels),
    }
    assert expected.keys() == METRICS.keys() - OF_NUMBERS.keys()
    for name, (function, given) in expected.items():
        assert METRICS[name](task, chances) == pytest.approx(function(task.y, given, sample_weight=task.weight)), name


@pytest.mark.parametrize("name", OF_NUMBERS)
def test_number_metrics_equal_scikit_learns(name):
    y, guess, weight = np.random.default_rng(0).uniform(0.5, 3, (3, 200))
    ours = METRICS[name](autoens.plugin.Task.of_target(y, objective_of(0), weight), guess[:, None])
    assert ours == pytest.approx(OF_NUMBERS[name](y, guess, sample_weight=weight))


@pytest.mark.parametrize(
    ("own", "like", "sign", "higher"),
    [
        (metrics.roc_auc_score, "roc_auc", 1, True),
        (metrics.log_loss, "log_loss", 1, False),
        (metrics.f1_score, "f1", 1, True),
        (metrics.make_scorer(metrics.matthews_corrcoef), "mcc", 1, True),
        ("neg_log_loss", "log_loss", -1, True),
        (lambda y, guess, sample_weight=None: np.average(y == guess, weights=sample_weight), "accuracy", 1, True),
    ],
)
def test_own_metrics_are_understood(own, like, sign, higher):
    task, chances = classes_case(2)
    metric = resolve_metric(own, task)
    assert metric(task, chances) == pytest.approx(sign * METRICS[like](task, chances))
    assert (metric.higher_is_better, metric.of_labels) == (higher, METRICS[like].of_labels)


def test_a_closure_works_in_parallel_and_the_model_saves_without_it():
    X, y = customers()
    power = 1.5
    model = quick(
        autoens.AutoEnsRegressor, metric=lambda y, guess: np.mean(np.abs(y - guess) ** power), time_budget=5, n_jobs=2
    )
    model.fit(X, y).save("model.autoens")
    assert model.cv_score_ < 0.5 * np.mean(np.abs(y - y.mean()) ** power)
    np.testing.assert_array_equal(autoens.load("model.autoens").predict(X), model.predict(X))


def test_a_wrong_metric_is_explained():
    X, y = customers()
    with pytest.raises(ValueError, match="did you mean 'roc_auc'"):
        quick(metric="rocauc").fit(X, y > 0)
    with pytest.raises(ValueError, match="does not suit a binary task"):
        quick(metric="rmse").fit(X, y > 0)


def test_a_lopsided_metric_shifts_the_predictions():
    def pinball(y, guess):
        return metrics.mean_pinball_loss(y, guess, alpha=0.9)

    X, y = customers(1000)
    assert 0.83 < (quick(autoens.AutoEnsRegressor, metric=pinball).fit(X, y).predict(X) > y).mean() < 0.97


def test_a_scorers_name_is_kept_for_retraining():
    X, y = customers()
    assert 'metric = "f1_macro"' in quick(metric="f1_macro").fit(X, y > 0).predictor_.summary.recipe


@pytest.mark.filterwarnings("ignore::autoens.AutoEnsWarning")
@pytest.mark.parametrize("metric", ["rmsle", "mape"])
def test_a_relative_error_is_served_where_targets_span_six_orders(metric):
    rng = np.random.default_rng(0)
    level = rng.integers(10, size=600)
    y = np.where(level == 0, 1e6, level) * rng.lognormal(sigma=0.05, size=600)
    text = 'learners = [{ name = "linear", params = { log_target = true } }]\n[plan]\nkeep_wild = true'
    model = quick(autoens.AutoEnsRegressor, text, metric=metric).fit(
        np.char.add("level ", level.astype(str))[:, None], y
    )
    assert model.cv_score_ < 1.1 * model.leaderboard_.score.min()
