"""Importing this registers every kind of model and blend that an archive can hold."""

from autoens.combine import blends, weighted
from autoens.models import committees, features, kernel, linear, neighbours, network, trees, uncertainty

__all__ = [
    "blends",
    "committees",
    "features",
    "kernel",
    "linear",
    "neighbours",
    "network",
    "trees",
    "uncertainty",
    "weighted",
]
