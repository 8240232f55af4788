"""Ridge and logistic regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autoens.plugin import Deferred, Learner, hookimpl

if TYPE_CHECKING:
    from optuna.trial import BaseTrial


def space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the strength of the penalty, and whether numbers level off far from their centre."""
    return {
        "alpha": trial.suggest_float("alpha", 0.01, 300, log=True),
        "bounded": trial.suggest_categorical("bounded", [False, True]),
    }


def on_share(params: dict[str, Any], share: float) -> dict[str, Any]:
    """Scale the penalty for a fit on this share of the rows, so that the penalty per row stays the same."""
    return {"alpha": params["alpha"] * share}


@hookimpl
def autoens_learners() -> list[Learner]:
    """Register the linear learner."""
    fit = Deferred(f"{__name__}.fit:fit")
    description = "Ridge or logistic regression"
    return [Learner("linear", fit, space, {"alpha": 3.0, "bounded": False}, description=description, on_share=on_share)]
