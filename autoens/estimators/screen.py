"""The screeners of R's SuperLearner, as the first step of a pipeline, so that each fold chooses its own columns."""

from typing import Any, Self

import numpy as np
from scipy.special import stdtr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import validate_data

from autoens.core.errors import unknown
from autoens.core.rows import Array

FEWEST_KEPT = 2
MOST_P = 0.1
KEPT_BY_FOREST = 10


def _best(merits: Array, count: int) -> Array:
    return np.isin(np.arange(len(merits)), np.argsort(-merits, kind="stable")[:count])


def _correlations(X: Array, y: Array, weight: Array) -> Array:
    X, y = X - np.average(X, 0, weight), y - np.average(y, 0, weight)
    with np.errstate(all="ignore"):
        return np.nan_to_num(np.abs((weight * y) @ X) / np.sqrt((weight @ X**2) * (weight @ y**2))).clip(0, 1 - 1e-15)


def _cor_p(X: Array, y: Array, weight: Array, seed: Any) -> Array:
    r, freedom = _correlations(X, y, weight), len(y) - 2
    return (2 * stdtr(freedom, -r * np.sqrt(freedom / (1 - r**2))) <= MOST_P) | _best(r, FEWEST_KEPT)


def _cor_rank(X: Array, y: Array, weight: Array, seed: Any) -> Array:
    return _best(_correlations(X, y, weight), FEWEST_KEPT)


def _lasso(X: Array, y: Array, weight: Array, seed: Any) -> Array:
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import KFold
    from sklearn.preprocessing import scale

    lasso = LassoCV(cv=KFold(10, shuffle=True, random_state=seed)).fit(scale(X), y, sample_weight=weight)
    used = lasso.coef_ != 0
    return used | _best(used + _correlations(X, y, weight), FEWEST_KEPT)


def _forest(X: Array, y: Array, weight: Array, seed: Any) -> Array:
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(max_features=1 / 3, min_samples_leaf=5, random_state=seed)
    return _best(forest.fit(X, y, weight / weight.mean()).feature_importances_, KEPT_BY_FOREST)


SCREENS = {"cor-p": _cor_p, "cor-rank": _cor_rank, "lasso": _lasso, "forest": _forest}


class Screen(SelectorMixin, BaseEstimator):
    """Keeps the columns that bear on a number or on two classes. If the screener fails, it keeps them all."""

    def __init__(self, method: str = "cor-p", random_state: Any = None) -> None:
        self.method = method
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if self.method not in SCREENS:
            raise unknown("screener", self.method, SCREENS)
        X, y = validate_data(self, X, y)
        y = y.astype(float) if y.dtype.kind in "biuf" else np.unique(y, return_inverse=True)[1]
        weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        try:
            self.support_ = SCREENS[self.method](X, y, weight, self.random_state)
        except ValueError:
            self.support_ = np.ones(X.shape[1], bool)
        return self

    def _get_support_mask(self) -> Array:
        return self.support_
