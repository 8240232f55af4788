"""AVGM and SAVGM as scikit-learn estimators. docs/methods.md lists their arguments."""

import warnings
from typing import Any, ClassVar

from sklearn.linear_model import LinearRegression, LogisticRegression

from autoens.adapters import Foreign
from autoens.core.errors import AutoEnsWarning
from autoens.estimators.base import Classifier, Regressor
from autoens.estimators.explicit import Explicit, plain
from autoens.models.linear import Linear
from autoens.pipeline.fitting import Result
from autoens.pipeline.settings import Settings


class _AverageMixture(Explicit):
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


class AverageMixtureClassifier(Classifier, _AverageMixture):
    """The mean of a logistic model's parameters over shards; with `subsample`, less its estimated bias."""

    _usual, _scores = LogisticRegression(max_iter=1000), slice(None)


class AverageMixtureRegressor(Regressor, _AverageMixture):
    """The mean of a linear model's parameters over shards; with `subsample`, less its estimated bias."""

    _usual, _scores = LinearRegression(), 0
