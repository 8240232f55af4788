"""What the estimators of one named method share: their arguments become a recipe."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from autoens.adapters import is_frozen
from autoens.core.errors import AutoEnsError
from autoens.core.run import Outcome
from autoens.estimators.base import EnsembleEstimator, seed_of
from autoens.estimators.docstrings import documented_as
from autoens.pipeline.settings import Settings
from autoens.recipe import Recipe, load_recipe, validated
from autoens.registry import registry

SQUARED_ERRORS = {"regression": "mse", "classification": "brier"}


class Explicit(EnsembleEstimator):
    """The base of the estimators of one named method.

    Its `cv_score_` is NaN, and it has no prediction intervals or sets. Use `compare` for a score.

    Parameters
    ----------
    learners : list, optional
        Each is a name from `autoens plugins`, a dict such as `{"name": "svm", "params": {"C": 10}}`, a `Learner`, a
        scikit-learn estimator, or a `(name, estimator)` pair. One that fails is left out with a warning.
        `AutoEnsRegressor` describes what a scikit-learn estimator is given.
    method : str, estimator or callable, default="nnls"
        How the held-out predictions are combined: a combiner's name from `autoens plugins`, such as "nnls", "glm" or
        "discrete"; a learner's name or an estimator, as the metalearner; or a loss function of `(truth, prediction)`,
        for which convex weights are searched.
    n_jobs : int, optional
        The number of cores: one by default, and -1 for all.
    random_state : int, RandomState or None, default=0
        None draws a new seed for each fit.
    tracking : bool, default=False
        Whether to record the fit in MLflow.
    """

    _recipe: ClassVar[str]  # the built-in recipe whose learners it has by default
    n_jobs: int | None
    random_state: Any
    tracking: bool

    def _settings_for(self, learners: Any, tables: dict[str, Any], **more: Any) -> Settings:
        usual = load_recipe(self._recipe).learners if learners is None else ["replaced below"]
        recipe = validated(Recipe, {"learners": usual, **tables, "plan": tables["plan"] | {"keep_wild": True}})
        common: dict[str, Any] = {"jobs": self.n_jobs, "seed": seed_of(self.random_state), "tracking": self.tracking}
        return Settings(recipe, self._recipe, self._task, assess=False, **common, **more).with_learners(learners)

    @documented_as(EnsembleEstimator.fit)
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None) -> Self:
        self._check_rows(y)
        return super().fit(X, y, sample_weight, groups, time)

    def _check_rows(self, y: Any) -> None:
        for model in _flattened(list(self.get_params(deep=False).values())):
            if is_frozen(model) and hasattr(model, "classes_") and not np.array_equal(model.classes_, np.unique(y)):
                raise AutoEnsError(f"a fitted model has the classes {model.classes_}, but y has {np.unique(y)}")

    def _failures(self, outcomes: Sequence[Outcome]) -> list[str]:
        failed = [outcome for outcome in outcomes if outcome.status == "failed"]
        return [f"{one.name} failed and was left out: {one.cause}\n{one.traceback}" for one in failed]


def _flattened(item: Any) -> Iterator[Any]:
    if isinstance(item, list | tuple):
        for inner in item:
            yield from _flattened(inner)
    else:
        yield item


def plain(number: Any) -> Any:
    """Turn a NumPy scalar, as a grid search passes, into the Python number that a recipe requires."""
    return number.item() if isinstance(number, np.generic) else number


def combiner_table(method: Any) -> dict[str, Any]:
    """Make the recipe's [combiner] table from a combiner's name, a loss function, or a metalearner."""
    if isinstance(method, str) and method not in registry().learners:
        return {"method": registry().combiner(method).name}
    return {"method": "metric"} if is_loss(method) else {"method": "stack", "learner": method}


def is_loss(method: Any) -> bool:
    return callable(method) and not hasattr(method, "fit")


def metric_for(method: Any, metric: Any, task: str) -> Any:
    """Choose the run's metric. A loss function as `method` overrides `metric`, and may give a value for each row."""
    if not is_loss(method):
        return metric or SQUARED_ERRORS[task]

    def loss(truth: Any, prediction: Any, sample_weight: Any = None) -> Any:
        found = method(truth, prediction)
        return np.average(found, weights=sample_weight) if np.ndim(found) else found

    return method if "sample_weight" in inspect.signature(method).parameters else loss
