"""Forests grown a few trees at a time, so that a deadline keeps those that are done."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn import ensemble

from autoens import Job, Trees


def random_forest(job: Job) -> Trees:
    return _grow(job, ensemble.RandomForestClassifier if job.train.n_classes else ensemble.RandomForestRegressor, 5e-9)


def extra_trees(job: Job) -> Trees:
    return _grow(job, ensemble.ExtraTreesClassifier if job.train.n_classes else ensemble.ExtraTreesRegressor, 1.2e-9)


def _grow(job: Job, kind: Any, seconds_per_visit: float) -> Trees:
    train, params = job.train, dict(job.params)
    count, width = train.rows.values.shape
    seconds_each = 7e-4 + seconds_per_visit * count * math.log2(count + 1) ** 2 * (3 + 0.4 * width) / 4
    wanted = params.pop("n_estimators")
    if job.effort is not None:
        wanted = min(wanted, max(int(job.effort / seconds_each), 3))
    forest = kind(n_estimators=0, warm_start=True, random_state=job.seed, **params)
    # A forest draws as many rows as the weights sum to, so they must average 1.
    weight = None if train.weight is None else train.relative_weight
    while not forest.n_estimators or (forest.n_estimators < wanted and not job.clock.expired()):
        forest.n_estimators = min(wanted, forest.n_estimators + math.ceil(0.03 / seconds_each))
        forest.fit(train.rows.values, train.y, weight)
    trees, values = [member.tree_ for member in forest.estimators_], []
    base = np.zeros(train.width) if train.n_classes else train.base_rate
    for tree in trees:
        value = np.zeros((tree.node_count, train.width))
        value[:, forest.classes_ if train.n_classes else [0]] = tree.value[:, 0] - (0 if train.n_classes else base)
        values.append(value / len(trees))
    return Trees.from_nodes(trees, values, base, "shares" if train.n_classes else "identity")
