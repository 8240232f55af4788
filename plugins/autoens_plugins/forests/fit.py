"""scikit-learn's forests, grown a few trees at a time, so that a deadline keeps those that are done."""

import math
from typing import Any

import numpy as np
import sklearn.tree
from sklearn import ensemble

from autoens.plugin import Array, Bagged, Job, Task, Trees
from autoens_plugins.classics.common import sklearn_class, tree_labels
from autoens_plugins.forests.members import (
    MOST_ROWS,
    Nodes,
    averaged,
    diagnosed,
    may_grow,
    seconds_per_tree,
    trees_wanted,
)

# Seconds of one typical core per unit of work in `seconds_per_tree`. A full visit tries every column at every split.
SECONDS_PER_FULL_VISIT, SECONDS_PER_FOREST_VISIT, SECONDS_PER_EXTRA_VISIT = 1.2e-8, 5e-9, 1.2e-9
SECONDS_PER_BATCH = 0.03  # of trees, between checks of the deadline
FEWEST_ROWS = 2000  # for a single tree, however small the effort


def new_tree(task: Task, **params: Any) -> Any:
    """An unfitted decision tree for the task."""
    return sklearn_class(sklearn.tree, "DecisionTree", task)(**params)


def decision_tree(job: Job) -> Trees:
    """Fit one tree, on as many rows as the effort allows."""
    train = job.train.sample(MOST_ROWS, job.seed)
    if job.effort is not None:
        affordable = len(train) * job.effort / seconds_per_tree(train, SECONDS_PER_FULL_VISIT / 2)
        train = train.sample(max(int(affordable), FEWEST_ROWS), job.seed)
    tree = new_tree(train, random_state=job.seed, **job.params).fit(train.rows.values, tree_labels(train), train.weight)
    return averaged([Nodes.of(tree.tree_, train, tree)], train)


def random_forest(job: Job) -> Trees | Bagged:
    """Fit a random forest."""
    kind = sklearn_class(ensemble, "RandomForest", job.train)
    return _grow(job, kind(**job.params), SECONDS_PER_FOREST_VISIT)


def extra_trees(job: Job) -> Trees | Bagged:
    """Fit extremely randomised trees."""
    kind = sklearn_class(ensemble, "ExtraTrees", job.train)
    return _grow(job, kind(**job.params), SECONDS_PER_EXTRA_VISIT)


def bagging(job: Job) -> Trees | Bagged:
    """Fit bagged trees. `max_features` is drawn once per tree, where a forest draws it at every split."""
    params, kind = dict(job.params), sklearn_class(ensemble, "Bagging", job.train)
    shape = {name: params.pop(name) for name in ("max_depth", "min_samples_leaf") if name in params}
    tree = new_tree(job.train, **shape)
    if job.train.weight is None:
        return _grow(job, kind(tree, **params), SECONDS_PER_FULL_VISIT)

    class WeightedTree(type(tree)):  # type: ignore[misc]
        """Applies the weights itself: bagging uses them only to draw rows, so ignores them if it draws all."""

        def fit(self, X: Array, y: Array, sample_weight: Array, check_input: bool = True) -> Any:
            return super().fit(X, y, sample_weight * job.train.relative_weight, check_input)

    return _grow(job, kind(WeightedTree(**shape), **params), SECONDS_PER_FULL_VISIT, pass_weights=False)


def _grow(job: Job, forest: Any, seconds_per_visit: float, pass_weights: bool = True) -> Trees | Bagged:
    train, diagnose = job.train, forest.oob_score and job.valid is None
    seconds_each = seconds_per_tree(train, seconds_per_visit)
    wanted = trees_wanted(job, seconds_each)
    forest.set_params(n_estimators=0, warm_start=True, random_state=job.seed, oob_score=False)
    if len(train) > MOST_ROWS and forest.max_samples in (None, 1.0) and not {"max_samples", "bootstrap"} & {*job.exact}:
        forest.set_params(max_samples=MOST_ROWS, bootstrap=True)
        job.used |= {"max_samples": MOST_ROWS, "bootstrap": True}
    # A forest draws as many rows as the weights sum to, so they must average 1.
    weight = train.relative_weight if pass_weights and train.weight is not None else None
    members: list[Nodes] = []
    bags: list[Array] = []
    decreases, labels = np.zeros(train.rows.values.shape[1]), tree_labels(train)
    while may_grow(job, members, wanted):
        forest.n_estimators = min(wanted, len(members) + math.ceil(SECONDS_PER_BATCH / seconds_each))
        forest.fit(train.rows.values, labels, sample_weight=weight)
        if diagnose:
            bags += forest.estimators_samples_[len(members) - forest.n_estimators :]
        for index, tree in enumerate(forest.estimators_[len(members) :], len(members)):
            columns = forest.estimators_features_[index] if hasattr(forest, "estimators_features_") else None
            members.append(Nodes.of(tree.tree_, train, forest, columns))
            if diagnose:
                decreases[slice(None) if columns is None else columns] += tree.tree_.compute_feature_importances()
    return diagnosed(members, bags, decreases, train) if diagnose else averaged(members, train)
