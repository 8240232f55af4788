"""Regularised discriminant analysis (Friedman 1989), with a few components for each class."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autoens.plugin import Deferred, Learner, hookimpl

if TYPE_CHECKING:
    from optuna.trial import BaseTrial


def space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the most components that a class may have."""
    return {"components": trial.suggest_int("components", 1, 12, log=True)}


@hookimpl
def autoens_learners() -> list[Learner]:
    """Register discriminant analysis."""
    fit, description = Deferred(f"{__name__}.fit:fit"), "Each class as a mixture of ellipsoids"
    tasks = ("binary", "multiclass")
    return [Learner("discriminant", fit, space, {"components": 4}, tasks=tasks, description=description)]
