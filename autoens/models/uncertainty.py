"""Conformal intervals and sets, from the held-out scores that were kept at fit time."""

import math
from dataclasses import dataclass

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.model import storable
from autoens.core.rows import Array, Rows


def difficulty_terms(rows: Rows, predicted: Array, knots: Array, with_columns: bool) -> Array:
    """A curve of the prediction, then each column and its square."""
    curve = [np.interp(predicted, knots, unit) for unit in np.eye(len(knots))]
    return np.column_stack([*curve, *([rows.dense, np.square(rows.scaled) / 2] if with_columns else [])])


@storable("difficulty")
@dataclass(frozen=True, eq=False)
class Difficulty:
    """How large a row's error is likely to be, up to a common factor."""

    knots: Array
    coefficients: Array
    limits: tuple[float, float]  # of its logarithm

    def of(self, rows: Rows, predicted: Array) -> Array:
        terms = difficulty_terms(rows, predicted, self.knots, len(self.coefficients) > len(self.knots))
        return np.exp(np.clip(np.einsum("rt,t->r", terms, self.coefficients), *self.limits))


@storable("conformal")
@dataclass(frozen=True, eq=False)
class Conformal:
    quantiles: Array  # of the held-out scores, at even steps from the least to the greatest
    count: int  # of the rows, or groups, behind them
    difficulty: Difficulty | None = None
    never_negative: bool = False  # of the target, and so of the bounds

    def _bound(self, coverage: float) -> float:
        if not 0 < coverage < 1:
            raise AutoEnsError(f"the level must lie between 0 and 1, such as 0.9, not {coverage}")
        rank = math.ceil((self.count + 1) * coverage - 1e-9)
        if rank > self.count:
            most = math.floor(1000 * self.count / (self.count + 1)) / 1000
            raise AutoEnsError(
                f"{self.count} held-out rows or groups support a level of at most {most}, not {coverage}"
            )
        return float(self.quantiles[math.ceil((rank - 1) / max(self.count - 1, 1) * (len(self.quantiles) - 1) - 1e-9)])

    def intervals(self, rows: Rows, predicted: Array, coverage: float) -> Array:
        reach = self._bound(coverage) * (self.difficulty.of(rows, predicted) if self.difficulty else 1)
        lower = np.maximum(predicted - reach, np.minimum(predicted, 0)) if self.never_negative else predicted - reach
        return np.column_stack([lower, predicted + reach])

    def sets(self, probabilities: Array, coverage: float) -> Array:
        return class_scores(probabilities) <= self._bound(coverage)


def class_scores(probabilities: Array) -> Array:
    """How surprising each class would be. The likeliest scores 0, so a set is never empty."""
    return np.where(probabilities == probabilities.max(axis=1, keepdims=True), 0, 1 - probabilities)
