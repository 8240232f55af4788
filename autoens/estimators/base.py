"""What every estimator shares: it turns its arguments into Settings, and its Predictor does the rest."""

import numbers
import warnings
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from autoens.core.errors import AutoEnsWarning
from autoens.core.rows import Array
from autoens.core.run import Outcome
from autoens.engine.process import dismiss_idle
from autoens.estimators.docstrings import documented_as
from autoens.parts.fitting import lazy_source
from autoens.parts.source import is_lazy
from autoens.pipeline import fitting
from autoens.pipeline.fitting import Result
from autoens.pipeline.settings import Settings
from autoens.pipeline.sources import InMemory, Source
from autoens.predictor import Predictor
from autoens.scoring.choose import scorers_label
from autoens.table.prepare import prepare

FORWARDED = (
    *("leaderboard_", "weights_", "cv_score_", "cv_interval_", "cv_scores_"),
    *("importances_", "diversity_", "families_", "notes_", "pos_label_"),
)
OF_FORESTS = ("oob_score_", "feature_importances_")


def seed_of(random_state: Any) -> int:
    """Turn scikit-learn's `random_state` into an integer seed."""
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    if random_state is None:  # fresh entropy, leaving NumPy's global generator alone
        return int(np.random.default_rng().integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


class EnsembleEstimator(BaseEstimator):
    """The base of all estimators. `with_base_docs` copies the text below into their docstrings.

    `fit` prints nothing. It warns with `AutoEnsWarning` of what calls for action, and raises `AutoEnsError`, a
    `ValueError`, for mistakes.

    Attributes
    ----------
    weights_ : Series
        Each member's share of the weight, by name.
    leaderboard_ : DataFrame
        A row for each candidate: name, learner, score, weight, status, seconds, params, and the cause of any failure.
    notes_ : list of str
        What the run left out, assumed or found suspicious, as sentences.
    predictor_ : Predictor
        The fitted model, as `save` writes it and `load` returns it.
    run_id_ : str or None
        The MLflow run, if the fit was tracked.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : ndarray of str
        Their names. Set only if `X` is a data frame whose column names are all strings.
    """

    _task: ClassVar[str]
    predictor_: Predictor

    def _settings(self) -> Settings:
        raise NotImplementedError

    def _keep(self, result: Result) -> None:
        """Set the fitted attributes."""
        self.predictor_ = result.predictor
        self.run_id_ = result.run.tracking_id

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None) -> Self:
        """Fit the ensemble.

        On Ctrl-C the estimator keeps the best ensemble so far, and then raises `KeyboardInterrupt`.

        Parameters
        ----------
        X : table of shape (rows, columns)
            A pandas, Polars or Dask frame, an array, a list of rows or a sparse matrix. It may hold numbers,
            categories, dates, text and missing values.
        y : array-like of shape (rows,)
            Labels or numbers. All arguments pair with `X` by position, never by index.
        sample_weight : array-like of shape (rows,), optional
            Rows of weight 0 are left out.
        groups : array-like of shape (rows,), optional
            A label for each row. A group is never split between training and validation.
        time : array-like of shape (rows,), optional
            Dates or numbers that order the rows. No row is then validated by a model that learned from later ones.

        Returns
        -------
        self
        """
        given = {"task": self._task, "kinds": getattr(self, "column_kinds", None), "groups": groups, "time": time}
        label = getattr(self, "pos_label", None)
        settings = replace(self._settings(), data_name=str(getattr(y, "name", None) or self._task))
        labels = (label, scorers_label(getattr(self, "metric", None)), settings.recipe.positive)
        given["positive"] = next((label for label in labels if label is not None), None)
        source: Source = InMemory(lambda source: prepare(X, y, weight=sample_weight, source=source, **given))
        result = fitting.fit(lazy_source(X, y, sample_weight, settings, given) if is_lazy(X) else source, settings)
        self._keep(result)
        for note in result.warnings:
            warnings.warn(note, AutoEnsWarning, stacklevel=2)
        for failure in self._failures(result.predictor.summary.outcomes):
            warnings.warn(failure.strip(), AutoEnsWarning, stacklevel=2)
        names = result.predictor.schema.names
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(X, "columns") and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, object)
        if result.predictor.summary.interrupted:
            dismiss_idle()
            raise KeyboardInterrupt
        return self

    def _failures(self, outcomes: Sequence[Outcome]) -> list[str]:
        """List the failures to warn of. A search may lose some trials, so only a learner that lost all counts."""
        worked = {outcome.learner for outcome in outcomes if outcome.status != "failed"}
        last = {outcome.learner: outcome for outcome in outcomes if outcome.learner not in worked}
        return [f"the learner {name} failed: {one.cause}\n{one.traceback}" for name, one in last.items()]

    def _fitted(self) -> Predictor:
        check_is_fitted(self)
        return self.predictor_

    def __getattr__(self, name: str) -> Any:
        if name in FORWARDED + OF_FORESTS:
            return getattr(self._fitted(), name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __sklearn_is_fitted__(self) -> bool:
        return "predictor_" in self.__dict__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags

    @documented_as(Predictor.predict)
    def predict(self, X: Any) -> Array:
        return self._fitted().predict(X)

    @documented_as(Predictor.predict_frame)
    def predict_frame(self, X: Any, level: float | None = None) -> pd.DataFrame:
        return self._fitted().predict_frame(X, level)

    @documented_as(Predictor.evaluate)
    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, float]:
        return self._fitted().evaluate(X, y, sample_weight)

    @documented_as(Predictor.save)
    def save(self, path: str | PathLike[str]) -> None:
        self._fitted().save(path)

    def report(self) -> str:
        """Describe the fit as one self-contained HTML page. A notebook shows a compact version as the estimator's repr.

        Returns
        -------
        str
        """
        return self._fitted().report()

    def _html_repr(self) -> str:  # type: ignore[override]
        return self.predictor_.report(compact=True) if self.__sklearn_is_fitted__() else BaseEstimator._html_repr(self)


class Classifier(ClassifierMixin, EnsembleEstimator):
    """The base of the classifiers.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted.
    pos_label_ : label or None
        Of two classes, the one that one-class metrics and the threshold are about. None for more classes.
    """

    _task = "classification"

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        self.classes_ = result.predictor.classes_

    @documented_as(Predictor.predict_proba)
    def predict_proba(self, X: Any) -> Array:
        return self._fitted().predict_proba(X)

    @documented_as(Predictor.predict_set)
    def predict_set(self, X: Any, level: float = 0.9) -> Array:
        return self._fitted().predict_set(X, level)


class Regressor(RegressorMixin, EnsembleEstimator):
    """The base of the regressors."""

    _task = "regression"

    @documented_as(Predictor.predict_interval)
    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        return self._fitted().predict_interval(X, level)
