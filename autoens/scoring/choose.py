"""From what a user gives as `metric` to a Metric: a name, a scikit-learn scorer or a function."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from autoens.core.errors import AutoEnsError, one_line, unknown
from autoens.core.metric import Metric
from autoens.core.objective import Objective
from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.core.wording import quoted
from autoens.scoring.metrics import METRICS

OF_ONE_CLASS = "binary"  # scikit-learn's `average` for a score of the positive class alone
PROBED_ROWS = 500
GOOD_SHARE, POOR_SHARE = 0.9, 0.2  # of the truth, in the predictions by which a user's metric is probed
TILT = 0.7  # of the last class, which leaves all probed rows with that label and their ranks as they were


def resolve_metric(metric: Any, task: Task) -> Metric:
    """A Metric from None, a name, a scikit-learn scorer or its name, or a function of (truth, prediction)."""
    objective = task.objective
    if metric is None:
        return objective.metrics[0]
    if not isinstance(metric, str):
        return _custom(metric, task)
    name, suited = _plain(metric), metrics_for(objective)
    if name == "rmsle" and name in suited and task.y.min() < 0:
        raise AutoEnsError("the metric rmsle needs a target with no negative values")
    if name in suited:
        return suited[name]
    if name in METRICS:
        raise AutoEnsError(f"the metric {name} does not suit a {objective.kind} task; choose from {', '.join(suited)}")
    from sklearn.metrics import get_scorer, get_scorer_names

    if name not in get_scorer_names():
        raise unknown("metric", metric, METRICS | suited)
    return replace(_custom(get_scorer(name), task), name=name)


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def implied_objective(name: str, inferred: Objective) -> str | None:
    """Name the objective that asking for this metric chooses, if it chooses one."""
    return getattr(metrics_for(inferred).get(_plain(name)), "objective", None)


def metrics_for(objective: Objective) -> dict[str, Metric]:
    """The metrics that can be asked for by name."""
    general = [metric for metric in METRICS.values() if objective.kind in metric.tasks]
    return {metric.name: metric for metric in (*general, *objective.metrics)}


def _custom(own: Any, task: Task) -> Metric:
    """Learn from made-up predictions which way the user's metric points, and whether it judges labels."""
    if not callable(own):
        raise AutoEnsError(f"the metric must be a name, a scorer or a function, not {own!r}")
    objective = task.objective
    name = getattr(getattr(own, "_score_func", own), "__name__", "custom").replace("<lambda>", "custom")
    own, of_positive = _about_the_positive(own, objective.positive_label)
    one_of_each = np.unique(task.y, return_index=True)[1][:PROBED_ROWS]
    probed = task.take(np.union1d(np.arange(min(len(task), PROBED_ROWS)), one_of_each))
    wrong = objective.wrong_predictions(probed)
    good, poor = (share * probed.targets + (1 - share) * wrong for share in (GOOD_SHARE, POOR_SHARE))
    tilted = [(1 - TILT) * guess + TILT * np.eye(task.width)[-1] for guess in (good, poor)]
    same_answers = np.array_equal(objective.answers(tilted[0]), objective.answers(tilted[1]))
    cause = "it scores good and poor predictions alike"
    for form in objective.metric_inputs(of_positive):
        function = _adapt(own, form)
        try:
            best, worst, one, other = (float(function(probed, guess)) for guess in (good, poor, *tilted))
        except Exception as error:
            cause = one_line(error)
            continue
        if best > worst or best < worst:
            traits = {"of_labels": same_answers and one == other, "of_one_class": of_positive, "is_custom": True}
            return Metric(name, _or_nan(function), best > worst, served_by_loss=False, **traits)  # type: ignore[arg-type]
    raise AutoEnsError(f"the metric {name} cannot be used for this {objective.kind} task: {cause}")


def scorers_label(metric: Any) -> Any:
    """The `pos_label` that a scikit-learn scorer or a partial function was given, or None."""
    return getattr(metric, "_kwargs", getattr(metric, "keywords", {})).get("pos_label")


def _about_the_positive(own: Any, positive: Any) -> tuple[Any, bool]:
    """The metric with its `pos_label` set, and whether it has one."""
    settings = getattr(own, "_kwargs", getattr(own, "keywords", {}))
    has_one = "pos_label" in inspect.signature(getattr(own, "_score_func", own)).parameters
    if (
        positive is None
        or not has_one
        or settings.get("pos_label", 1) is None
        or settings.get("average", OF_ONE_CLASS) != OF_ONE_CLASS
    ):
        return own, False
    if (theirs := settings.get("pos_label", positive)) != positive:
        raise AutoEnsError(f"the metric is about the class {quoted(theirs)}, but pos_label is {quoted(positive)}")
    if not hasattr(own, "_kwargs"):
        return partial(own, pos_label=positive), True
    (own := copy.copy(own))._kwargs = settings | {"pos_label": positive}
    return own, True


def _or_nan(function: Callable[[Task, Array], Any]) -> Callable[[Task, Array], Any]:
    def guarded(task: Task, predictions: Array) -> Any:
        try:
            return function(task, predictions)
        except Exception:  # such as on a fold that lacks a class
            return np.nan

    return guarded


def _adapt(own: Any, form: Callable[[Array], Array]) -> Callable[[Task, Array], Any]:
    parameters = inspect.signature(own).parameters
    is_scorer = next(iter(parameters), "") in ("estimator", "est", "model", "clf")
    takes_weights = "sample_weight" in parameters

    def function(task: Task, predictions: Array) -> Any:
        truth = task.objective.decoded(task.y)
        extra = {"sample_weight": task.weight} if takes_weights and task.weight is not None else {}
        if is_scorer:
            return own(_Echo(task.objective), predictions, truth, **extra)
        return own(truth, form(predictions), **extra)

    return function


class _Echo:
    """Stands in for an estimator before a scorer: its input is already the prediction."""

    def __init__(self, objective: Objective) -> None:
        self.objective, self.classes_ = objective, objective.classes

    def predict(self, predictions: Array) -> Array:
        return self.objective.answers(predictions)

    def predict_proba(self, predictions: Array) -> Array:
        return predictions

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(self.objective.estimator_type, TargetTags(required=True))
