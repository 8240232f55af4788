"""Classic learners, fitted by scikit-learn on scaled columns and kept as plain arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from autoens.plugin import Deferred, Learner, hookimpl

if TYPE_CHECKING:
    from optuna.trial import BaseTrial

# A kernel's `gamma` is in units of one over the total variance of the scaled columns.
KERNEL_RIDGE = {"alpha": 0.3, "gamma": 0.5}
SVM = {"C": 2.0, "gamma": 0.7, "epsilon": 0.1}
GAUSSIAN_PROCESS = {"gamma": 0.5, "per_column": True}
NEIGHBOURS = {"n_neighbors": 15, "weights": "distance"}
MLP = {"width": 96, "depth": 2, "alpha": 0.01, "learning_rate": 0.003, "epochs": 100}
ADABOOST = {"n_estimators": 200, "learning_rate": 0.5, "max_depth": 1}


def _gamma(trial: BaseTrial) -> dict[str, Any]:
    return {"gamma": trial.suggest_float("gamma", 0.02, 10, log=True)}


def kernel_ridge_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the kernel's width and the penalty."""
    return _gamma(trial) | {"alpha": trial.suggest_float("alpha", 0.003, 10, log=True)}


def svm_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the kernel's width, `C` and `epsilon`."""
    return _gamma(trial) | {
        "C": trial.suggest_float("C", 0.1, 100, log=True),
        "epsilon": trial.suggest_float("epsilon", 0.01, 0.5, log=True),
    }


def gaussian_process_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the kernel's starting width, and whether each column has its own length scale."""
    return _gamma(trial) | {"per_column": trial.suggest_categorical("per_column", [True, False])}


def neighbours_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the number of neighbours and their weighting."""
    return {
        "n_neighbors": trial.suggest_int("n_neighbors", 1, 100, log=True),
        "weights": trial.suggest_categorical("weights", ["distance", "uniform"]),
    }


def mlp_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the perceptron's size, penalty and learning rate."""
    return {
        "width": trial.suggest_int("width", 16, 256, log=True),
        "depth": trial.suggest_int("depth", 1, 3),
        "alpha": trial.suggest_float("alpha", 1e-4, 3, log=True),
        "learning_rate": trial.suggest_float("learning_rate", 5e-4, 0.01, log=True),
    }


def adaboost_space(trial: BaseTrial) -> dict[str, Any]:
    """Suggest the learning rate and the depth of the trees."""
    return {
        "learning_rate": trial.suggest_float("learning_rate", 0.05, 1.5, log=True),
        "max_depth": trial.suggest_int("max_depth", 1, 6),
    }


@hookimpl
def autoens_learners() -> list[Learner]:
    """Register the classic learners."""
    return [
        Learner(name, Deferred(f"{__name__}.{fit}"), space, defaults, description=description)
        for name, fit, space, defaults, description in (
            ("kernel-ridge", "kernels:kernel_ridge", kernel_ridge_space, KERNEL_RIDGE, "Gaussian kernel ridge"),
            ("svm", "kernels:svm", svm_space, SVM, "Support vector machine with a Gaussian kernel"),
            (
                "gaussian-process",
                "kernels:gaussian_process",
                gaussian_process_space,
                GAUSSIAN_PROCESS,
                "Gaussian process, tuned by marginal likelihood",
            ),
            ("nearest-neighbours", "neighbours:fit", neighbours_space, NEIGHBOURS, "Nearest neighbours"),
            ("mlp", "mlp:fit", mlp_space, MLP, "Multilayer perceptron, stopped early"),
            ("adaboost", "adaboost:fit", adaboost_space, ADABOOST, "AdaBoost, on stumps by default"),
        )
    ]
