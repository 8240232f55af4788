"""Breiman's pruned bagging as scikit-learn estimators."""

import numbers
from typing import Any

from autoens.core.errors import AutoEnsError, unknown
from autoens.estimators.base import Classifier, Regressor
from autoens.estimators.docstrings import with_base_docs
from autoens.estimators.explicit import Explicit
from autoens.pipeline.settings import Settings

WAYS = ("original", "oob", "cv", None)


class _PrunedBagging(Explicit):
    """The arguments of pruned bagging.

    Each tree is grown to node size 1 on a bootstrap sample of rows or whole groups, and then pruned.

    Parameters
    ----------
    n_estimators : int, default=50
        The number of trees.
    prune : {"original", "oob", "cv"} or None, default="original"
        Keep the subtree that is best on the original rows, on the out-of-bag rows, or by 10-fold cross-validation
        within the sample, which takes about ten times as long. None keeps the full tree.
    """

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


@with_base_docs
class PrunedBaggingClassifier(Classifier, _PrunedBagging):
    """The vote of pruned trees on bootstrap samples (Breiman 1996).

    Its probabilities are shares of the trees' votes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from autoens import PrunedBaggingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = PrunedBaggingClassifier(n_estimators=10).fit(X, y)
    >>> model.predict(X[[0, 100]])
    array([0, 2])
    """


@with_base_docs
class PrunedBaggingRegressor(Regressor, _PrunedBagging):
    """The mean of pruned trees on bootstrap samples (Breiman 1996).

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from autoens import PrunedBaggingRegressor
    >>> X, y = make_regression(200, 3, noise=5, random_state=0)
    >>> model = PrunedBaggingRegressor(n_estimators=10, prune="oob").fit(X, y)
    >>> model.score(X, y) > 0.8
    True
    """
