"""Calibrates conformal intervals and sets on cross-fitted predictions."""

import numpy as np

from autoens.core.rows import Array
from autoens.core.task import Task, some_of
from autoens.models.uncertainty import Conformal, Difficulty, class_scores, difficulty_terms

KEPT_QUANTILES = 2001
MOST_COLUMNS = 300
MOST_ROWS = 12_000
RIDGE = 60.0
CURVE_RIDGE = RIDGE / 15  # the prediction itself says most about the size of an error
FOLDS = 3
KNOTS = (0.01, 0.15, 0.4, 0.6, 0.85, 0.99)  # quantiles of the predictions
FEWEST_FOR_DIFFICULTY = 60
KEPT_RANGE = (0.005, 0.995)  # quantiles of the difficulty, past which it is clipped
POWERS = (1.0, 0.8, 0.6, 0.4, 0.2)  # how fully the width follows the difficulty
TYPICAL_COVERAGE = 0.9
FISHER_STEPS = 8
LARGEST_SURPRISE = 4  # so that one wild error cannot steer the fit


def calibrate_sets(task: Task, probabilities: Array) -> Conformal:
    """From how surprising each row's own class was."""
    scores, count = class_scores(probabilities)[np.arange(len(task)), task.y], len(np.unique(task.units))
    return Conformal(_quantiles(scores, task.weight, count), count)


def calibrate_intervals(task: Task, predictions: Array) -> Conformal:
    """From each row's error, relative to how hard the row looked."""
    chosen = some_of(len(task), MOST_ROWS)
    sample = task.take(chosen)
    scores, difficulty = _scaled_errors(sample, predictions[chosen, 0])
    count = min(len(np.unique(task.units)), len(sample))
    return Conformal(_quantiles(scores, sample.weight, count), count, difficulty, bool(task.y.min() >= 0))


def _quantiles(scores: Array, weight: Array | None, count: int) -> Array:
    return np.quantile(scores, np.linspace(0, 1, min(count, KEPT_QUANTILES)), method="inverted_cdf", weights=weight)


def _scaled_errors(task: Task, predicted: Array) -> tuple[Array, Difficulty | None]:
    """Each error over a difficulty that was fitted without its row; the plain errors if that narrows nothing."""
    errors = np.abs(task.y - predicted)
    knots = np.unique(np.quantile(predicted, KNOTS))
    if len(task) < FEWEST_FOR_DIFFICULTY or not errors.any():
        return errors, None
    terms = difficulty_terms(task.rows, predicted, knots, task.rows.layout.dense_width <= MOST_COLUMNS)
    relative = errors / errors.mean()
    fold = np.unique(task.units, return_inverse=True)[1] % FOLDS
    logs, fits = np.zeros(len(task)), []
    for part in range(FOLDS):
        fits.append(_log_scale(terms[fold != part], relative[fold != part], len(knots)))
        logs[fold == part] = terms[fold == part] @ fits[-1]
    low, high = np.quantile(logs, KEPT_RANGE)
    logs = np.clip(logs, low, high)

    def mean_width(power: float) -> float:
        return np.quantile(errors / np.exp(power * logs), TYPICAL_COVERAGE) * np.exp(power * logs).mean()

    # Following the difficulty fully is fairest to each row, but wider on average. It may cost a third of the saving.
    widths = {power: mean_width(power) for power in POWERS}
    allowed = min(widths.values()) + max(mean_width(0) - min(widths.values()), 0) / 3
    power = next(power for power, width in widths.items() if width <= allowed)
    difficulty = Difficulty(knots, power * np.mean(fits, axis=0), (float(power * low), float(power * high)))
    return errors / np.exp(power * logs), difficulty


def _log_scale(terms: Array, errors: Array, n_knots: int) -> Array:
    """A ridge gamma regression with a log link, whose Fisher scoring needs only one matrix."""
    penalty = np.where(np.arange(terms.shape[1]) < n_knots, CURVE_RIDGE, RIDGE)
    inverse = np.linalg.inv(terms.T @ terms + np.diag(penalty))
    coefficients = np.zeros(terms.shape[1])
    for _ in range(FISHER_STEPS):
        surprise = np.minimum(errors * np.exp(-terms @ coefficients) - 1, LARGEST_SURPRISE)
        coefficients += inverse @ (terms.T @ surprise - penalty * coefficients)
    return coefficients
