"""Importing this registers every kind of model and blend that an archive can hold."""

from autoens.combine import weighted
from autoens.models import features, kernel, linear, network, trees, uncertainty

__all__ = ["features", "kernel", "linear", "network", "trees", "uncertainty", "weighted"]
