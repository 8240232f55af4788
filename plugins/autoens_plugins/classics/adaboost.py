"""scikit-learn's AdaBoost: SAMME for classes, and AdaBoost.R2 for numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree

from autoens.plugin import Array, Constant, Job, MedianOfTrees, Model, Task, Trees
from autoens_plugins.classics.common import affordable, sharpness, sklearn_class, tree_labels, tree_units

MOST_ROWS = 100_000
SECONDS_PER_CELL = 1.2e-7  # of one level of one tree
SECONDS_PER_TREE = 1.5e-3
UNSEEN = -1


def fit(job: Job) -> Model:
    params, layout = dict(job.params), job.train.rows.layout
    depth = params.pop("max_depth")
    if job.effort is not None:
        most = max(int(job.effort / 2 / SECONDS_PER_TREE), 5)
        params["n_estimators"] = job.adapted("n_estimators", min(params["n_estimators"], most))
    seconds_per_row = SECONDS_PER_CELL * (len(layout.origins) + 2) * depth * params["n_estimators"]
    train = affordable(job, 2 / seconds_per_row, 1, MOST_ROWS)
    weak = sklearn_class(sklearn.tree, "DecisionTree", train)(max_depth=depth)
    booster = _on_the_clock(sklearn_class(sklearn.ensemble, "AdaBoost", train), job)(weak, **params)
    fill = np.append(layout.center, np.full(len(layout.levels), UNSEEN)).astype(np.float32)  # AdaBoost takes no gaps
    try:
        booster.set_params(random_state=job.seed)
        booster.fit(np.where(np.isnan(train.rows.values), fill, train.rows.values), tree_labels(train), train.weight)
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
        return Constant(train.base_rate)
    trees = [tree.tree_ for tree in booster.estimators_]
    says, job.used["n_estimators"] = booster.estimator_weights_[: len(trees)], len(trees)
    if not says.any():
        return Constant(train.base_rate)
    return _votes(job, trees, says, booster.classes_, fill) if train.n_classes else _median(train, trees, says, fill)


def _on_the_clock(kind: Any, job: Job) -> Any:
    """scikit-learn offers no callback, but it stops when a round returns no weights."""

    class Timed(kind):  # type: ignore[misc]
        def _boost(self, done: int, *rest: Any) -> Any:
            return (None, None, None) if done and job.clock.expired() else super()._boost(done, *rest)

    return Timed


def _filling(trees: Trees, fill: Array) -> Trees:
    """A gap goes the way of the value that stood in for it."""
    return replace(trees, missing_left=fill[trees.feature] <= trees.threshold)


def _median(train: Task, trees: list[Any], says: Array, fill: Array) -> MedianOfTrees:
    (origin, unit), base = tree_units(train), np.repeat(train.base_rate, len(trees))
    values = [tree.value[:, 0] * unit + (origin - train.base_rate) for tree in trees]
    each = Trees.from_nodes(trees, values, base, "identity", outputs=np.arange(len(trees), dtype=np.int32))
    return MedianOfTrees(_filling(each, fill), says)


def _votes(job: Job, trees: list[Any], says: Array, classes: Array, fill: Array) -> Trees:
    """The weighted votes decide the label. Their scale as log odds is taken from the validation rows."""
    objective = job.train.objective
    ballots = objective.scores_of(np.exp(np.eye(objective.width)))  # a vote adds 1 to the log odds of its class
    values = [say * ballots[classes[tree.value[:, 0].argmax(axis=1)]] for tree, say in zip(trees, says, strict=True)]
    scorer = _filling(Trees.from_nodes(trees, values, np.zeros(ballots.shape[1]), "identity"), fill)
    return replace(
        scorer, leaves=scorer.leaves * np.float32(sharpness(job, job.train, scorer, 1.0)), link=objective.link
    )
