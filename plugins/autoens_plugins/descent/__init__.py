"""What the learners that are trained by gradient descent share. It is not a plugin itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from autoens.plugin import Array

F = np.float32
SOFT_FROM = 2.5  # mean absolute errors

compiled: Callable[[Any], Any] = njit(cache=True, fastmath=True, error_model="numpy")


def softened(errors: Array) -> Array:
    """The slopes of a pseudo-Huber loss, under which errors far above the usual count for less."""
    return errors / np.sqrt(1 + np.square(errors / (SOFT_FROM * np.abs(errors).mean() + F(1e-12))))
