"""Blending and voting as scikit-learn estimators."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from autoens.core.errors import AutoEnsError, unknown
from autoens.estimators.base import Classifier, Regressor
from autoens.estimators.docstrings import with_base_docs
from autoens.estimators.explicit import Explicit, combiner_table, metric_for, plain
from autoens.pipeline.settings import Settings

VOTES = {"soft": "mean", "hard": "vote"}


class _Blend(Explicit):
    """The arguments of blending.

    Parameters
    ----------
    layers : list of lists, optional
        The learners of each layer, in the forms that `SuperLearnerRegressor` takes. A later layer reads the predictions
        of the one before. By default there is one, of "linear", "random-forest" and "lightgbm".
    holdout : float, default=0.3
        The share of rows withheld from the first layer. The later layers and `method` share them equally. A layer for
        which too few rows or groups are left is skipped.
    """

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
    """The arguments of voting.

    Each learner is fitted once, on all rows. The default learners are "linear", "random-forest" and "svm". A fitted
    model wrapped in scikit-learn's `FrozenEstimator` is used as it is.

    Parameters
    ----------
    voting : {"soft", "hard"}, default="soft"
        "soft" averages probabilities or numbers. "hard" counts predicted labels, and is for classes only.
    weights : array-like of shape (learners,), optional
        Not negative, and rescaled to sum to 1. By default they are equal.
    """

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


@with_base_docs
class BlendClassifier(Classifier, _Blend):
    """Layers of classifiers, each fitted to rows that the layers before it never saw.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from autoens import BlendClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BlendClassifier([["linear", "decision-tree"]]).fit(X, y)
    >>> model.predict(X[[0, 100]])
    array([0, 2])
    """


@with_base_docs
class BlendRegressor(Regressor, _Blend):
    """Layers of regressors, each fitted to rows that the layers before it never saw.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from autoens import BlendRegressor
    >>> X, y = make_regression(200, 3, noise=5, random_state=0)
    >>> model = BlendRegressor([["linear", "decision-tree"], ["linear"]], holdout=0.5).fit(X, y)
    >>> model.score(X, y) > 0.9
    True
    """


@with_base_docs
class VoteClassifier(Classifier, _Vote):
    """A hard or soft vote of classifiers.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from autoens import VoteClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = VoteClassifier(["linear", "decision-tree"], voting="hard", weights=[3, 1]).fit(X, y)
    >>> model.predict(X[[0, 100]])
    array([0, 2])
    """


@with_base_docs
class VoteRegressor(Regressor, _Vote):
    """A weighted mean of regressors.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from autoens import VoteRegressor
    >>> X, y = make_regression(200, 3, noise=5, random_state=0)
    >>> model = VoteRegressor(["linear", "decision-tree"], weights=[3, 1]).fit(X, y)
    >>> model.weights_.to_dict()
    {'linear': 0.75, 'decision-tree': 0.25}
    """
