"""Each built-in objective against calculus and against scikit-learn."""

import numpy as np
import pytest
from samples import customers, quick
from sklearn.linear_model import LinearRegression, LogisticRegression
from tasks import objective_of

import autoens
from autoens.objectives.absolute import AbsoluteError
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
