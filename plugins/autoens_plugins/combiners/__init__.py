"""The ways to combine candidates."""

from __future__ import annotations

from typing import Any

import autoens

CLASSES = ("binary", "multiclass")
LEARNED = ("held-out rows",)
OF_FRACTIONS = (*LEARNED, "fractions")


def _fixed(name: str, description: str, **more: Any) -> autoens.Combiner:
    return autoens.Combiner(name, autoens.Deferred(f"{__name__}.fixed:{name}"), description=description, **more)


def _learned(name: str, function: str, description: str, needs: Any = LEARNED, **more: Any) -> autoens.Combiner:
    fit = autoens.Deferred(f"{__name__}.super_learner:{function}")
    return autoens.Combiner(name, fit, description=description, needs=needs, **more)


@autoens.hookimpl
def autoens_combiners() -> list[autoens.Combiner]:
    return [
        autoens.Combiner(
            "pool",
            autoens.Deferred("autoens:pool"),
            description="Shrunken non-negative weights, in log space for classes",
            options=("trim", "max_predict_ms"),
        ),
        _learned("nnls", "nnls", "Non-negative least squares, rescaled to sum to 1"),
        _learned("cc-ls", "cc_ls", "The convex weights of least squared error"),
        _learned("nnloglik", "nnloglik", "Non-negative weights of log odds, rescaled", needs=OF_FRACTIONS),
        _learned("cc-nloglik", "cc_nloglik", "The convex weights of log odds of least log loss", needs=OF_FRACTIONS),
        _learned("auc", "auc", "Convex weights searched for the greatest AUC", tasks=CLASSES),
        _learned("metric", "least_risk", "Convex weights searched for the best value of the run's metric"),
        _learned("discrete", "discrete", "The one candidate that is best by the run's metric"),
        _learned("glm", "glm", "Least squares or logistic regression, with an intercept"),
        autoens.Combiner(
            "stack",
            autoens.Deferred("autoens:stack"),
            description="Any learner as the metalearner",
            options=("learner",),
            needs=("held-out rows",),
        ),
        _fixed("mean", "The average, or soft vote", options=("weights",), needs=("probabilities",)),
        _fixed("vote", "The hard vote", options=("weights",), tasks=CLASSES),
        _fixed("mixture", "The mean of the shards' parameters", needs=("parameters",)),
    ]
