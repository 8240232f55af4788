"""Two kinds of Adam: one for the weights of a network, and one for a few scales with noisy gradients."""

from typing import Any

import numpy as np

from autoens.plugin import Array
from autoens_plugins.descent import F, compiled

MOMENTUM, MEMORY = 0.9, 0.98  # Adam's beta1 and beta2 for `Parameter`
SCALES_MOMENTUM, SCALES_MEMORY = 0.7, 0.9  # and for `Scales`
SCALES_MEAN_RATE, SCALES_SQUARE_RATE = 0.3, 0.1  # one minus each of those
AVERAGED_SHARE = 0.2  # the running average covers about this share of the steps so far
WIDEST_ROTATED = 400  # inputs; wider layers use plain Adam, since an eigendecomposition takes cubic time
# The gradients' covariance is a moving average, updated at each of the first steps and then periodically.
COVARIANCE_RATE, COVARIANCE_FIRST_STEPS, COVARIANCE_PERIOD = 0.1, 8, 4
# Its eigenbasis is recomputed ever more rarely: at step 4, then at the sooner of 3 * step and 50 + 4 / 3 * step.
FIRST_ROTATION, ROTATION_GROWTH, ROTATION_GAP = 4, 3, 50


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
        self._rotate_at = FIRST_ROTATION

    def update(self, gradient: Array, step: int, rate: float) -> None:
        """Take one step, counted from 1. This may overwrite `gradient`."""
        if self._rotated and (step < COVARIANCE_FIRST_STEPS or step % COVARIANCE_PERIOD == 0):
            self._covariance += F(COVARIANCE_RATE) * (gradient @ gradient.T - self._covariance)
        if self._rotated and step == self._rotate_at:
            self._rotate_at = min(ROTATION_GROWTH * step, step + ROTATION_GAP + step // ROTATION_GROWTH)
            self._rotate()
        direction = gradient if self._basis is None else self._basis.T @ gradient
        _adam(direction.reshape(-1), self._mean, self._square, step)
        if self._basis is not None:
            direction = self._basis @ direction
        value, average = self._flat
        blend = min(1.0, 1 / (AVERAGED_SHARE * step))
        _descend(value, direction.reshape(-1), average, self.speed * rate, self.decay, blend)

    def _rotate(self) -> None:
        """Move to the new eigenbasis, carrying the moments along."""
        covariance = self._covariance / (self._covariance.max() + F(1e-30))
        basis = np.ascontiguousarray(np.linalg.eigh(covariance + F(1e-6) * np.eye(len(covariance), dtype=F))[1])
        change = basis.T if self._basis is None else basis.T @ self._basis
        self._mean = (change @ self._mean.reshape(self.value.shape)).ravel()
        self._square = (np.square(change) @ self._square.reshape(self.value.shape)).ravel()
        self._basis = basis


class Scales:
    """An array under Adam. `shared` mixes in the mean second moment, so entries with weak gradients move little."""

    def __init__(self, value: Any, rate: float, shared: float = 0.1) -> None:
        self.value, self.rate, self.shared = np.array(value, F), rate, shared
        self._mean, self._square = np.zeros((2, *self.value.shape), F)

    def update(self, gradient: Array, step: int, rate_factor: float) -> None:
        """Take one step, counted from 1, at this multiple of the learning rate."""
        self._mean += SCALES_MEAN_RATE * (gradient - self._mean)
        self._square += SCALES_SQUARE_RATE * (np.square(gradient) - self._square)
        square = ((1 - self.shared) * self._square + self.shared * self._square.mean()) / (1 - SCALES_MEMORY**step)
        self.value -= self.rate * rate_factor * self._mean / (1 - SCALES_MOMENTUM**step) / (np.sqrt(square) + 1e-9)
