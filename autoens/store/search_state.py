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


def _masked(codes: Array, key: str, nonce: str) -> Array:
    stream = hashlib.shake_256(f"{key} {nonce}".encode()).digest(codes.nbytes)
    return codes ^ np.frombuffer(stream, "<u4").reshape(codes.shape)


@storable("sealed")
@dataclass(frozen=True, eq=False)
class Sealed:
    """Numbers in single precision, under a stream cipher."""

    codes: Array
    nonce: str
    least: float  # is subtracted first, so that large numbers that differ little stay apart

    @classmethod
    def of(cls, numbers: Array, key: str) -> Sealed:
        """Seal an array."""
        codes = (numbers - numbers.min()).astype("<f4").view("<u4")
        nonce = hashlib.sha256(key.encode() + codes.tobytes()).hexdigest()
        return cls(_masked(codes, key, nonce), nonce, float(numbers.min()))

    def opened(self, key: str) -> Array:
        """Give the numbers back."""
        return self.least + _masked(self.codes, key, self.nonce).view("<f4").astype(float)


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
