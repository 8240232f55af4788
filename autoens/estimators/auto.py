"""The automatic run as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from autoens.estimators.base import Classifier, EnsembleEstimator, Regressor, seed_of
from autoens.pipeline.settings import Settings
from autoens.recipe import load_recipe


class _AutoEns(EnsembleEstimator):
    def __init__(
        self,
        time_budget: float | None = 60,
        metric: Any = None,
        recipe: str | PathLike[str] = "default",
        learners: Sequence[Any] | None = None,
        cv: Any = None,
        column_kinds: Mapping[Any, str] | None = None,
        n_jobs: int | None = -1,
        cluster: Any = None,
        random_state: Any = 0,
        tracking: bool = True,
        *,
        objective: str | None = None,
    ) -> None:
        self.time_budget = time_budget
        self.metric = metric
        self.recipe = recipe
        self.learners = learners
        self.cv = cv
        self.column_kinds = column_kinds
        self.n_jobs = n_jobs
        self.cluster = cluster
        self.random_state = random_state
        self.tracking = tracking
        self.objective = objective

    def _settings(self) -> Settings:
        recipe = load_recipe(self.recipe)
        settings = Settings(
            recipe=recipe,
            recipe_name=Path(self.recipe).stem if isinstance(self.recipe, str | PathLike) else "recipe",
            metric=self.metric,
            cv=self.cv,
            budget=self.time_budget,
            jobs=self.n_jobs,
            cluster=self.cluster,
            seed=seed_of(self.random_state) or recipe.seed or 0,
            tracking=self.tracking,
        )
        return settings.with_learners(self.learners).with_objective(self.objective)


class AutoEnsClassifier(Classifier, _AutoEns):
    """Searches for classifiers within `time_budget` seconds and blends them. docs/python.md lists the arguments."""

    def __init__(
        self,
        time_budget: float | None = 60,
        metric: Any = None,
        recipe: str | PathLike[str] = "default",
        learners: Sequence[Any] | None = None,
        cv: Any = None,
        column_kinds: Mapping[Any, str] | None = None,
        n_jobs: int | None = -1,
        cluster: Any = None,
        random_state: Any = 0,
        tracking: bool = True,
        *,
        objective: str | None = None,
        pos_label: Any = None,
    ) -> None:
        common = (time_budget, metric, recipe, learners, cv, column_kinds, n_jobs, cluster, random_state, tracking)
        super().__init__(*common, objective=objective)
        self.pos_label = pos_label


class AutoEnsRegressor(Regressor, _AutoEns):
    """Searches for regressors within `time_budget` seconds and blends them. docs/python.md lists the arguments."""
