"""Small tables that describe held-out predictions, and hold no rows."""

import numpy as np

from autoens.core.insights import Columns
from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.scoring.metrics import confusion, ranked_counts

BANDS = 10
FEWEST_IN_A_BAND = 10  # so that no figure describes a single row
ROC_POINTS = 101
RESIDUAL_BARS = 21
RESIDUALS_SHOWN = 0.99  # the larger ones fall in the outermost bars
BAND_RANGE = (0.1, 0.9)


def _band_rows(predicted: Array) -> list[Array]:
    return np.array_split(np.argsort(predicted), max(1, min(BANDS, len(predicted) // FEWEST_IN_A_BAND)))


def bands(task: Task, predicted: Array, observed: Array) -> Columns:
    """The mean prediction and the mean outcome, among rows with similar predictions."""
    rows = _band_rows(predicted)
    means = {
        name: np.array([np.average(values[band], weights=task.relative_weight[band]) for band in rows])
        for name, values in (("predicted", predicted), ("observed", observed))
    }
    return means | {"rows": np.array([len(band) for band in rows])}


def number_bands(task: Task, predicted: Array) -> Columns:
    """The same, with the range in which most outcomes lie."""
    low, high = np.array([np.quantile(task.y[band], BAND_RANGE) for band in _band_rows(predicted)]).T
    return bands(task, predicted, task.y) | {"low": low, "high": high}


def residuals(task: Task, predicted: Array) -> Columns:
    """A histogram of observed minus predicted."""
    errors = task.y - predicted
    reach = max(np.quantile(np.abs(errors), RESIDUALS_SHOWN), 1e-12)
    rows, edges = np.histogram(errors.clip(-reach, reach), RESIDUAL_BARS, (-reach, reach), weights=task.relative_weight)
    return {"left": edges[:-1], "right": edges[1:], "rows": rows}


def confusion_cells(task: Task, decisions: Array) -> Columns:
    """The cells of the confusion matrix that are not empty."""
    table = confusion(task, decisions)
    actual, predicted = np.nonzero(table)
    return {"actual": actual, "predicted": predicted, "rows": table[actual, predicted]}


def roc(task: Task, chances: Array, positive: Array) -> Columns:
    """Evenly spaced points of the ROC curve; none if the rows are all of one class."""
    true, false = ranked_counts(positive, chances, task.relative_weight)
    if not (true[-1] and false[-1]):
        return {}
    true, false = true / true[-1], false / false[-1]
    kept = np.unique(np.searchsorted(true + false, np.linspace(0, 2, ROC_POINTS)).clip(max=len(true) - 1))
    return {"false_positive_rate": false[kept], "true_positive_rate": true[kept]}
