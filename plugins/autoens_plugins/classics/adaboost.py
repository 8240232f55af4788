"""scikit-learn's AdaBoost: SAMME for classes, and AdaBoost.R2 for numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree

from autoens.plugin import Array, Constant, Job, MedianOfTrees, Model, Task, Trees
from autoens_plugins.classics.common import affordable, sharpness, sklearn_class, tree_labels, tree_units

MOST_ROWS, FEWEST_TREES = 100_000, 5
SECONDS_PER_TREE, SECONDS_PER_CELL = 1.5e-3, 1.2e-7  # of one typical core; a cell costs this at each level of a tree
ROW_OVERHEAD = 2  # a row costs as much as this many more cells
UNSEEN = -1  # the code that stands in for a missing category


def fit(job: Job) -> Model:
    """Fit AdaBoost on as many trees and rows as the effort allows."""
    params, layout = dict(job.params), job.train.rows.layout
    depth = params.pop("max_depth")
    if job.effort is not None:
        most = max(int(job.effort / 2 / SECONDS_PER_TREE), FEWEST_TREES)
        params["n_estimators"] = job.adapted("n_estimators", min(params["n_estimators"], most))
    seconds_per_row = SECONDS_PER_CELL * (len(layout.origins) + ROW_OVERHEAD) * depth * params["n_estimators"]
    train = affordable(job, 2 / seconds_per_row, 1, MOST_ROWS)
    weak = sklearn_class(sklearn.tree, "DecisionTree", train)(max_depth=depth)
    booster = _with_deadline(sklearn_class(sklearn.ensemble, "AdaBoost", train), job)(weak, **params)
    fill = np.append(layout.center, np.full(len(layout.levels), UNSEEN)).astype(np.float32)  # AdaBoost rejects NaN
    try:
        booster.set_params(random_state=job.seed)
        booster.fit(np.where(np.isnan(train.rows.values), fill, train.rows.values), tree_labels(train), train.weight)
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
        return Constant(train.base_rate)
    trees = [tree.tree_ for tree in booster.estimators_]
    weights, job.used["n_estimators"] = booster.estimator_weights_[: len(trees)], len(trees)
    if not weights.any():
        return Constant(train.base_rate)
    if train.n_classes:
        return _votes(job, trees, weights, booster.classes_, fill)
    return _median(train, trees, weights, fill)


def _with_deadline(kind: Any, job: Job) -> Any:
    """Subclass AdaBoost to stop at the deadline. It has no callback, but stops when a round returns no weights."""

    class Timed(kind):  # type: ignore[misc]
        def _boost(self, done: int, *rest: Any) -> Any:
            return (None, None, None) if done and job.clock.expired() else super()._boost(done, *rest)

    return Timed


def _route_missing(trees: Trees, fill: Array) -> Trees:
    """Send missing values the same way as the `fill` values that replaced them in training."""
    return replace(trees, missing_left=fill[trees.feature] <= trees.threshold)


def _median(train: Task, trees: list[Any], weights: Array, fill: Array) -> MedianOfTrees:
    (origin, unit), base = tree_units(train), np.repeat(train.base_rate, len(trees))
    values = [tree.value[:, 0] * unit + (origin - train.base_rate) for tree in trees]
    each = Trees.from_nodes(trees, values, base, "identity", outputs=np.arange(len(trees), dtype=np.int32))
    return MedianOfTrees(_route_missing(each, fill), weights)


def _votes(job: Job, trees: list[Any], weights: Array, classes: Array, fill: Array) -> Trees:
    """Sum the weighted votes, and scale them into log odds by a factor chosen on the validation rows."""
    objective = job.train.objective
    votes = objective.scores_of(np.exp(np.eye(objective.width)))  # a vote adds 1 to the log odds of its class
    labels = [classes[tree.value[:, 0].argmax(axis=1)] for tree in trees]
    values = [weight * votes[label] for label, weight in zip(labels, weights, strict=True)]
    scorer = _route_missing(Trees.from_nodes(trees, values, np.zeros(votes.shape[1]), "identity"), fill)
    return replace(
        scorer, leaves=scorer.leaves * np.float32(sharpness(job, job.train, scorer, 1.0)), link=objective.link
    )
