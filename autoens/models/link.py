"""From a model's raw scores to its prediction."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from autoens.core.ensemble import softmax
from autoens.core.rows import Array

Link: TypeAlias = Literal["identity", "logistic", "softmax", "shares"]

_SIGNS = np.array([1.0, -1.0])


def link_for(n_classes: int) -> Link:
    """The link of a model that has one score per class, or only one for two classes."""
    return "identity" if not n_classes else "logistic" if n_classes == 2 else "softmax"


def linked(scores: Array, link: Link) -> Array:
    if link == "logistic":
        return 1 / (1 + np.exp(np.minimum(scores * _SIGNS, 700)))
    if link == "shares":  # votes, which sum to 1 but for rounding
        return scores / scores.sum(axis=1, keepdims=True)
    return softmax(scores) if link == "softmax" else scores
