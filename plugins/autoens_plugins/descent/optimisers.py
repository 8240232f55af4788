"""Two kinds of Adam: one for the weights of a network, and one for a few scales with noisy gradients."""

from typing import Any

import numpy as np

from autoens.plugin import Array
from autoens_plugins.descent import F, compiled

MOMENTUM, MEMORY = 0.9, 0.98
AVERAGED_SHARE = 0.2  # of the steps so far
WIDEST_ROTATED = 400


@compiled
def _adam(gradient: Array, mean: Array, square: Array, step: int) -> None:
    """Overwrite the gradient with the direction to move against."""
    first, second = F(1 / (1 - MOMENTUM**step)), F(1 / (1 - MEMORY**step))
    for at in range(len(gradient)):
        slope = gradient[at] + F(1e-14)  # keeps dead units' moments out of the slow, denormal range
        mean[at] += F(1 - MOMENTUM) * (slope - mean[at])
        square[at] += F(1 - MEMORY) * (slope * slope - square[at])
        gradient[at] = first * mean[at] / (np.sqrt(second * square[at]) + F(1e-8))


@compiled
def _descend(value: Array, direction: Array, average: Array, rate: float, decay: float, blend: float) -> None:
    for at in range(len(value)):
        value[at] -= F(rate) * (direction[at] + F(decay) * value[at])
        average[at] += F(blend) * (value[at] - average[at])


class Parameter:
    """An array that is learned, with a running average of its values, which predicts better than the latest.

    `rotated` takes Adam in the eigenbasis of the gradients on their input side (one-sided SOAP, Vyas et al. 2024).
    That undoes the correlation between inputs, which is what makes plain Adam slow on tables.
    """

    def __init__(self, value: Array, rotated: bool = False, speed: float = 1.0) -> None:
        self.value = np.ascontiguousarray(value, F)
        self.average = self.value.copy()
        self.speed, self.decay = speed, 0.0
        self._flat = (self.value.reshape(-1), self.average.reshape(-1))
        self._mean, self._square = np.zeros((2, value.size), F)
        self._rotated = rotated and len(value) <= WIDEST_ROTATED
        self._covariance = np.zeros((len(value),) * 2 if self._rotated else 0, F)
        self._basis: Array | None = None
        self._turn_at = 4

    def update(self, gradient: Array, step: int, rate: float) -> None:
        if self._rotated and (step < 8 or step % 4 == 0):
            self._covariance += F(0.1) * (gradient @ gradient.T - self._covariance)
        if self._rotated and step == self._turn_at:
            self._turn_at = min(3 * step, step + 50 + step // 3)
            self._turn()
        direction = gradient if self._basis is None else self._basis.T @ gradient
        _adam(direction.reshape(-1), self._mean, self._square, step)
        if self._basis is not None:
            direction = self._basis @ direction
        value, average = self._flat
        blend = min(1.0, 1 / (AVERAGED_SHARE * step))
        _descend(value, direction.reshape(-1), average, self.speed * rate, self.decay, blend)

    def _turn(self) -> None:
        """Move to the new eigenbasis, carrying the moments along."""
        covariance = self._covariance / (self._covariance.max() + F(1e-30))
        basis = np.ascontiguousarray(np.linalg.eigh(covariance + F(1e-6) * np.eye(len(covariance), dtype=F))[1])
        change = basis.T if self._basis is None else basis.T @ self._basis
        self._mean = (change @ self._mean.reshape(self.value.shape)).ravel()
        self._square = (np.square(change) @ self._square.reshape(self.value.shape)).ravel()
        self._basis = basis


class Scales:
    """An array under Adam, with its steps partly or wholly shared, so that weak gradients move it little."""

    def __init__(self, value: Any, rate: float, shared: float = 0.1) -> None:
        self.value, self.rate, self.shared = np.array(value, F), rate, shared
        self._mean, self._square = np.zeros((2, *self.value.shape), F)

    def update(self, gradient: Array, step: int, pace: float) -> None:
        self._mean += 0.3 * (gradient - self._mean)
        self._square += 0.1 * (np.square(gradient) - self._square)
        square = ((1 - self.shared) * self._square + self.shared * self._square.mean()) / (1 - 0.9**step)
        self.value -= self.rate * pace * self._mean / (1 - 0.7**step) / (np.sqrt(square) + 1e-9)
