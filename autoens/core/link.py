"""Links: from a model's raw scores to its prediction."""

from collections.abc import Callable
from typing import Literal, Protocol

import numpy as np

from autoens.core.rows import Array


class OwnLink(Protocol):
    """A link of an objective's own: a dataclass that is marked `storable`."""

    def predictions(self, scores: Array) -> Array:
        """Turn rows x scores into rows x width."""


type Link = Literal["identity", "logistic", "softmax", "shares"] | OwnLink

LEAST_PROBABILITY = 1e-6
LARGEST_EXPONENT = 700  # float64 overflows past exp(709)
_SIGNS = np.array([1.0, -1.0])


def softmax(scores: Array) -> Array:
    """Turn scores into probabilities along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def log_of(probabilities: Array) -> Array:
    """Take logarithms, with a floor that keeps them finite."""
    return np.log(np.maximum(probabilities, LEAST_PROBABILITY))


LINKS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda scores: scores,
    "logistic": lambda scores: 1 / (1 + np.exp(np.minimum(scores * _SIGNS, LARGEST_EXPONENT))),
    "softmax": softmax,
    "shares": lambda votes: votes / votes.sum(axis=1, keepdims=True),  # they sum to 1 but for rounding
}


def linked(scores: Array, link: Link) -> Array:
    """Turn raw scores into predictions.

    Parameters
    ----------
    scores : ndarray of shape (rows, n_scores)
    link : {"identity", "logistic", "softmax", "shares"} or OwnLink
        Usually `objective.link`.

    Returns
    -------
    ndarray of shape (rows, width)
    """
    return LINKS[link](scores) if isinstance(link, str) else link.predictions(scores)
