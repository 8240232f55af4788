"""A sum of sines of each number, fitted to any loss by reweighted least squares."""

from dataclasses import dataclass

import numpy as np

from autoens.plugin import storable


def terms(rows, waves):
    numbers = np.nan_to_num(rows.numbers)
    return np.column_stack([np.ones(len(rows)), numbers, *(np.sin(numbers * (k + 1)) for k in range(waves))])


@storable("extensions.waves")
@dataclass(frozen=True)
class Waves:
    waves: int
    coefficients: np.ndarray

    def predict(self, rows):
        return terms(rows, self.waves) @ self.coefficients


def fit(job):
    train, waves = job.train, job.params["waves"]
    matrix, scores = terms(train.rows, waves), np.zeros((len(train), 1))
    for _ in range(20):
        weighted = matrix * train.objective.curvature(train.targets, scores)
        coefficients = np.linalg.lstsq(weighted.T @ matrix, weighted.T @ train.targets)[0]
        scores = matrix @ coefficients
    return Waves(waves, coefficients)


def crash(job):
    return job.params["a typing mistake"]
