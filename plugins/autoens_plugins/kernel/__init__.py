"""Kernel machines that learn their own distance metrics."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autoens.plugin import Deferred, Learner, hookimpl

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

# `reach` is the bandwidth, in typical distances between rows. `power` is that of the average gradient outer product,
# and `whitening` that of the inverse covariance within classes, which is applied first.
DEFAULTS = {
    "shape": "laplace",
    "reach": 3.0,
    "ridge": 0.05,
    "power": 0.4,
    "diagonal": True,
    "iterations": 4,
    "whitening": 0.0,
}
# `turned` learns a full linear map of the columns, and `curves` a transform of each. `prior` penalises the metric.
SUMMED = {
    "shape": "laplace",
    "kernels": 2,
    "turned": True,
    "curves": True,
    "prior": 5.0,
    "learning_rate": 0.2,
    "steps": 300,
}
USUAL_EFFORT = 10.0  # seconds, for a job that sets no effort


def space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the recursive feature machine's parameters."""
    return {
        "shape": trial.suggest_categorical("shape", ["laplace", "matern", "manhattan"]),
        "reach": trial.suggest_float("reach", 0.5, 10, log=True),
        "ridge": trial.suggest_float("ridge", 0.003, 1, log=True),
        "power": trial.suggest_float("power", 0.15, 0.8),
        "diagonal": trial.suggest_categorical("diagonal", [False, True]),
        "whitening": trial.suggest_categorical("whitening", [0.0, 0.25, 0.4]),
    }


def summed_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the parameters of a sum of kernels."""
    return {
        "shape": trial.suggest_categorical("shape", ["laplace", "matern"]),
        "kernels": trial.suggest_int("kernels", 1, 6),
        "turned": trial.suggest_categorical("turned", [False, True]),
        "curves": trial.suggest_categorical("curves", [False, True]),
        "prior": trial.suggest_float("prior", 0.5, 100, log=True),
        "learning_rate": trial.suggest_float("learning_rate", 0.05, 0.3, log=True),
    }


@hookimpl
def autoens_learners() -> list[Learner]:
    """Register the two kernel learners."""
    return [
        Learner(name, Deferred(f"{__name__}.{module}:fit"), own_space, defaults, description=words)
        for name, module, own_space, defaults, words in (
            ("kernel", "recursive", space, DEFAULTS, "Kernel ridge with a learned metric"),
            ("kernel-sum", "summed", summed_space, SUMMED, "A sum of kernels, each with its own learned metric"),
        )
    ]
