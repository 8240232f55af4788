"""What a model keeps so that its search can go on: every candidate, and its members' held-out predictions.

Those predictions are close to the training targets, and a model file travels. So they are encrypted, with a key that
only the training table itself gives.
"""

import hashlib
from dataclasses import dataclass

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import Array
from autoens.engine.fit import Candidate, Fit

STEPS = 2**16 - 1


def _masked(codes: Array, key: str, nonce: str) -> Array:
    stream = hashlib.shake_256(f"{key} {nonce}".encode()).digest(codes.nbytes)
    return codes ^ np.frombuffer(stream, "<u2").reshape(codes.shape)


@storable("sealed")
@dataclass(frozen=True, eq=False)
class Sealed:
    """Numbers rounded to 16 bits of their range, under a stream cipher."""

    codes: Array
    low: float
    step: float
    nonce: str

    @classmethod
    def of(cls, numbers: Array, key: str) -> Sealed:
        """Seal an array of finite numbers."""
        low, step = float(numbers.min()), float(np.ptp(numbers)) / STEPS or 1.0
        codes = np.rint((numbers - low) / step).astype("<u2")
        nonce = hashlib.sha256(key.encode() + codes.tobytes()).hexdigest()
        return cls(_masked(codes, key, nonce), low, step, nonce)

    def opened(self, key: str) -> Array:
        """Give the numbers back."""
        return self.low + self.step * _masked(self.codes, key, self.nonce)


@storable("search-state")
@dataclass(frozen=True, eq=False)
class SearchState:
    """A finished search."""

    identity: dict[str, str]  # what must not change before it goes on
    seed: int
    core_seconds: float  # that its plan was chosen for
    candidates: tuple[Candidate, ...]  # one for each outcome in the summary
    fits: tuple[tuple[Fit, ...], ...]  # for each member, without their models and predictions
    scores: tuple[Sealed, ...]  # for each member, of its folds' rows in turn
