"""The screeners of R's SuperLearner, as the first step of a pipeline, so that each fold chooses its own columns."""

from typing import Any, Self

import numpy as np
from scipy.special import stdtr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import validate_data

from autoens.core.errors import AutoEnsError, unknown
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
    """Keep the columns that bear on a number or on two classes, as the screeners of R's SuperLearner do.

    As the first step of a pipeline in `learners`, it chooses anew in each fold. If the screener fails, for example on
    too few rows, all columns are kept.

    Parameters
    ----------
    method : {"cor-p", "cor-rank", "lasso", "forest"}, default="cor-p"
        "cor-p" keeps the columns whose correlation with the target has a p-value of at most 0.1, and "lasso" those that
        a cross-validated lasso uses; both keep at least 2. "cor-rank" keeps the 2 most correlated, and "forest" the 10
        most important to a random forest.
    random_state : int, RandomState or None, default=None
        Seeds "lasso" and "forest".

    Attributes
    ----------
    support_ : ndarray of bool, of shape (columns,)
        True for the columns that are kept.
    n_features_in_ : int
        The number of columns in `X`.
    feature_names_in_ : ndarray of str
        Their names. Set only if `X` is a data frame whose column names are all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from autoens import Screen
    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> Screen("cor-rank").fit(X, X[:, 1] + X[:, 3]).get_support(indices=True)
    array([1, 3])
    """

    def __init__(self, method: str = "cor-p", random_state: Any = None) -> None:
        self.method = method
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : array-like of shape (rows, columns)
            Numbers, with none missing.
        y : array-like of shape (rows,)
            Numbers, or the labels of two classes.
        sample_weight : array-like of shape (rows,), optional

        Returns
        -------
        self
        """
        if self.method not in SCREENS:
            raise unknown("screener", self.method, SCREENS)
        X, y = validate_data(self, X, y)
        if y.dtype.kind not in "biuf" and len(np.unique(y)) > 2:
            raise AutoEnsError(f"the screeners are for a number or two classes, and y has {len(np.unique(y))} classes")
        y = y.astype(float) if y.dtype.kind in "biuf" else np.unique(y, return_inverse=True)[1]
        weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        try:
            self.support_ = SCREENS[self.method](X, y, weight, self.random_state)
        except ValueError:
            self.support_ = np.ones(X.shape[1], bool)
        return self

    def _get_support_mask(self) -> Array:
        return self.support_
