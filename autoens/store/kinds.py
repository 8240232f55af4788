"""Importing this registers every kind of model and blend that an archive can hold."""

from autoens.combine import blends, weighted
from autoens.models import features, kernel, linear, network, trees, uncertainty

__all__ = ["blends", "features", "kernel", "linear", "network", "trees", "uncertainty", "weighted"]
