"""A tabular network with learned embeddings, trained in NumPy and Numba."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autoens.plugin import ANY_TASK, Deferred, Learner, hookimpl

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

DEFAULTS = {
    "width": 128,
    "depth": 2,
    "embedding": 4,
    "roughness": 1.0,
    "learning_rate": 0.02,
    "weight_decay": 1.0,
    "dropout": 0.05,
    "epochs": 60,
    "robust": False,
    "softness": 0.0,
    "whitening": 0.0,
    "patience": 3,  # of the ten checks, how many in a row may fail to improve
}
WIDTHS, MOST_EPOCHS = (64, 96, 128, 192, 256, 384), 600
STILL_IMPROVING = 0.85  # the share of its steps after which its best check came


def space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the network's size, regularisation and training schedule."""
    return {
        "width": trial.suggest_categorical("width", WIDTHS),
        "depth": trial.suggest_int("depth", 1, 4),
        "embedding": trial.suggest_categorical("embedding", [0, 2, 4, 8]),
        "roughness": trial.suggest_float("roughness", 0.05, 4, log=True),
        "learning_rate": trial.suggest_float("learning_rate", 0.003, 0.04, log=True),
        "weight_decay": trial.suggest_float("weight_decay", 0.03, 5, log=True),
        "dropout": trial.suggest_float("dropout", 0, 0.4),
        "epochs": trial.suggest_int("epochs", 15, MOST_EPOCHS, log=True),
        "robust": trial.suggest_categorical("robust", [False, True]),
        "softness": trial.suggest_categorical("softness", [0.0, 0.5, 1.0]),
        "whitening": trial.suggest_categorical("whitening", [0.0, 0.25, 0.5]),
        "patience": trial.suggest_categorical("patience", [3, 10]),
    }


def grow(params: dict[str, Any], chosen: dict[str, float]) -> dict[str, Any]:
    """A network that was still improving at its end gets more epochs and more units."""
    if chosen.get("share", 0) < STILL_IMPROVING:
        return {}
    wider = next((width for width in WIDTHS if width > params["width"]), params["width"])
    return {"width": wider, "epochs": min(2 * params["epochs"], MOST_EPOCHS)}


@hookimpl
def autoens_learners() -> list[Learner]:
    """Register the network."""
    fit = Deferred(f"{__name__}.fit:fit")
    description = "A network with learned embeddings"
    return [Learner("network", fit, space, DEFAULTS, tasks=ANY_TASK, description=description, grow=grow)]
