"""AVGM and SAVGM as scikit-learn estimators."""

import warnings
from typing import Any, ClassVar

from sklearn.linear_model import LinearRegression, LogisticRegression

from autoens.adapters import Foreign
from autoens.core.errors import AutoEnsWarning
from autoens.estimators.base import Classifier, Regressor
from autoens.estimators.docstrings import with_base_docs
from autoens.estimators.explicit import Explicit, plain
from autoens.models.linear import Linear
from autoens.pipeline.fitting import Result
from autoens.pipeline.settings import Settings


class _AverageMixture(Explicit):
    """The arguments and results of AVGM and SAVGM.

    The result is one linear model. Every shard and subsample needs many more rows than there are coefficients; `fit`
    warns if one has no more.

    Parameters
    ----------
    estimator : estimator or str, optional
        A linear model of scikit-learn's, or "linear". By default it is `LogisticRegression(max_iter=1000)` for classes
        and `LinearRegression()` for numbers. Its `C` or `alpha` is rescaled so that a shard has the penalty per row
        that all rows would have.
    shards : int, default=8
        The number of random, disjoint parts of the rows.
    subsample : float, optional
        The share of each shard that is fitted again to estimate the bias of the mean, which is then subtracted (SAVGM).
        By default there is no correction (AVGM).

    Attributes
    ----------
    coef_ : ndarray of shape (columns,) or (n_scores, columns)
        Shaped as in scikit-learn. For a table of numbers and a scikit-learn estimator it goes with your own columns;
        otherwise with the encoded ones.
    intercept_ : float or ndarray of shape (n_scores,)
        The averaged intercept.
    """

    _recipe = "avgm"
    _usual: ClassVar[Any]
    _scores: ClassVar[int | slice]  # the rows of `coef_`, shaped as scikit-learn shapes them

    def __init__(
        self,
        estimator: Any = None,
        shards: int = 8,
        subsample: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        tracking: bool = False,
    ) -> None:
        self.estimator = estimator
        self.shards = shards
        self.subsample = subsample
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.tracking = tracking

    def _settings(self) -> Settings:
        plan = {"folds": 0, "subsets": plain(self.shards), "subsample": plain(self.subsample)}
        learner = self._usual if self.estimator is None else self.estimator
        return self._settings_for([learner], {"plan": plan, "combiner": {"method": "mixture"}})

    def _keep(self, result: Result) -> None:
        super()._keep(result)
        model = result.predictor.ensemble.members[0].models[0]
        if isinstance(model, Foreign):
            self.coef_, self.intercept_ = model.estimator.coef_, model.estimator.intercept_
        elif isinstance(model, Linear):
            self.coef_, self.intercept_ = model.weights.T[self._scores], model.bias[self._scores]
        else:
            return
        rows, columns = result.setup.plan.sizes.min(), self.coef_.shape[-1]
        if rows <= columns:
            part = "shard" if self.subsample is None else "subsample"
            warnings.warn(
                f"a {part} has only {rows} rows for {columns} coefficients, so their mean is biased; use fewer shards",
                AutoEnsWarning,
                stacklevel=4,
            )


@with_base_docs
class AverageMixtureClassifier(Classifier, _AverageMixture):
    """Average a logistic model's parameters over shards of the rows (AVGM and SAVGM).

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from autoens import AverageMixtureClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = AverageMixtureClassifier(shards=3).fit(X, y)
    >>> model.coef_.shape
    (3, 4)
    """

    _usual, _scores = LogisticRegression(max_iter=1000), slice(None)


@with_base_docs
class AverageMixtureRegressor(Regressor, _AverageMixture):
    """Average a linear model's parameters over shards of the rows (AVGM and SAVGM).

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from autoens import AverageMixtureRegressor
    >>> X, y = make_regression(200, 3, noise=5, random_state=0)
    >>> model = AverageMixtureRegressor(shards=4, subsample=0.25).fit(X, y)
    >>> model.coef_.shape
    (3,)
    """

    _usual, _scores = LinearRegression(), 0
