"""Trees, one or bagged: scikit-learn's decision tree, bagging and forests, and Breiman's pruned bagging."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autoens.plugin import Deferred, Learner, hookimpl

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

DEFAULTS = {"n_estimators": 100, "max_features": 0.4, "min_samples_leaf": 1}
BAGGING = DEFAULTS | {"max_features": 1.0, "max_samples": 1.0, "bootstrap": True}
PRUNED = {"n_estimators": 50, "prune": "original"}
TREE = {"max_depth": 10, "min_samples_leaf": 10}
OTHER_PARAMS = ("max_depth", "max_samples", "bootstrap", "oob_score")


def space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest a forest's share of columns and its leaf size."""
    return {
        "max_features": trial.suggest_float("max_features", 0.1, 1.0),
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 1, 20, log=True),
    }


def bagging_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest a forest's parameters, and how rows are sampled."""
    return space(trial) | {
        "max_samples": trial.suggest_float("max_samples", 0.3, 1.0),
        "bootstrap": trial.suggest_categorical("bootstrap", [True, False]),
    }


def pruned_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest which rows choose how far to prune."""
    return {"prune": trial.suggest_categorical("prune", ["original", "oob"])}


def tree_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest a single tree's depth and leaf size."""
    return {
        "max_depth": trial.suggest_int("max_depth", 2, 20, log=True),
        "min_samples_leaf": trial.suggest_int("min_samples_leaf", 2, 100, log=True),
    }


@hookimpl
def autoens_learners() -> list[Learner]:
    """Register the tree learners."""
    return [
        Learner(name, Deferred(f"{__name__}.{fit}"), own_space, defaults, others, description=words)
        for name, fit, own_space, defaults, others, words in (
            ("random-forest", "fit:random_forest", space, DEFAULTS, OTHER_PARAMS, "Random forest"),
            ("extra-trees", "fit:extra_trees", space, DEFAULTS, OTHER_PARAMS, "Extremely randomised trees"),
            ("bagging", "fit:bagging", bagging_space, BAGGING, OTHER_PARAMS, "Trees on samples of rows and columns"),
            ("pruned-bagging", "pruned:fit", pruned_space, PRUNED, ("bootstrap",), "Breiman's bagging of pruned trees"),
            ("decision-tree", "fit:decision_tree", tree_space, TREE, (), "One decision tree"),
        )
    ]
