"""Each built-in objective against calculus and against scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from samples import customers, quick
from sklearn.linear_model import LinearRegression, LogisticRegression
from tasks import objective_of

import autoens
from autoens.objectives.absolute import AbsoluteError
from autoens.objectives.check import check_objective
from autoens.objectives.regression import SquaredError
from autoens.plugin import Likelihood, Task, linked


def task_of(n_classes, rows=200):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=rows) if n_classes else rng.normal(size=rows)
    return Task.of_target(y, objective_of(n_classes)), rng


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_the_derivatives_are_those_of_the_loss(n_classes):
    task, rng = task_of(n_classes)
    objective, scores = task.objective, rng.normal(size=(len(task), task.n_scores))

    def loss(scores):
        return objective.loss(task.targets, linked(scores, objective.link))

    np.testing.assert_allclose(objective.loss_of_scores(task.targets, scores), loss(scores), atol=1e-9)
    for at, step in enumerate(1e-3 * np.eye(task.n_scores)):
        above, below = loss(scores + step), loss(scores - step)
        np.testing.assert_allclose(objective.gradient(task.targets, scores)[:, at], (above - below) / 2e-3, atol=1e-5)
        curvature = (above + below - 2 * loss(scores)) / 1e-6
        np.testing.assert_allclose(objective.curvature(task.targets, scores)[:, at], curvature, atol=1e-5)


@pytest.mark.parametrize(("n_classes", "model"), [(0, LinearRegression()), (2, LogisticRegression(alpha=0, tol=1e-9))])
def test_newtons_method_finds_scikit_learns_coefficients(n_classes, model):
    task, rng = task_of(n_classes)
    X, weight = rng.normal(size=(len(task), 3)) + task.y[:, None], rng.uniform(0.5, 2, len(task))
    found = Likelihood(task.objective, X.T[:, :, None], task.targets, weight).minimise(np.zeros(3), np.linalg.solve)
    expected = model.set_params(fit_intercept=False).fit(X, task.y, weight).coef_.ravel()
    np.testing.assert_allclose(found.coefficients, expected, atol=1e-5)


def test_an_objective_is_chosen_by_its_name_or_by_the_metric():
    X, y = customers()
    for arguments in ({"objective": "Absolute"}, {"metric": "mae"}):
        model = quick(autoens.AutoEnsRegressor, **arguments).fit(X, y).predictor_
        assert (model.objective, model.summary.metric) == (AbsoluteError(), "mae")
    with pytest.raises(ValueError, match="did you mean 'absolute'"):
        quick(autoens.AutoEnsRegressor, objective="absolut").fit(X, y)
    with pytest.raises(ValueError, match="absolute does not suit a binary task"):
        quick(objective="absolute").fit(X, y > 0)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"link": "log"}, "its link must be"),
        ({"loss": lambda self, targets, predictions, unit: predictions - targets}, "its loss has shape"),
        ({"gradient": lambda self, targets, scores, unit: (scores - targets)[:, 0]}, "rows x n_scores"),
        ({"gradient": lambda self, targets, scores, unit: targets - scores}, "rises against its gradient"),
    ],
)
def test_an_objective_s_mistake_is_named_before_any_fit(mistake, cause):
    check_objective(task := task_of(0)[0])
    with pytest.raises(ValueError, match=cause):
        check_objective(replace(task, objective=type("Mistaken", (SquaredError,), mistake)()))


def test_a_retraining_keeps_the_positive_class():
    X, signal = customers()
    y = np.where(signal > 1, "bad", "good")
    model = quick(metric="f1", pos_label="good").fit(X, y)
    assert quick(text=model.predictor_.summary.recipe).fit(X, y).pos_label_ == "good"
    released = 'description = "The final ensemble of the run \'a\'"\nmetric = "f1"\n[[learners]]\nname = "linear"'
    again = quick(text=released).fit(X, y)
    assert again.pos_label_ == "good" and again.leaderboard_.params[0]["bounded"]
