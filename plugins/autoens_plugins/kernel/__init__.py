"""A kernel machine that learns its own metric."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import autoens

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

DEFAULTS = {"shape": "laplace", "reach": 3.0, "ridge": 0.05, "power": 0.4, "diagonal": True, "iterations": 4}


def space(trial: BaseTrial) -> dict[str, Any]:
    return {
        "shape": trial.suggest_categorical("shape", ["laplace", "matern", "manhattan"]),
        "reach": trial.suggest_float("reach", 0.5, 10, log=True),
        "ridge": trial.suggest_float("ridge", 0.003, 1, log=True),
        "power": trial.suggest_float("power", 0.15, 0.8),
        "diagonal": trial.suggest_categorical("diagonal", [False, True]),
    }


@autoens.hookimpl
def autoens_learners() -> list[autoens.Learner]:
    fit = autoens.Deferred(f"{__name__}.fit:fit")
    return [autoens.Learner("kernel", fit, space, DEFAULTS, description="Kernel ridge with a learned metric")]
