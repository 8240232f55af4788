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
    *("leaderboard_", "weights_", "cv_score_", "cv_interval_"),
    *("importances_", "diversity_", "families_", "notes_", "pos_label_"),
)
OF_FORESTS = ("oob_score_", "feature_importances_")


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    if random_state is None:  # fresh entropy, leaving NumPy's global generator alone
        return int(np.random.default_rng().integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


class EnsembleEstimator(BaseEstimator):
    _task: ClassVar[str]
    predictor_: Predictor

    def _settings(self) -> Settings:
        raise NotImplementedError

    def _keep(self, result: Result) -> None:
        """Set the fitted attributes."""
        self.predictor_ = result.predictor
        self.run_id_ = result.run.tracking_id

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None) -> Self:
        """Rows pair by position. After Ctrl-C the best ensemble so far is kept, and the interrupt goes on its way."""
        given = {"task": self._task, "kinds": getattr(self, "column_kinds", None), "groups": groups, "time": time}
        label = getattr(self, "pos_label", None)
        given["positive"] = scorers_label(getattr(self, "metric", None)) if label is None else label
        settings = replace(self._settings(), data_name=str(getattr(y, "name", None) or self._task))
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
        """A search is expected to lose some trials, so only a learner that lost all of them is reported."""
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

    def predict(self, X: Any) -> Array:
        return self._fitted().predict(X)

    def predict_frame(self, X: Any, level: float | None = None) -> pd.DataFrame:
        return self._fitted().predict_frame(X, level)

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> dict[str, float]:
        return self._fitted().evaluate(X, y, sample_weight)

    def save(self, path: str | PathLike[str]) -> None:
        self._fitted().save(path)

    def report(self) -> str:
        return self._fitted().report()

    def _html_repr(self) -> str:  # type: ignore[override]
        return self.predictor_.report(compact=True) if self.__sklearn_is_fitted__() else BaseEstimator._html_repr(self)


class Classifier(ClassifierMixin, EnsembleEstimator):
    _task = "classification"

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        self.classes_ = result.predictor.classes_

    def predict_proba(self, X: Any) -> Array:
        return self._fitted().predict_proba(X)

    def predict_set(self, X: Any, level: float = 0.9) -> Array:
        """Rows x classes: which of `classes_` are in a set that holds the truth for about `level` of rows."""
        return self._fitted().predict_set(X, level)


class Regressor(RegressorMixin, EnsembleEstimator):
    _task = "regression"

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """Lower and upper bounds that hold the truth for about `level` of rows like the training rows."""
        return self._fitted().predict_interval(X, level)
