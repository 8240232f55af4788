"""The Super Learner and Subsemble as scikit-learn estimators."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from autoens.combine.blends import Clipped, Layer, as_columns
from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array
from autoens.estimators.base import Classifier, EnsembleEstimator, Regressor
from autoens.estimators.docstrings import documented_as, with_base_docs
from autoens.estimators.explicit import Explicit, combiner_table, metric_for, plain
from autoens.pipeline.fitting import Result
from autoens.pipeline.settings import Settings


def _predicted_rows(result: Result) -> Array:
    return result.setup.plan.predicted[~np.isnan(result.conclusion.trials[0].held_out[:, 0])]


class _CrossValidated(Explicit):
    """The base of the estimators that learn their weights from out-of-fold predictions.

    Parameters
    ----------
    metric : str, scorer or callable, optional
        What scores the candidates, and what the methods "discrete" and "metric" optimise. By default it is "brier" for
        classes and "mse" for numbers. A loss function as `method` replaces it.

    Attributes
    ----------
    weights_ : Series
        Each candidate's coefficient, by name; 0 if it failed. Under a metalearner that has no coefficient for each
        candidate, its share of the influence on the prediction.
    intercept_ : float or ndarray
        The combiner's intercept, or 0.
    cv_risk_ : Series
        Each candidate's out-of-fold risk; lower is better, and NaN if it failed. It is the mean squared error, except
        that "nnloglik", "cc-nloglik", "auc", "metric", "discrete" and a loss function use their own criterion.
    discrete_ : str
        The name of the candidate of least risk: the discrete Super Learner.
    oof_ : DataFrame
        The out-of-fold predictions, indexed by row position, with a column for each candidate. For two classes that is
        the second's probability; for more, there is a column for each candidate and class.
    metalearner_ : estimator or None
        The fitted metalearner, if `method` is a scikit-learn estimator.
    """

    oof_: pd.DataFrame

    @documented_as(EnsembleEstimator.fit)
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
    """The arguments of the Super Learner.

    Each learner is cross-validated and then refitted on all rows. The default learners are "linear", "lightgbm",
    "random-forest", "kernel-ridge" and "nearest-neighbours". To choose columns anew in each fold, give a pipeline that
    starts with `Screen`.

    Parameters
    ----------
    cv : int or splitter, optional
        By default the number of folds falls from 20 to 2 as the effective sample size grows from 30 to 10,000; below 30
        it is that size. The size is the count of rows or groups, or five times the rarest class if less.
    time_budget : float, optional
        Seconds. If it is given, the learners' parameters are searched too.
    """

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
    """The arguments of Subsemble.

    Each subset's model predicts every held-out row, and a regression's predictions are kept within the range of the
    training targets. The default learner is "lightgbm".

    Parameters
    ----------
    method : str, estimator or callable, default="glm"
        How the subsets' models are combined: a combiner's name, a metalearner or a loss function, as in
        `SuperLearnerRegressor`.
    cv : int or splitter, default=10
        The folds in which the combiner's training predictions are made.
    subsets : int, "tree" or array-like of shape (rows,), default=3
        A count of random subsets, or a label for each row. With "tree" they are the 2 to 8 leaves of a regression tree,
        and each leaf has its own weights.
    mode : {"crossprod", "divisor"}, default="crossprod"
        Fit every learner on every subset, or one learner on each subset in turn.
    """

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


@with_base_docs
class SuperLearnerClassifier(Classifier, _SuperLearner):
    """Weigh classifiers by their out-of-fold predictions (van der Laan, Polley and Hubbard 2007).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from autoens import SuperLearnerClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SuperLearnerClassifier(["linear", "decision-tree"], cv=5).fit(X, y)
    >>> list(model.weights_.index)
    ['linear', 'decision-tree']
    """


@with_base_docs
class SuperLearnerRegressor(Regressor, _SuperLearner):
    """Weigh regressors by their out-of-fold predictions (van der Laan, Polley and Hubbard 2007).

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from autoens import SuperLearnerRegressor
    >>> X, y = make_regression(200, 3, noise=5, random_state=0)
    >>> model = SuperLearnerRegressor(["linear", "decision-tree"], cv=5).fit(X, y)
    >>> model.discrete_, model.oof_.shape
    ('linear', (200, 2))
    """


@with_base_docs
class SubsembleClassifier(Classifier, _Subsemble):
    """Fit classifiers to disjoint subsets of the rows, and combine them (Sapp, van der Laan and Canny 2014).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from autoens import SubsembleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SubsembleClassifier(["linear"], cv=5, subsets=2).fit(X, y)
    >>> model.predict(X[[0, 100]])
    array([0, 2])
    """


@with_base_docs
class SubsembleRegressor(Regressor, _Subsemble):
    """Fit regressors to disjoint subsets of the rows, and combine them (Sapp, van der Laan and Canny 2014).

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from autoens import SubsembleRegressor
    >>> X, y = make_regression(200, 3, noise=5, random_state=0)
    >>> model = SubsembleRegressor(["linear"], cv=5, subsets=2).fit(X, y)
    >>> list(model.weights_.index)
    ['linear_s0', 'linear_s1']
    """
