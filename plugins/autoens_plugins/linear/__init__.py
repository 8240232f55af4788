"""Ridge and logistic regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autoens.plugin import Deferred, Learner, hookimpl

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

DEFAULTS = {"alpha": 3.0, "bounded": False, "evidence": 0.0}  # see `Design` for the last


def space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the penalty, whether numbers level off far from their centre, and how n-grams are scaled."""
    return {
        "alpha": trial.suggest_float("alpha", 0.01, 300, log=True),
        "bounded": trial.suggest_categorical("bounded", [False, True]),
        "evidence": trial.suggest_float("evidence", 0, 1),
    }


def on_share(params: dict[str, Any], share: float) -> dict[str, Any]:
    """Scale the penalty for a fit on this share of the rows, so that the penalty per row stays the same."""
    return {"alpha": params["alpha"] * share}


@hookimpl
def autoens_learners() -> list[Learner]:
    """Register the linear learner."""
    fit = Deferred(f"{__name__}.fit:fit")
    description = "Ridge or logistic regression"
    return [Learner("linear", fit, space, DEFAULTS, description=description, on_share=on_share)]
