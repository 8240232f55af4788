"""An additive model: a smooth curve for each number and an effect for each level, each shrunk as the data says."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autoens.plugin import Deferred, Learner, hookimpl

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

# A curve is a sum of `waves` cosines, whose prior sizes fall as their frequency to the power `damping`.
# `pooling` is how far each column's prior variance is drawn to that of the others. Near 0, weak columns drop out.
DEFAULTS = {"waves": 10, "damping": 1.0, "pooling": 1.0}


def space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest how smooth the curves are, and how alike the columns are taken to be."""
    return {
        "waves": trial.suggest_int("waves", 3, 20, log=True),
        "damping": trial.suggest_float("damping", 0.3, 2.0),
        "pooling": trial.suggest_float("pooling", 0.1, 30, log=True),
    }


@hookimpl
def autoens_learners() -> list[Learner]:
    """Register the additive model."""
    fit, description = Deferred(f"{__name__}.fit:fit"), "Smooth curves and level effects, added up"
    return [Learner("additive", fit, space, DEFAULTS, description=description, chooses=False)]
