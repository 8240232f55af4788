"""The ways to combine candidates, besides the core's default, `pool`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from autoens.plugin import ANY_TASK, Array, AutoEnsError, Combiner, Deferred, Learner, LevelOne, Model, Plan, hookimpl

CLASSES = ("binary", "multiclass")
LEARNED = ("held-out rows",)
OF_FRACTIONS = (*LEARNED, "fractions")


class Mixture(Combiner):
    """AVGM and SAVGM: fit one linear model per shard, and replace them all by the mean of their parameters."""

    def check(self, plan: Plan, n_learners: int, options: Mapping[str, Any]) -> None:
        """Require shards, a single learner and no options."""
        if plan.subsets is None:
            raise AutoEnsError("the mixture combiner averages over shards; set plan.subsets")
        if n_learners > 1:
            raise AutoEnsError(f"parameters can be averaged for one learner only, not for {n_learners}")
        if options:
            raise AutoEnsError(f"the mixture combiner takes no {', '.join(options)}")

    def adapt(self, learner: Learner) -> Learner:
        """Wrap a linear learner so that the parameters of all its shards line up."""
        if learner.on_share is None:
            raise AutoEnsError(
                f"the learner {learner.name} has no parameters to average; use a linear or logistic model"
            )
        return replace(learner, fit=Deferred(f"{__name__}.mixture:fit_shard", (learner,)), fixed_codes=True)

    def set_weights(self, plan: Plan, subsets: Sequence[int | None]) -> Array:
        """Weight each shard by its number of rows."""
        from autoens_plugins.combiners.mixture import mixture_weights

        return mixture_weights(plan, subsets)

    def merge(self, members: Sequence[Sequence[Model]], weights: Array) -> Model:
        """Average the members' parameters into one model."""
        from autoens_plugins.combiners.mixture import average_parameters

        return average_parameters(members, weights)


def _own(function: str) -> Deferred:
    return Deferred(f"{__name__}.{function}")


def _learned(name: str, function: str, description: str, needs: Any = LEARNED, **more: Any) -> Combiner:
    return Combiner(name, _own(f"super_learner:{function}"), description=description, needs=needs, **more)


@hookimpl
def autoens_combiners() -> list[Combiner]:
    """Register the combiners."""
    by_metric: dict[str, Any] = {"tasks": ANY_TASK, "risks": LevelOne.metric_risks}
    return [
        _learned("nnls", "nnls", "Non-negative least squares, rescaled to sum to 1"),
        _learned("cc-ls", "cc_ls", "The convex weights of least squared error"),
        _learned(
            "nnloglik",
            "nnloglik",
            "Non-negative weights of log odds, rescaled",
            OF_FRACTIONS,
            risks=_own("risks:log_loss"),
        ),
        _learned(
            "cc-nloglik",
            "cc_nloglik",
            "The convex weights of log odds of least log loss",
            OF_FRACTIONS,
            risks=_own("risks:deviance"),
        ),
        _learned("auc", "auc", "Convex weights searched for the greatest AUC", tasks=CLASSES, risks=_own("risks:auc")),
        _learned("metric", "least_risk", "Convex weights searched for the best value of the run's metric", **by_metric),
        _learned("discrete", "discrete", "The one candidate that is best by the run's metric", **by_metric),
        _learned("glm", "glm", "Least squares or logistic regression, with an intercept"),
        Combiner(
            "stack",
            Deferred("autoens.plugin:stack", ("linear",)),
            ANY_TASK,
            "Any learner as the metalearner",
            ("learner",),
            ("held-out rows",),
        ),
        Combiner("mean", _own("fixed:mean"), ANY_TASK, "The average, or soft vote", ("weights",), ("probabilities",)),
        Combiner("vote", _own("fixed:vote"), CLASSES, "The hard vote", ("weights",)),
        Mixture("mixture", _own("fixed:mixture"), description="The mean of the shards' parameters"),
    ]
