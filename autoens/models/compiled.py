"""Compiled pieces that the predictors share. Each row's result is the same alone as in any batch."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from autoens.core.errors import AutoEnsError
from autoens.core.rows import Array

# Fused multiply-adds are allowed; assumptions about NaN are not.
compiled: Callable[[Any], Any] = njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")


def require(sound: object, kind: str) -> None:
    """Compiled code checks no bounds, so models check their arrays first."""
    if not sound:
        raise AutoEnsError(f"the arrays of a {kind} model do not fit together")


@compiled
def affine(inputs: Array, weights: Array, bias: Array) -> Array:
    """`inputs @ weights + bias` in float32. BLAS rounds differently for each batch size, so it is not used."""
    count, depth, width = len(inputs), len(weights), len(bias)
    out = np.empty((count, width), np.float32)
    for row in range(count):
        for j in range(width):
            out[row, j] = bias[j]
    whole = depth - depth % 8
    for start in range(0, count, 16):  # sixteen rows reuse eight rows of weights from the fastest cache
        stop = min(start + 16, count)
        for k in range(0, whole, 8):
            for row in range(start, stop):
                x0, x1, x2, x3 = inputs[row, k], inputs[row, k + 1], inputs[row, k + 2], inputs[row, k + 3]
                x4, x5, x6, x7 = inputs[row, k + 4], inputs[row, k + 5], inputs[row, k + 6], inputs[row, k + 7]
                for j in range(width):
                    total = out[row, j] + x0 * weights[k, j] + x1 * weights[k + 1, j] + x2 * weights[k + 2, j]
                    total = total + x3 * weights[k + 3, j] + x4 * weights[k + 4, j] + x5 * weights[k + 5, j]
                    out[row, j] = total + x6 * weights[k + 6, j] + x7 * weights[k + 7, j]
        for k in range(whole, depth):
            for row in range(start, stop):
                x0 = inputs[row, k]
                for j in range(width):
                    out[row, j] += x0 * weights[k, j]
    return out
