"""Metrics by their plain names, in their own units. A new one is an entry of `METRICS`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from autoens.core.metric import Metric
from autoens.core.rows import Array
from autoens.core.task import Task

CLASSES, NUMBERS = ("binary", "multiclass"), ("regression",)
SMALLEST_CHANCE = 1e-9  # caps the log loss of one row
SMALLEST_SPREAD = 1e-14  # below this, the truth or the answers are all of one class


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
        classes = task.objective.scored_classes(np.unique(task.y))
        return np.mean([area(*ranked_counts(task.y == k, predictions[:, k], task.relative_weight)) for k in classes])

    return function


def _of_classes(ratio: Callable[[Array, Array, Array], Array]) -> Callable[[Task, Array], Any]:
    """A ratio of hits, actual and predicted counts: for the positive class, or its mean over the classes."""

    def function(task: Task, predictions: Array) -> Any:
        table = confusion(task, predictions)
        actual, predicted = table.sum(axis=1), table.sum(axis=0)
        each = np.nan_to_num(ratio(table.diagonal(), actual, predicted))
        return each[task.objective.scored_classes(np.flatnonzero(actual + predicted))].mean()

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
    return (table.trace() - actual @ predicted) / np.sqrt(spread) if spread > SMALLEST_SPREAD else 0.0


def _squared_error(task: Task, predictions: Array) -> Any:
    return _mean(task, np.square(predictions - task.targets)[:, -task.n_scores :].sum(axis=1))


def _log_loss(task: Task, predictions: Array) -> Any:
    return _mean(task, -np.log(np.maximum(predictions[np.arange(len(task)), task.y], SMALLEST_CHANCE)))


def _mae(task: Task, predictions: Array) -> Any:
    return _mean(task, np.abs(predictions[:, 0] - task.y))


def _r2(task: Task, predictions: Array) -> Any:
    return 1 - _squared_error(task, predictions) / _mean(task, np.square(task.y - task.base_rate))


def _mape(task: Task, predictions: Array) -> Any:
    return _mean(task, np.abs(predictions[:, 0] - task.y) / np.maximum(np.abs(task.y), np.finfo(float).eps))


def _rmsle(task: Task, predictions: Array) -> Any:
    return np.sqrt(_mean(task, np.square(np.log1p(np.maximum(predictions[:, 0], 0)) - np.log1p(task.y))))


def _share(name: str, function: Callable[[Task, Array], Any], of_labels: bool = True, **more: Any) -> Metric:
    return Metric(name, function, True, CLASSES, of_labels, bounds=(0, 1), **more)


def _error(name: str, function: Callable[[Task, Array], Any], tasks: tuple[str, ...], **more: Any) -> Metric:
    return Metric(name, function, False, tasks, bounds=(0, np.inf), **more)


METRICS = {
    metric.name: metric
    for metric in (
        _share("roc_auc", _of_ranks(lambda true, false: np.trapezoid(true / true[-1], false / false[-1])), False),
        _share(
            "average_precision",
            _of_ranks(lambda true, false: np.diff(true) / true[-1] @ (true[1:] / (true + false)[1:])),
            of_labels=False,
            of_one_class=True,
        ),
        _error("log_loss", _log_loss, CLASSES),
        _error("brier", _squared_error, CLASSES),
        _share("accuracy", lambda task, predictions: _mean(task, predictions.argmax(axis=1) == task.y)),
        _share("balanced_accuracy", _balanced_accuracy),
        _share("f1", _of_classes(lambda hits, actual, predicted: 2 * hits / (actual + predicted)), of_one_class=True),
        _share("precision", _of_classes(lambda hits, actual, predicted: hits / predicted), of_one_class=True),
        _share("recall", _of_classes(lambda hits, actual, predicted: hits / actual), of_one_class=True),
        Metric("mcc", _mcc, True, CLASSES, of_labels=True, bounds=(-1, 1)),
        _error("rmse", lambda task, predictions: np.sqrt(_squared_error(task, predictions)), NUMBERS),
        _error("mse", _squared_error, NUMBERS),
        _error("mae", _mae, NUMBERS, objective="absolute"),
        Metric("r2", _r2, True, NUMBERS, bounds=(-np.inf, 1)),
        _error("mape", _mape, NUMBERS, objective="absolute", served_by_loss=False),
        _error("rmsle", _rmsle, NUMBERS, served_by_loss=False),
    )
}
