"""scikit-learn's random forest and extra trees."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import autoens

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

DEFAULTS = {"n_estimators": 100, "max_features": 0.4, "min_samples_leaf": 1}


def space(trial: BaseTrial) -> dict[str, Any]:
    return {
        "max_features": trial.suggest_float("max_features", 0.1, 1.0),
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 20, log=True),
    }


@autoens.hookimpl
def autoens_learners() -> list[autoens.Learner]:
    return [
        autoens.Learner(name, autoens.Deferred(f"{__name__}.fit:{function}"), space, DEFAULTS, description=description)
        for name, function, description in (
            ("random-forest", "random_forest", "Random forest"),
            ("extra-trees", "extra_trees", "Extremely randomised trees"),
        )
    ]
