"""The trees of a forest: how many to grow, their average, and their out-of-bag score."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.plugin import METRICS, Array, Bagged, Job, Task, Trees
from autoens_plugins.classics.common import tree_units

MOST_ROWS = 200_000  # for one tree, whose growth no deadline can stop
MOST_CELLS = 40_000_000  # values stored over all trees, which bounds the model's size
CELLS_PER_SPLIT = 4  # stored for a node besides its outputs
FEWEST_TREES = 3  # however small the effort
SECONDS_PER_TREE = 7e-4  # of one typical core, whatever the tree's size
ROW_COST, COLUMN_COST, COST_PER_VISIT = 3, 0.4, 4  # a row counts as (3 + 0.4 * columns) / 4 visits


@dataclass(frozen=True)
class Nodes:
    """A tree laid out as scikit-learn's `tree_`, in the task's own columns and classes."""

    children_left: Array
    children_right: Array
    feature: Array
    threshold: Array
    missing_go_to_left: Array
    value: Array  # nodes x task.width

    @classmethod
    def of(cls, tree: Any, task: Task, fitted: Any, columns: Array | None = None) -> Nodes:
        """Convert a `tree_`. `fitted` is the estimator that grew it, on `tree_labels` and on these `columns`."""
        value = np.zeros((tree.node_count, task.width))
        origin, unit = tree_units(task)
        value[:, getattr(fitted, "classes_", [0])] = tree.value[:, 0] * unit + origin
        feature = tree.feature if columns is None else columns[np.maximum(tree.feature, 0)]
        return cls(tree.children_left, tree.children_right, feature, tree.threshold, tree.missing_go_to_left, value)


def averaged(members: list[Nodes], task: Task) -> Trees:
    """One model that predicts the mean of the trees."""
    base = np.zeros(task.width) + task.scaling.origin  # leaves are single precision, so they hold only offsets
    values = [(member.value - base) / len(members) for member in members]
    return Trees.from_nodes(members, values, base, task.objective.mean_link)


def seconds_per_tree(task: Task, seconds_per_visit: float) -> float:
    """Estimate the cost of growing one tree."""
    count, width = min(len(task), MOST_ROWS), task.rows.values.shape[1]
    row_cost = ROW_COST + COLUMN_COST * width
    return SECONDS_PER_TREE + seconds_per_visit * count * math.log2(count + 1) ** 2 * row_cost / COST_PER_VISIT


def trees_wanted(job: Job, seconds_each: float) -> int:
    """The number of trees asked for, cut to what the effort allows."""
    wanted = job.params["n_estimators"]
    if job.effort is None:
        return wanted
    return job.adapted("n_estimators", min(wanted, max(int(job.effort / seconds_each), FEWEST_TREES)))


def may_grow(job: Job, members: list[Nodes], wanted: int) -> bool:
    """Whether to grow another tree, given the count, the model's size and the deadline."""
    job.used["n_estimators"] = len(members)
    if not members:
        return True
    cells = len(members) * len(members[0].value) * (job.train.width + CELLS_PER_SPLIT)
    return len(members) < wanted and cells < MOST_CELLS and not job.clock.expired()


def diagnosed(members: list[Nodes], bags: list[Array], decreases: Array, task: Task) -> Bagged:
    """Average the trees, with an out-of-bag score from each one's rows and importances from impurity `decreases`."""
    importances = np.bincount(task.rows.layout.origins, decreases)
    return Bagged(averaged(members, task), _out_of_bag_score(members, bags, task), importances / (decreases.sum() or 1))


def _out_of_bag_score(members: list[Nodes], bags: list[Array], task: Task) -> float:
    if task.groups is not None or task.time is not None:  # rows of the same group, or later ones, would leak
        return math.nan
    total, count = np.zeros((len(task), task.width)), np.zeros(len(task))
    for member, bag in zip(members, bags, strict=True):
        unseen = np.bincount(bag, minlength=len(task)) == 0
        if unseen.any():
            total[unseen] += averaged([member], task).predict_values(task.rows.values[unseen])
            count += unseen
    if not count.any():
        return math.nan
    scored, predictions = task.take(count > 0), total[count > 0] / count[count > 0, None]
    return METRICS[task.objective.score_metric](scored, predictions)
