"""The Super Learner and Subsemble as scikit-learn estimators. docs/methods.md lists their arguments."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from autoens.combine.blends import Clipped, Layer, as_columns
from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.estimators.base import Classifier, Regressor
from autoens.estimators.explicit import Explicit, combiner_table, metric_for, plain
from autoens.pipeline.fitting import Result
from autoens.pipeline.settings import Settings


def _predicted_rows(result: Result) -> Array:
    return result.setup.plan.predicted[~np.isnan(result.conclusion.trials[0].held_out[:, 0])]


class _CrossValidated(Explicit):
    """Sets `weights_`, `intercept_`, `metalearner_`, `cv_risk_`, `discrete_` and `oof_`."""

    oof_: pd.DataFrame

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None) -> Self:
        super().fit(X, y, sample_weight, groups, time)
        if np.asarray(sample_weight).ndim:  # rows of zero weight took no part
            self.oof_.index = pd.Index(np.flatnonzero(np.asarray(sample_weight, float))[self.oof_.index])
        return self

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        level_one, blend = result.conclusion.level_one, result.conclusion.blend
        if isinstance(blend, Clipped):
            level_one, blend = (
                replace(level_one, predictions=level_one.predictions.clip(blend.low, blend.high)),
                blend.blend,
            )
        names = pd.Index([trial.name for trial in result.conclusion.trials])
        self.metalearner_ = getattr(blend.models[0], "estimator", None) if isinstance(blend, Layer) else None
        weights, intercept = blend.weights, getattr(blend, "intercept", None)
        if np.size(getattr(self.metalearner_, "coef_", ())) == len(names):
            weights, intercept = np.ravel(self.metalearner_.coef_), self.metalearner_.intercept_  # type: ignore[union-attr]
        intercept = np.ravel(0.0 if intercept is None else intercept)
        self.intercept_ = intercept[-level_one.task.n_scores :].squeeze()[()]
        self.weights_ = pd.Series(weights, names, name="weight")
        self.cv_risk_ = pd.Series(result.setup.settings.combiner().risks(level_one), names, name="risk")
        self.discrete_ = names[self.cv_risk_.to_numpy().argmin()]
        if len(every := [outcome.name for outcome in result.predictor.summary.outcomes]) > len(names):
            self.weights_, self.cv_risk_ = self.weights_.reindex(every, fill_value=0), self.cv_risk_.reindex(every)
        columns = (
            pd.MultiIndex.from_product([names, result.predictor.classes_]) if level_one.task.n_scores > 1 else names
        )
        self.oof_ = pd.DataFrame(as_columns(level_one.predictions), _predicted_rows(result), columns)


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

    def _labels(self) -> Array | None:
        labels = np.asarray(self.subsets, object)
        if not labels.ndim:
            return None
        if labels.ndim > 1 or any(map(pd.api.types.is_list_like, labels)) or pd.isna(labels).any():
            raise AutoEnsError('subsets must be a count, "tree" or a label for each row, with none missing')
        return np.asarray(self.subsets)

    def _check_rows(self, y: Any) -> None:
        super()._check_rows(y)
        if (labels := self._labels()) is not None and labels.shape != np.shape(y)[:1]:
            raise AutoEnsError(f"subsets has {len(labels):,} labels for {len(y):,} rows")

    def _settings(self) -> Settings:
        labels = self._labels()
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
