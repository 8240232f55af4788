"""Blending and voting as scikit-learn estimators. docs/methods.md lists their arguments."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from autoens.core.errors import AutoEnsError, unknown
from autoens.estimators.base import Classifier, Regressor
from autoens.estimators.explicit import Explicit, combiner_table, metric_for, plain
from autoens.pipeline.settings import Settings

VOTES = {"soft": "mean", "hard": "vote"}


class _Blend(Explicit):
    _recipe = "blending"

    def __init__(
        self,
        layers: Sequence[Sequence[Any]] | None = None,
        holdout: float = 0.3,
        method: Any = "nnls",
        n_jobs: int | None = None,
        random_state: Any = 0,
        tracking: bool = False,
    ) -> None:
        self.layers = layers
        self.holdout = holdout
        self.method = method
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.tracking = tracking

    def _settings(self) -> Settings:
        layers: Any = self.layers
        if layers is not None and not (layers and all(isinstance(layer, list) for layer in layers)):
            raise AutoEnsError(f"layers must be a list of lists of learners, not {layers!r}")
        first, *later = layers or [None]
        combiner = combiner_table(self.method) | {"layers": later}
        tables = {"plan": {"holdout": plain(self.holdout), "refit": False}, "combiner": combiner}
        return self._settings_for(first, tables, metric=metric_for(self.method, None, self._task))


class _Vote(Explicit):
    _recipe = "soft-vote"

    def __init__(
        self,
        learners: Sequence[Any] | None = None,
        voting: str = "soft",
        weights: Sequence[float] | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        tracking: bool = False,
    ) -> None:
        self.learners = learners
        self.voting = voting
        self.weights = weights
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.tracking = tracking

    def _settings(self) -> Settings:
        if self.voting not in VOTES:
            raise unknown("way of voting", self.voting, VOTES)
        weights = {} if self.weights is None else {"weights": np.asarray(self.weights).tolist()}
        tables = {"plan": {"folds": 0}, "combiner": {"method": VOTES[self.voting], **weights}}
        return self._settings_for(self.learners, tables)


class BlendClassifier(Classifier, _Blend):
    """Layers of classifiers, each fitted to rows that the layers before it never saw."""


class BlendRegressor(Regressor, _Blend):
    """Layers of regressors, each fitted to rows that the layers before it never saw."""


class VoteClassifier(Classifier, _Vote):
    """A hard or soft vote. A model wrapped in scikit-learn's `FrozenEstimator` is used as it is."""


class VoteRegressor(Regressor, _Vote):
    """A mean of regressors. A model wrapped in scikit-learn's `FrozenEstimator` is used as it is."""
