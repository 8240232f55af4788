"""Calibrates conformal intervals and sets on cross-fitted predictions."""

from __future__ import annotations

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task, some_of
from autoens.models.uncertainty import Conformal, Difficulty, class_scores, difficulty_terms

KEPT_QUANTILES = 2001
MOST_COLUMNS = 300
MOST_ROWS = 12_000
RIDGE = 60.0
FOLDS = 3


def calibrate(task: Task, predictions: Array) -> Conformal:
    count, difficulty = len(np.unique(task.units)), None
    if task.n_classes:
        scores, weight = class_scores(predictions)[np.arange(len(task)), task.y], task.weight
    else:
        chosen = some_of(len(task), MOST_ROWS)
        sample = task.take(chosen)
        count, weight = min(count, len(sample)), sample.weight
        scores, difficulty = _scaled_errors(sample, predictions[chosen, 0])
    steps = np.linspace(0, 1, min(count, KEPT_QUANTILES))
    return Conformal(
        np.quantile(scores, steps, method="inverted_cdf", weights=weight), count, difficulty, bool(task.y.min() >= 0)
    )


def _scaled_errors(task: Task, predicted: Array) -> tuple[Array, Difficulty | None]:
    """Each error over a difficulty that was fitted without its row; the plain errors if that narrows nothing."""
    errors = np.abs(task.y - predicted)
    knots = np.unique(np.quantile(predicted, [0.01, 0.15, 0.4, 0.6, 0.85, 0.99]))
    if len(task) < 60 or not errors.any():
        return errors, None
    terms = difficulty_terms(task.rows, predicted, knots, task.rows.layout.dense_width <= MOST_COLUMNS)
    relative = errors / errors.mean()
    fold = np.unique(task.units, return_inverse=True)[1] % FOLDS
    logs, fits = np.zeros(len(task)), []
    for part in range(FOLDS):
        fits.append(_log_scale(terms[fold != part], relative[fold != part], len(knots)))
        logs[fold == part] = terms[fold == part] @ fits[-1]
    low, high = np.quantile(logs, [0.005, 0.995])
    logs = np.clip(logs, low, high)

    def mean_width(power: float) -> float:
        return np.quantile(errors / np.exp(power * logs), 0.9) * np.exp(power * logs).mean()

    # Following the difficulty fully is fairest to each row, but wider on average. It may cost a third of the saving.
    widths = {power: mean_width(power) for power in (1.0, 0.8, 0.6, 0.4, 0.2)}
    allowed = min(widths.values()) + max(mean_width(0) - min(widths.values()), 0) / 3
    power = next(power for power, width in widths.items() if width <= allowed)
    difficulty = Difficulty(knots, power * np.mean(fits, axis=0), (float(power * low), float(power * high)))
    return errors / np.exp(power * logs), difficulty


def _log_scale(terms: Array, errors: Array, n_knots: int) -> Array:
    """A ridge gamma regression with a log link, whose Fisher scoring needs only one matrix."""
    penalty = np.where(np.arange(terms.shape[1]) < n_knots, RIDGE / 15, RIDGE)
    inverse = np.linalg.inv(terms.T @ terms + np.diag(penalty))
    coefficients = np.zeros(terms.shape[1])
    for _ in range(8):
        surprise = np.minimum(errors * np.exp(-terms @ coefficients) - 1, 4)
        coefficients += inverse @ (terms.T @ surprise - penalty * coefficients)
    return coefficients
