"""What the learners that are written in NumPy share. It is not a plugin itself."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from autoens.plugin import Array

F = np.float32  # wraps scalars, to keep arithmetic in single precision
SOFT_FROM = 2.5  # the pseudo-Huber loss turns from quadratic to linear at this many mean absolute errors

compiled: Callable[[Any], Any] = njit(cache=True, fastmath=True, error_model="numpy")


def softened(errors: Array) -> Array:
    """The gradient of a pseudo-Huber loss, under which errors far above the usual count for less."""
    return errors / np.sqrt(1 + np.square(errors / (SOFT_FROM * np.abs(errors).mean() + F(1e-12))))
