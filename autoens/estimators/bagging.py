"""Breiman's pruned bagging as scikit-learn estimators. docs/methods.md lists their arguments."""

import numbers
from typing import Any

from autoens.core.errors import AutoEnsError, unknown
from autoens.estimators.base import Classifier, Regressor
from autoens.estimators.explicit import Explicit
from autoens.pipeline.settings import Settings

WAYS = ("original", "oob", "cv", None)


class _PrunedBagging(Explicit):
    _recipe = "pruned-bagging"
    n_jobs = None

    def __init__(
        self, n_estimators: int = 50, prune: str | None = "original", random_state: Any = 0, tracking: bool = False
    ) -> None:
        self.n_estimators = n_estimators
        self.prune = prune
        self.random_state = random_state
        self.tracking = tracking

    def _settings(self) -> Settings:
        if self.prune not in WAYS:
            raise unknown("way to prune", self.prune, WAYS)
        if not (isinstance(self.n_estimators, numbers.Integral) and self.n_estimators > 0):
            raise AutoEnsError(f"n_estimators must be a positive whole number, not {self.n_estimators!r}")
        params = {"n_estimators": int(self.n_estimators), "prune": self.prune or "none"}
        tables = {"plan": {"folds": 0}, "combiner": {"method": "mean"}}
        return self._settings_for([{"name": "pruned-bagging", "params": params}], tables)


class PrunedBaggingClassifier(Classifier, _PrunedBagging):
    """The vote of full trees on bootstrap samples, each pruned back (Breiman 1996)."""


class PrunedBaggingRegressor(Regressor, _PrunedBagging):
    """The mean of full trees on bootstrap samples, each pruned back (Breiman 1996)."""
