"""CatBoost, offered where it is installed: `pip install ".[catboost]"`."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from autoens.plugin import Deferred, Learner, hookimpl

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

DEFAULTS = {
    "learning_rate": 0.05,
    "depth": 6,
    "l2_leaf_reg": 3.0,
    "rsm": 0.6,
    "rounds": 3000,
    "crosses": 30,
    "words_share": 0.6,
}


def space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest CatBoost's parameters."""
    return {
        "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.15, log=True),
        "depth": trial.suggest_int("depth", 3, 8),
        "l2_leaf_reg": trial.suggest_float("l2_leaf_reg", 0.5, 20, log=True),
        "rsm": trial.suggest_float("rsm", 0.3, 1.0),
    }


@hookimpl
def autoens_learners() -> list[Learner]:
    """Register CatBoost, if it is installed."""
    fit = Deferred(f"{__name__}.fit:fit")
    learner = Learner(
        "catboost", fit, space, DEFAULTS, description="CatBoost's symmetric trees", libraries=("catboost",)
    )
    return [learner] if find_spec("catboost") else []
