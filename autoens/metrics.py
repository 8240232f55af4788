"""Metrics by their plain names, in their own units, and the users' own scorers and functions."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from autoens.core.errors import AutoEnsError, one_line, unknown
from autoens.core.rows import Array
from autoens.core.stopping import Loss, row_losses
from autoens.core.task import TASK_KINDS, Task, TaskKind
from autoens.core.wording import quoted

CLASSES: tuple[TaskKind, ...] = ("binary", "multiclass")
NUMBERS: tuple[TaskKind, ...] = ("regression",)
OF_ONE_CLASS = ("average_precision", "f1", "precision", "recall")  # with two classes, these are about the positive one
DEFAULTS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


@dataclass(frozen=True)
class Metric:
    name: str
    function: Callable[[Task, Array], Any]
    higher_is_better: bool
    tasks: tuple[TaskKind, ...] = TASK_KINDS
    of_labels: bool = False  # it sees only the predicted class
    loss: Loss = "squared"  # what regressions should minimise for it
    served_by_loss: bool = True  # False where weights must be searched on the metric itself
    bounds: tuple[float, float] = (-np.inf, np.inf)
    takes_label: bool = False  # whether the user's metric has a `pos_label`

    @property
    def wants_threshold(self) -> bool:
        """The likeliest class is best for accuracy; precision or recall alone would push a threshold to its end."""
        return self.of_labels and self.name.removesuffix("_score") not in ("accuracy", "precision", "recall")

    @property
    def is_error(self) -> bool:
        """Whether zero is perfect, so that a ratio of two scores means something."""
        return not self.higher_is_better and self.bounds[0] == 0

    def class_named(self, task: Task) -> str | None:
        """The class that a score is about, if it is about one."""
        is_about_one = len(task.labels) == 2 and (self.takes_label or self.name in OF_ONE_CLASS)
        return str(task.labels[task.positive]) if is_about_one else None

    def __call__(self, task: Task, predictions: Array) -> float:
        """The score, or NaN where these rows do not define it."""
        if not len(task):
            return np.nan
        with np.errstate(all="ignore"):
            return float(self.function(task, predictions))

    def risk(self, task: Task, predictions: Array) -> float:
        """The score, turned so that lower is better."""
        score = self(task, predictions)
        return np.inf if np.isnan(score) else -score if self.higher_is_better else score


def ranked_counts(positive: Array, scores: Array, weight: Array) -> tuple[Array, Array]:
    """The weights of true and of false positives at each distinct threshold, from none to all."""
    order = np.argsort(-scores)
    last_of_tie = np.append(np.diff(scores[order]) != 0, True)
    true, false = (np.cumsum((weight * side)[order])[last_of_tie] for side in (positive, ~positive))
    return np.append(0, true), np.append(0, false)


def confusion(task: Task, predictions: Array) -> Array:
    """Weights by true class (rows) and likeliest class (columns)."""
    cells = task.y * task.n_classes + predictions.argmax(axis=1)
    return np.bincount(cells, task.relative_weight, task.n_classes**2).reshape(task.n_classes, -1)


def _of_ranks(area: Callable[[Array, Array], Any]) -> Callable[[Task, Array], Any]:
    """A ranking metric of the positive class, or its mean over the classes present, each against the rest."""

    def function(task: Task, predictions: Array) -> Any:
        classes = [task.positive] if task.n_classes == 2 else np.unique(task.y)
        return np.mean([area(*ranked_counts(task.y == k, predictions[:, k], task.relative_weight)) for k in classes])

    return function


def _of_classes(ratio: Callable[[Array, Array, Array], Array]) -> Callable[[Task, Array], Any]:
    """A ratio of hits, actual and predicted counts: for the positive class, or its mean over the classes."""

    def function(task: Task, predictions: Array) -> Any:
        table = confusion(task, predictions)
        actual, predicted = table.sum(axis=1), table.sum(axis=0)
        each = np.nan_to_num(ratio(table.diagonal(), actual, predicted))
        return each[task.positive] if task.n_classes == 2 else each[actual + predicted > 0].mean()

    return function


def _mean(task: Task, values: Array) -> Any:
    return np.average(values, weights=task.weight)


def _balanced_accuracy(task: Task, predictions: Array) -> Any:
    table = confusion(task, predictions)
    return np.nanmean(table.diagonal() / table.sum(axis=1))


def _mcc(task: Task, predictions: Array) -> Any:
    table = confusion(task, predictions) / len(task)
    actual, predicted = table.sum(axis=1), table.sum(axis=0)
    spread = (1 - actual @ actual) * (1 - predicted @ predicted)
    return (table.trace() - actual @ predicted) / np.sqrt(spread) if spread > 1e-14 else 0.0


def _brier(task: Task, predictions: Array) -> Any:
    return _mean(task, np.square(predictions - task.targets).sum(axis=1)) / (2 if task.n_classes == 2 else 1)


def _mean_loss(task: Task, predictions: Array) -> Any:
    return row_losses(task, predictions).mean()


def _r2(task: Task, predictions: Array) -> Any:
    return 1 - _mean_loss(task, predictions) / _mean(task, np.square(task.y - task.base_rate))


def _mape(task: Task, predictions: Array) -> Any:
    return _mean(task, np.abs(predictions[:, 0] - task.y) / np.maximum(np.abs(task.y), np.finfo(float).eps))


def _rmsle(task: Task, predictions: Array) -> Any:
    return np.sqrt(_mean(task, np.square(np.log1p(np.maximum(predictions[:, 0], 0)) - np.log1p(task.y))))


def _share(name: str, function: Callable[[Task, Array], Any], of_labels: bool = True) -> Metric:
    return Metric(name, function, True, CLASSES, of_labels, bounds=(0, 1))


def _error(name: str, function: Callable[[Task, Array], Any], tasks: tuple[TaskKind, ...], **more: Any) -> Metric:
    return Metric(name, function, False, tasks, bounds=(0, np.inf), **more)


METRICS = {
    metric.name: metric
    for metric in (
        _share("roc_auc", _of_ranks(lambda true, false: np.trapezoid(true / true[-1], false / false[-1])), False),
        _share(
            "average_precision",
            _of_ranks(lambda true, false: np.diff(true) / true[-1] @ (true[1:] / (true + false)[1:])),
            of_labels=False,
        ),
        _error("log_loss", _mean_loss, CLASSES),
        _error("brier", _brier, CLASSES),
        _share("accuracy", lambda task, predictions: _mean(task, predictions.argmax(axis=1) == task.y)),
        _share("balanced_accuracy", _balanced_accuracy),
        _share("f1", _of_classes(lambda hits, actual, predicted: 2 * hits / (actual + predicted))),
        _share("precision", _of_classes(lambda hits, actual, predicted: hits / predicted)),
        _share("recall", _of_classes(lambda hits, actual, predicted: hits / actual)),
        Metric("mcc", _mcc, True, CLASSES, of_labels=True, bounds=(-1, 1)),
        _error("rmse", lambda task, predictions: np.sqrt(_mean_loss(task, predictions)), NUMBERS),
        _error("mse", _mean_loss, NUMBERS),
        _error("mae", lambda task, guess: row_losses(task, guess, "absolute").mean(), NUMBERS, loss="absolute"),
        Metric("r2", _r2, True, NUMBERS, bounds=(-np.inf, 1)),
        _error("mape", _mape, NUMBERS, loss="absolute", served_by_loss=False),
        _error("rmsle", _rmsle, NUMBERS, served_by_loss=False),
    )
}


def resolve_metric(metric: Any, task: Task, classes: Array | None) -> Metric:
    """A Metric from None, a name, a scikit-learn scorer or its name, or a function of (truth, prediction)."""
    if metric is None:
        return METRICS[DEFAULTS[task.kind]]
    if not isinstance(metric, str):
        return _custom(metric, task, classes)
    name = metric.strip().lower().replace("-", "_")
    if name in METRICS:
        if task.kind not in METRICS[name].tasks:
            suited = ", ".join(key for key, other in METRICS.items() if task.kind in other.tasks)
            raise AutoEnsError(f"the metric {name} does not suit a {task.kind} task; choose from {suited}")
        if name == "rmsle" and task.y.min() < 0:
            raise AutoEnsError("the metric rmsle needs a target with no negative values")
        return METRICS[name]
    from sklearn.metrics import get_scorer, get_scorer_names

    if name not in get_scorer_names():
        raise unknown("metric", metric, METRICS)
    return replace(_custom(get_scorer(name), task, classes), name=name)


def _custom(own: Any, task: Task, classes: Array | None) -> Metric:
    """Learn from trial predictions which way the user's metric points, and whether it judges labels."""
    if not callable(own):
        raise AutoEnsError(f"the metric must be a name, a scorer or a function, not {own!r}")
    named = getattr(own, "_score_func", own)
    name = getattr(named, "__name__", "custom").replace("<lambda>", "custom")
    own, takes_label = _about_the_positive(
        own, None if task.n_classes != 2 or classes is None else classes[task.positive]
    )
    trial = task.take(np.union1d(np.arange(min(len(task), 500)), np.unique(task.y, return_index=True)[1][:500]))
    wrong = np.roll(trial.targets, 1, axis=1) if task.n_classes else np.roll(trial.targets, 1) + trial.y.std()
    good, poor = (share * trial.targets + (1 - share) * wrong for share in (0.9, 0.2))
    tilted = [0.3 * guess + 0.7 * np.eye(task.width)[-1] for guess in (good, poor)]  # same labels, other ranks
    cause = "it scores good and poor predictions alike"
    for labels in (False, True) if task.n_classes else (False,):
        function = _adapt(own, classes, labels, task.positive if takes_label else 1)
        try:
            best, worst, one, other = (float(function(trial, guess)) for guess in (good, poor, *tilted))
        except Exception as error:
            cause = one_line(error)
            continue
        if best > worst or best < worst:
            judges_labels = bool(task.n_classes) and one == other
            return Metric(
                name,
                _or_nan(function),
                best > worst,
                of_labels=judges_labels,
                served_by_loss=False,
                takes_label=takes_label,
            )
    raise AutoEnsError(f"the metric {name} cannot be used for this {task.kind} task: {cause}")


def scorers_label(metric: Any) -> Any:
    """The `pos_label` that a scikit-learn scorer or a partial function was given, or None."""
    return getattr(metric, "_kwargs", getattr(metric, "keywords", {})).get("pos_label")


def _about_the_positive(own: Any, positive: Any) -> tuple[Any, bool]:
    """The metric with its `pos_label` set, and whether it has one."""
    settings = getattr(own, "_kwargs", getattr(own, "keywords", {}))
    has_one = "pos_label" in inspect.signature(getattr(own, "_score_func", own)).parameters
    if (
        positive is None
        or not has_one
        or settings.get("pos_label", 1) is None
        or settings.get("average", "binary") != "binary"
    ):
        return own, False
    if (theirs := settings.get("pos_label", positive)) != positive:
        raise AutoEnsError(f"the metric is about the class {quoted(theirs)}, but pos_label is {quoted(positive)}")
    if not hasattr(own, "_kwargs"):
        return partial(own, pos_label=positive), True
    (own := copy.copy(own))._kwargs = settings | {"pos_label": positive}
    return own, True


def _or_nan(function: Callable[[Task, Array], Any]) -> Callable[[Task, Array], Any]:
    def guarded(task: Task, predictions: Array) -> Any:
        try:
            return function(task, predictions)
        except Exception:  # such as on a fold that lacks a class
            return np.nan

    return guarded


def _adapt(own: Any, classes: Array | None, labels: bool, scored: int) -> Callable[[Task, Array], Any]:
    parameters = inspect.signature(own).parameters
    is_scorer = next(iter(parameters), "") in ("estimator", "est", "model", "clf")
    takes_weights = "sample_weight" in parameters

    def function(task: Task, predictions: Array) -> Any:
        truth = task.y if classes is None else classes[task.y]
        extra = {"sample_weight": task.weight} if takes_weights and task.weight is not None else {}
        if is_scorer:
            return own(_Echo(classes), predictions, truth, **extra)
        if classes is None or labels:
            return own(truth, _Echo(classes).predict(predictions), **extra)
        return own(truth, predictions[:, scored] if len(classes) == 2 else predictions, **extra)

    return function


@dataclass
class _Echo:
    """Stands in for an estimator before a scorer: its input is already the prediction."""

    classes_: Array | None

    def predict(self, predictions: Array) -> Array:
        return predictions[:, 0] if self.classes_ is None else self.classes_[predictions.argmax(axis=1)]

    def predict_proba(self, predictions: Array) -> Array:
        return predictions

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("regressor" if self.classes_ is None else "classifier", TargetTags(required=True))
