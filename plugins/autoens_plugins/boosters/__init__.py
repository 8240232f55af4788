"""Gradient boosting: LightGBM, LightGBM on engineered features, and XGBoost."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autoens.plugin import ANY_TASK, USUAL_TASKS, Deferred, Learner, hookimpl

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

LIGHTGBM = {
    "learning_rate": 0.03,
    "num_leaves": 24,
    "min_data_in_leaf": 10,
    "feature_fraction": 0.5,
    "bagging_fraction": 0.85,
    "lambda_l2": 1.0,
    "extra_trees": False,
    "cat_smooth": 20.0,
    "max_bin": 255,
    "rounds": 3000,
}
# `evidence` is that of the linear learner. `words_share` is the most of the effort that a model of n-grams may take.
ENGINEERED = LIGHTGBM | {
    "pairs": 16,
    "crosses": 30,
    "integers_as_categories": True,
    "linear": False,
    "ordered": True,
    "evidence": 0.0,
    "words_share": 0.6,
}
XGBOOST = {
    "learning_rate": 0.04,
    "max_depth": 5,
    "min_child_weight": 1.0,
    "colsample_bynode": 0.5,
    "subsample": 0.85,
    "reg_lambda": 1.0,
    "rounds": 3000,
}


def lightgbm_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest LightGBM's parameters."""
    return {
        "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.08, log=True),
        "num_leaves": trial.suggest_int("num_leaves", 2, 160, log=True),
        "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 2, 60, log=True),
        "feature_fraction": trial.suggest_float("feature_fraction", 0.15, 1.0),
        "bagging_fraction": trial.suggest_float("bagging_fraction", 0.6, 1.0),
        "lambda_l2": trial.suggest_float("lambda_l2", 0.01, 30, log=True),
        "extra_trees": trial.suggest_categorical("extra_trees", [False, True]),
        "cat_smooth": trial.suggest_float("cat_smooth", 3, 100, log=True),
        "max_bin": trial.suggest_categorical("max_bin", [31, 63, 255]),
    }


def engineered_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest LightGBM's parameters, and which features to build."""
    return lightgbm_space(trial) | {
        "pairs": trial.suggest_int("pairs", 0, 40),
        "crosses": trial.suggest_int("crosses", 0, 60),
        "integers_as_categories": trial.suggest_categorical("integers_as_categories", [False, True]),
        "linear": trial.suggest_categorical("linear", [False, True]),
        "ordered": trial.suggest_categorical("ordered", [False, True]),
    }


def xgboost_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest XGBoost's parameters."""
    return {
        "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.1, log=True),
        "max_depth": trial.suggest_int("max_depth", 2, 8),
        "min_child_weight": trial.suggest_float("min_child_weight", 0.05, 20, log=True),
        "colsample_bynode": trial.suggest_float("colsample_bynode", 0.2, 1.0),
        "subsample": trial.suggest_float("subsample", 0.6, 1.0),
        "reg_lambda": trial.suggest_float("reg_lambda", 0.01, 30, log=True),
    }


@hookimpl
def autoens_learners() -> list[Learner]:
    """Register the three boosters."""
    return [
        Learner(
            name,
            Deferred(f"{__name__}.{name}:fit"),
            space,
            defaults,
            tasks=tasks,
            description=description,
            libraries=libraries,
        )
        for name, space, defaults, tasks, libraries, description in (
            ("lightgbm", lightgbm_space, LIGHTGBM, ANY_TASK, ("lightgbm",), "LightGBM, stopped early"),
            (
                "engineered",
                engineered_space,
                ENGINEERED,
                ANY_TASK,
                ("lightgbm",),
                "LightGBM on target means, counts and arithmetic of columns",
            ),
            ("xgboost", xgboost_space, XGBOOST, USUAL_TASKS, ("xgboost", "xgboost-cpu"), "XGBoost, stopped early"),
        )
    ]
