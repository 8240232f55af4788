"""The automatic run as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from autoens.core.objective import Objective
from autoens.estimators.base import Classifier, EnsembleEstimator, Regressor, seed_of
from autoens.estimators.docstrings import with_base_docs
from autoens.pipeline.settings import Settings
from autoens.recipe import load_recipe


class _AutoEns(EnsembleEstimator):
    """The arguments and results of the automatic run.

    A scikit-learn estimator in `learners` is offered your own table with your own values, so a pipeline can pick
    columns by name. Only columns of the kind "ignored" are zeros there, and text from a file or a request gets the type
    that the column had in training. If the estimator refuses that table, it gets numbers with gaps filled and
    categories one-hot coded; if it refuses a gap in new rows, it gets the training median. It runs on one thread and
    cannot be stopped early: if it overruns it is dropped, unless there is no other. A saved model that holds one opens
    only with `load(path, trust=True)`.

    Parameters
    ----------
    time_budget : float or None, default=60
        Seconds. A budget under 5 is stretched until there is a model. None searches until nothing is gained, and is
        repeatable.
    metric : str, scorer or callable, optional
        A name such as "roc_auc", "log_loss", "f1", "rmse" or "mae", a scikit-learn scorer, or a function of `(truth,
        prediction)`. By default it is the recipe's, or else the objective's: "roc_auc" for two classes, "log_loss" for
        more, "rmse" for numbers.
    recipe : str or path, default="default"
        A name from `autoens recipes`, or a TOML file. It sets the learners, the folds and the combiner.
    learners : list, optional
        Replaces the recipe's. Each is a name from `autoens plugins`, a dict such as `{"name": "svm", "params": {"C":
        10}}`, a `Learner`, a scikit-learn estimator, or a `(name, estimator)` pair.
    cv : int, splitter or list of (train, test), optional
        A count of folds, a scikit-learn splitter, or pairs of row positions. By default the recipe decides.
    column_kinds : dict, optional
        Overrides what is inferred for a column, as in `{"zip": "category"}`. The kinds are "number", "category",
        "datetime", "text", "ignored" and those of plugins. Columns without names go by position.
    n_jobs : int or None, default=-1
        The number of cores. -1 is all of them, -2 all but one, and None is one.
    cluster : Dask client or cluster, or str, optional
        Runs the fits on Dask. A string is a scheduler's address, or "local".
    random_state : int, RandomState or None, default=0
        None draws a new seed for each fit. At 0, a recipe's own `seed` applies.
    tracking : bool, default=True
        Whether to record the fit in MLflow.
    objective : str or Objective, optional
        The loss to minimise, by its name in `autoens plugins`. For numbers it is "regression" (squared error, which
        predicts the mean), "absolute" (absolute error, the median) or a plugin's. By default it is the recipe's; else
        "absolute" if the metric is "mae" or "mape"; else it follows from the target. An instance of a plugin's
        objective also sets its parameters.
    warm_start : bool, default=False
        Whether another `fit` goes on with the same search, for `time_budget` more seconds. The rows, the recipe, the
        metric and the seed must be the same.

    Attributes
    ----------
    cv_score_ : float
        The expected score on new rows, by the metric. NaN if the recipe holds no rows out.
    cv_scores_ : DataFrame
        `score`, `low` and `high`, by whom they are for: "like training", which is `cv_score_`, then any of "new
        <column>", "later <column>" and "unlike any training row" that is clearly worse. `fit` warns of those.
    cv_interval_ : (float, float)
        Its 95% interval.
    importances_ : DataFrame
        The share by which the held-out loss rises when each column is shuffled, with its standard error.
    diversity_ : DataFrame
        How the members' errors correlate.
    families_ : DataFrame
        For each learner: its candidates, seconds, weight and best score, and the change in score without it.
    oob_score_ : float
        Accuracy or R² on out-of-bag rows; NaN with groups or a time order. Only for a single forest with `oob_score =
        true`, as in the recipe "random-forest".
    feature_importances_ : Series
        Each column's share of the fall in impurity. Only for such a forest.
    """

    def __init__(
        self,
        time_budget: float | None = 60,
        metric: Any = None,
        recipe: str | PathLike[str] = "default",
        learners: Sequence[Any] | None = None,
        cv: Any = None,
        column_kinds: Mapping[Any, str] | None = None,
        n_jobs: int | None = -1,
        cluster: Any = None,
        random_state: Any = 0,
        tracking: bool = True,
        *,
        objective: str | Objective | None = None,
        warm_start: bool = False,
    ) -> None:
        self.time_budget = time_budget
        self.metric = metric
        self.recipe = recipe
        self.learners = learners
        self.cv = cv
        self.column_kinds = column_kinds
        self.n_jobs = n_jobs
        self.cluster = cluster
        self.random_state = random_state
        self.tracking = tracking
        self.objective = objective
        self.warm_start = warm_start

    def _settings(self) -> Settings:
        recipe = load_recipe(self.recipe)
        earlier = self.predictor_ if self.warm_start and self.__sklearn_is_fitted__() else None
        seed = seed_of(self.random_state) or recipe.seed or 0
        if earlier and earlier.search and not isinstance(self.random_state, Integral):
            seed = earlier.search.seed  # a new draw would give other folds
        settings = Settings(
            recipe=recipe,
            recipe_name=Path(self.recipe).stem if isinstance(self.recipe, str | PathLike) else "recipe",
            metric=self.metric,
            cv=self.cv,
            budget=self.time_budget,
            jobs=self.n_jobs,
            cluster=self.cluster,
            seed=seed,
            tracking=self.tracking,
            earlier=earlier,
        )
        return settings.with_learners(self.learners).with_objective(self.objective)


@with_base_docs
class AutoEnsClassifier(Classifier, _AutoEns):
    """Search for classifiers within a time budget, and blend them.

    Parameters
    ----------
    pos_label : label, optional
        Of two classes, the one that f1, precision, recall, average precision and the threshold are about. By default it
        is a scorer's own `pos_label`; else 1, true or yes where the labels are such a pair; else the rarer class.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from autoens import AutoEnsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = AutoEnsClassifier(time_budget=1, learners=["linear"], n_jobs=1, tracking=False).fit(X, y)
    >>> model.predict_proba(X).shape
    (150, 3)
    """

    def __init__(
        self,
        time_budget: float | None = 60,
        metric: Any = None,
        recipe: str | PathLike[str] = "default",
        learners: Sequence[Any] | None = None,
        cv: Any = None,
        column_kinds: Mapping[Any, str] | None = None,
        n_jobs: int | None = -1,
        cluster: Any = None,
        random_state: Any = 0,
        tracking: bool = True,
        *,
        objective: str | Objective | None = None,
        warm_start: bool = False,
        pos_label: Any = None,
    ) -> None:
        common = (time_budget, metric, recipe, learners, cv, column_kinds, n_jobs, cluster, random_state, tracking)
        super().__init__(*common, objective=objective, warm_start=warm_start)
        self.pos_label = pos_label


@with_base_docs
class AutoEnsRegressor(Regressor, _AutoEns):
    """Search for regressors within a time budget, and blend them.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from autoens import AutoEnsRegressor
    >>> X, y = make_regression(200, 3, noise=5, random_state=0)
    >>> model = AutoEnsRegressor(time_budget=1, learners=["linear"], n_jobs=1, tracking=False).fit(X, y)
    >>> model.predict_interval(X, level=0.9).shape
    (200, 2)
    """
