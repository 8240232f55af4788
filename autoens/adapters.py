"""Any scikit-learn estimator as a learner."""

import contextlib
import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.learner import Job, Learner, Params, Space
from autoens.core.model import Model
from autoens.core.rows import INFINITE, Array, Rows
from autoens.models.linear import Constant

type Inputs = Literal["dense", "filled", "source"]

LINEAR_BASES = {"LinearModel", "LinearClassifierMixin", "BaseSGD", "_GeneralizedLinearRegressor"}
SUMMED_LOSSES = {"_BaseRidge", "HuberRegressor", "LogisticRegression"}
TRIED_ROWS = 20


def matrix(rows: Rows, inputs: Inputs) -> Any:
    """`dense` is scaled and one-hot; `filled` is the same with numbers in their own units; `source` is untouched."""
    if inputs == "source":
        return rows.source
    dense = rows.dense.astype(np.float64)
    if inputs == "filled":
        dense[:, : rows.numbers.shape[1]] = rows.layout.in_own_units(
            np.where(np.isnan(rows.numbers), rows.layout.center, rows.numbers)
        )
    return dense


def without_gaps(table: Any, rows: Rows, missing_too: bool = True) -> Any:
    """Replace each infinite or missing number in the caller's table by its column's median in training.

    Parameters
    ----------
    table : ndarray or DataFrame
        Usually `rows.source`. It is not changed. A sparse matrix is returned as it is.
    rows : Rows
        The same rows, prepared.
    missing_too : bool, default=True
        If false, only infinite numbers are replaced.

    Returns
    -------
    ndarray or DataFrame
    """
    gaps = (np.abs(rows.numbers) >= INFINITE) | (np.isnan(rows.numbers) & missing_too)
    if not gaps.any() or hasattr(table, "tocsr"):
        return table
    table, medians = table.copy(), rows.layout.in_own_units(rows.layout.center)
    single = np.bincount(rows.layout.origins)[rows.layout.origins[: gaps.shape[1]]] == 1  # not the parts of a date
    for column in np.flatnonzero(gaps.any(axis=0) & single):
        cells, at, median = getattr(table, "iloc", table), rows.layout.origins[column], float(medians[column])
        is_duration = cells[:, at].dtype.kind == "m"
        cells[np.flatnonzero(gaps[:, column]), at] = timedelta(seconds=median) if is_duration else median
    return table


@dataclass(frozen=True, eq=False)
class Foreign:
    """A `Model` that wraps another library's fitted estimator. It is pickled, so its file needs trust to open.

    Parameters
    ----------
    estimator : object
    inputs : {"dense", "filled", "source"}
        The table that it reads; see `from_sklearn`.
    n_classes : int
        0 for numbers.
    classes : ndarray, optional
        The position of each class that the estimator knows. None for a regressor.
    saw_gaps : bool, default=True
        Whether it was fitted on missing numbers. If not, those in a "source" table are filled.
    offers_gaps : bool, default=False
        Whether to try a "source" table with its gaps first, and fill them only if the estimator refuses it.
    """

    estimator: Any
    inputs: Inputs
    n_classes: int
    classes: Array | None = None
    saw_gaps: bool = True
    offers_gaps: bool = False

    def predict(self, rows: Rows) -> Array:
        """Predict rows x width; see `Model.predict`."""
        table = matrix(rows, self.inputs)
        if self.inputs != "source":
            return self._predict(table, len(rows))
        gaps = ~(np.abs(rows.numbers) < INFINITE)
        if not (self.offers_gaps and gaps.any()):
            return self._predict(without_gaps(table, rows, missing_too=not self.saw_gaps), len(rows))
        with contextlib.suppress(ValueError):
            if np.isfinite(predictions := self._predict(table, len(rows))).all():
                return predictions
        # Rows with the same gaps are tried by themselves, so that one that is refused changes no other.
        patterns = np.unique(gaps, axis=0, return_inverse=True)[1].ravel()
        if not patterns.any():
            return self._predict(without_gaps(table, rows), len(rows))
        predictions = np.empty((len(rows), max(self.n_classes, 1)))
        for alike in (np.flatnonzero(patterns == pattern) for pattern in range(patterns.max() + 1)):
            predictions[alike] = self.predict(rows.take(alike))
        return predictions

    def _predict(self, table: Any, count: int) -> Array:
        if not self.n_classes:
            return np.asarray(self.estimator.predict(table), np.float64).reshape(-1, 1)
        if self.classes is None:  # a regression on a 0/1 outcome
            second = np.clip(np.ravel(self.estimator.predict(table)), 0, 1)
            return np.column_stack([1 - second, second])
        probabilities = np.zeros((count, self.n_classes))
        if hasattr(self.estimator, "predict_proba"):
            probabilities[:, self.classes] = self.estimator.predict_proba(table)
        else:
            probabilities[:, self.classes] = self.estimator.predict(table)[:, None] == self.estimator.classes_
        return probabilities


def from_sklearn(
    name: str,
    *,
    classifier: Any = None,
    regressor: Any = None,
    space: Space | None = None,
    defaults: Mapping[str, Any] | None = None,
    inputs: Inputs = "dense",
    description: str = "",
) -> Learner:
    """Make a learner from unfitted scikit-learn estimators.

    Parameters
    ----------
    name : str
        What recipes and the leaderboard call it.
    classifier, regressor : estimator, optional
        At least one is needed. Each fit clones it, sets it to one thread, and seeds it if it has no seed.
    space : callable, optional
        From an Optuna trial to a dict of arguments for `set_params`. Without it, nothing is tuned.
    defaults : mapping, optional
        Arguments for `set_params` that apply unless a candidate sets them.
    inputs : {"dense", "filled", "source"}, default="dense"
        "dense" has scaled numbers with gaps filled, and one-hot categories. "filled" is the same with numbers in their
        own units. "source" is the caller's own table, or "filled" if the estimator refuses that.
    description : str, optional
        Shown by `autoens plugins`. By default it names the estimators' classes.

    Returns
    -------
    Learner
        For `learners`, or for the hook `autoens_learners`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from autoens import from_sklearn
    >>> def space(trial):
    ...     return {"alpha": trial.suggest_float("alpha", 0.01, 100, log=True)}
    >>> from_sklearn("ridge", regressor=Ridge(), space=space).tasks
    ('regression',)
    """
    tasks: tuple[str, ...] = () if classifier is None else ("binary", "multiclass")
    tasks += () if regressor is None else ("regression",)
    if not tasks:
        raise AutoEnsError(f"the learner {name!r} needs a classifier or a regressor")
    given = list({id(estimator): estimator for estimator in (classifier, regressor) if estimator is not None}.values())
    return Learner(
        name=name,
        fit=partial(_fit, classifier, regressor, inputs),
        space=space,
        defaults=defaults or {},
        other_params=tuple(key for estimator in given for key in estimator.get_params()),
        tasks=tasks,
        description=description or " or ".join(type(estimator).__name__ for estimator in given),
        weighted=all(_takes_weights(_last_step(estimator)) or is_frozen(estimator) for estimator in given),
        chooses=False,
        wants_source=inputs == "source",
        probabilities=classifier is None or classifier is regressor or hasattr(classifier, "predict_proba"),
        on_share=partial(_on_share, given) if all(map(_is_linear, given)) else None,
    )


def from_estimator(name: str, estimator: Any) -> Learner:
    """A user's own estimator. As in R, a regressor may also model a binary outcome."""
    from sklearn.base import is_classifier

    if isinstance(estimator, type) or not all(hasattr(estimator, method) for method in ("fit", "get_params")):
        raise AutoEnsError(f"a learner is a plugin's name or a scikit-learn estimator instance, not {estimator!r}")
    if is_classifier(estimator):
        return from_sklearn(name, classifier=estimator, inputs="source")
    learner = from_sklearn(name, classifier=estimator, regressor=estimator, inputs="source")
    return replace(learner, tasks=("binary", "regression"))


def is_frozen(estimator: Any) -> bool:
    """Whether it is scikit-learn's wrapper of a fitted model, which is never fitted again."""
    return type(estimator).__name__ == "FrozenEstimator"


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


def _takes_weights(estimator: Any) -> bool:
    return hasattr(estimator, "fit") and "sample_weight" in inspect.signature(estimator.fit).parameters


def _weight_arguments(estimator: Any) -> list[str]:
    """In a pipeline, the weights go to every step that takes them."""
    if hasattr(estimator, "steps") and not is_frozen(estimator):
        return [f"{name}__{inner}" for name, step in estimator.steps for inner in _weight_arguments(step)]
    return ["sample_weight"] if _takes_weights(estimator) else []


def _lineage(estimator: Any) -> set[str]:
    return {kind.__name__ for kind in type(estimator).__mro__}


def _is_linear(estimator: Any) -> bool:
    return not LINEAR_BASES.isdisjoint(_lineage(estimator))


def _on_share(estimators: list[Any], params: Params, share: float) -> Params:
    """`C`, and the `alpha` of some, weigh a penalty against the sum of the losses. The others' are per row already."""
    settings = estimators[0].get_params() | params
    if isinstance(settings.get("C"), Real):  # an estimator that takes `alpha` instead has a string here
        return {"C": settings["C"] / share}
    summed = "alpha" in settings and not SUMMED_LOSSES.isdisjoint(_lineage(estimators[0]))
    return {"alpha": settings["alpha"] * share} if summed else {}


def _fit(classifier: Any, regressor: Any, inputs: Inputs, job: Job) -> Model:
    from sklearn.base import clone

    train = job.train
    template = {"classifier": classifier, "regressor": regressor}[train.objective.estimator_type]
    if is_frozen(template):
        every_class = np.arange(train.n_classes) if hasattr(template, "classes_") else None
        model = Foreign(template.estimator, inputs, train.n_classes, every_class, offers_gaps=True)
        model.predict(train.sample(TRIED_ROWS).rows)  # fail now if it cannot predict: a vote has no folds to show it
        return model
    y, present = train.y, None
    if train.n_classes:  # some libraries insist on classes numbered without gaps
        present, y = np.unique(train.y, return_inverse=True)
        if len(present) == 1:
            return Constant(train.base_rate)

    def fitted(inputs: Inputs) -> Foreign:
        estimator = clone(template)
        settings = estimator.get_params()
        unseeded = {key: job.seed for key in settings if key.endswith("random_state") and settings[key] is None}
        threaded = {key: 1 for key in settings if key.endswith("n_jobs") and settings[key] not in (None, 1)}
        by_position = {
            key: {at: value.get(label, 1) for at, label in enumerate(train.objective.decoded(np.unique(train.y)))}
            for key, value in settings.items()
            if key.endswith("class_weight") and type(value) is dict
        }
        if changes := unseeded | threaded | by_position | job.params:
            estimator.set_params(**changes)
        weights = {} if train.weight is None else dict.fromkeys(_weight_arguments(estimator), train.weight)
        estimator.fit(matrix(train.rows, inputs), y, **weights)
        classes = present if hasattr(estimator, "classes_") else None
        saw_gaps = bool(np.isnan(train.rows.numbers).any())
        return Foreign(estimator, inputs, train.n_classes, classes, saw_gaps, offers_gaps=True)

    if inputs != "source":
        return fitted(inputs)
    try:
        return fitted("source")
    except ValueError, TypeError:
        return fitted("filled")
