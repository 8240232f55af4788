"""The Super Learner and Subsemble as scikit-learn estimators. docs/methods.md lists their arguments."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import xlogy

from autoens import pipeline
from autoens.combine.blends import Clipped, Layer, LogOdds, as_columns, two_sided
from autoens.core.blend import LevelOne
from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.estimators.base import Classifier, Regressor
from autoens.estimators.explicit import Explicit, combiner_table, metric_for, plain
from autoens.metrics import METRICS
from autoens.pipeline.settings import Settings


def cv_risks(level: LevelOne, method: str) -> Array:
    """Each candidate's risk under the method's own loss, on the scale that R reports it."""
    task, predictions = level.task, level.predictions
    weight = np.ones(len(task)) if task.weight is None else task.weight
    if method == "auc":
        unweighted = Task.of_target(task.y, task.n_classes)
        return np.array([1 - METRICS["roc_auc"](unweighted, one) for one in predictions])
    if method == "cc-nloglik":
        return -2 * (two_sided(task.targets) * LogOdds.terms(predictions)).sum(axis=2) @ weight
    if method == "nnloglik":
        return -xlogy(two_sided(task.targets), two_sided(predictions)).sum(axis=2) @ weight / len(task)
    if method in ("metric", "discrete"):
        return np.array([level.metric.risk(task, one) for one in predictions])
    return np.square(predictions - task.targets).sum(axis=2) @ weight / len(task) / (2 if task.n_classes == 2 else 1)


def _predicted_rows(result: pipeline.Result) -> Array:
    return result.training.plan.predicted[~np.isnan(result.conclusion.attempts[0].held_out[:, 0])]


class _CrossValidated(Explicit):
    """Sets `weights_`, `intercept_`, `metalearner_`, `cv_risk_`, `discrete_` and `oof_`."""

    oof_: pd.DataFrame

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None) -> Self:
        super().fit(X, y, sample_weight, groups, time)
        if np.asarray(sample_weight).ndim:  # rows of zero weight took no part
            self.oof_.index = pd.Index(np.flatnonzero(np.asarray(sample_weight, float))[self.oof_.index])
        return self

    def _keep(self, result: pipeline.Result) -> None:
        super()._keep(result)
        level, blend = result.conclusion.level, result.conclusion.blend
        if isinstance(blend, Clipped):
            level, blend = replace(level, predictions=level.predictions.clip(blend.low, blend.high)), blend.blend
        names = pd.Index([attempt.name for attempt in result.conclusion.attempts])
        self.metalearner_ = getattr(blend.models[0], "estimator", None) if isinstance(blend, Layer) else None
        weights, intercept = blend.weights, getattr(blend, "intercept", None)
        if np.size(getattr(self.metalearner_, "coef_", ())) == len(names):
            weights, intercept = np.ravel(self.metalearner_.coef_), self.metalearner_.intercept_  # type: ignore[union-attr]
        intercept = np.ravel(0.0 if intercept is None else intercept)
        self.intercept_ = float(intercept[-1]) if len(intercept) <= 2 else intercept
        self.weights_ = pd.Series(weights, names, name="weight")
        self.cv_risk_ = pd.Series(cv_risks(level, result.training.settings.combiner().name), names, name="risk")
        self.discrete_ = names[self.cv_risk_.to_numpy().argmin()]
        if len(every := [outcome.name for outcome in result.predictor.summary.outcomes]) > len(names):
            self.weights_, self.cv_risk_ = self.weights_.reindex(every, fill_value=0), self.cv_risk_.reindex(every)
        columns = pd.MultiIndex.from_product([names, self.classes_]) if level.task.n_classes > 2 else names
        self.oof_ = pd.DataFrame(as_columns(level.predictions), _predicted_rows(result), columns)


class _SuperLearner(_CrossValidated):
    _recipe = "super-learner"

    def __init__(
        self,
        learners: Sequence[Any] | None = None,
        method: Any = "nnls",
        cv: Any = None,
        metric: Any = None,
        time_budget: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        tracking: bool = False,
    ) -> None:
        self.learners = learners
        self.method = method
        self.cv = cv
        self.metric = metric
        self.time_budget = time_budget
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.tracking = tracking

    def _settings(self) -> Settings:
        tables = {"plan": {"folds": "advised", "refit": True}, "combiner": combiner_table(self.method)}
        if self.time_budget is not None:
            tables["search"] = {}
        metric = metric_for(self.method, self.metric, self._task)
        return self._settings_for(self.learners, tables, cv=self.cv, metric=metric, budget=self.time_budget)


class _Subsemble(_CrossValidated):
    _recipe = "subsemble"

    def __init__(
        self,
        learners: Sequence[Any] | None = None,
        method: Any = "glm",
        cv: Any = 10,
        subsets: Any = 3,
        mode: str = "crossprod",
        metric: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        tracking: bool = False,
    ) -> None:
        self.learners = learners
        self.method = method
        self.cv = cv
        self.subsets = subsets
        self.mode = mode
        self.metric = metric
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.tracking = tracking

    def _check_rows(self, y: Any) -> None:
        super()._check_rows(y)
        if np.ndim(self.subsets) and np.shape(self.subsets) != np.shape(y)[:1]:
            raise AutoEnsError(f"subsets has {len(self.subsets):,} labels for {len(y):,} rows")

    def _settings(self) -> Settings:
        labels = np.asarray(self.subsets) if np.ndim(self.subsets) else None
        plan = {"subsets": plain(self.subsets) if labels is None else None, "mode": self.mode, "refit": True}
        tables = {"plan": plan | {"folds": "advised"}, "combiner": combiner_table(self.method) | {"clip": True}}
        metric = metric_for(self.method, self.metric, self._task)
        return self._settings_for(self.learners, tables, cv=self.cv, subsets=labels, metric=metric)


class SuperLearnerClassifier(Classifier, _SuperLearner):
    """Weighs classifiers by their out-of-fold predictions (van der Laan, Polley and Hubbard 2007)."""


class SuperLearnerRegressor(Regressor, _SuperLearner):
    """Weighs regressors by their out-of-fold predictions (van der Laan, Polley and Hubbard 2007)."""


class SubsembleClassifier(Classifier, _Subsemble):
    """Fits classifiers to disjoint subsets of the rows, and combines them (Sapp, van der Laan and Canny 2014)."""


class SubsembleRegressor(Regressor, _Subsemble):
    """Fits regressors to disjoint subsets of the rows, and combines them (Sapp, van der Laan and Canny 2014)."""
