"""A grown tree with what it saw, and what a list of them adds up to."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.plugin import METRICS, Array, Bagged, Job, Task, Trees
from autoens_plugins.classics.common import tree_units

MOST_ROWS = 200_000  # for one tree, whose growth no deadline can stop
MOST_CELLS = 40_000_000  # nodes x what each holds, over all trees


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
        """`fitted` is the estimator that grew it, on `tree_labels` and on these `columns`."""
        value = np.zeros((tree.node_count, task.width))
        origin, unit = tree_units(task)
        value[:, getattr(fitted, "classes_", [0])] = tree.value[:, 0] * unit + origin
        feature = tree.feature if columns is None else columns[np.maximum(tree.feature, 0)]
        return cls(tree.children_left, tree.children_right, feature, tree.threshold, tree.missing_go_to_left, value)


def averaged(members: list[Nodes], task: Task) -> Trees:
    base = np.zeros(task.width) + task.scaling.origin  # leaves are single precision, so they hold only departures
    values = [(member.value - base) / len(members) for member in members]
    return Trees.from_nodes(members, values, base, task.objective.mean_link)


def seconds_per_tree(task: Task, seconds_per_visit: float) -> float:
    count, width = min(len(task), MOST_ROWS), task.rows.values.shape[1]
    return 7e-4 + seconds_per_visit * count * math.log2(count + 1) ** 2 * (3 + 0.4 * width) / 4


def trees_wanted(job: Job, seconds_each: float) -> int:
    wanted = job.params["n_estimators"]
    return (
        wanted
        if job.effort is None
        else job.adapted("n_estimators", min(wanted, max(int(job.effort / seconds_each), 3)))
    )


def may_grow(job: Job, members: list[Nodes], wanted: int) -> bool:
    job.used["n_estimators"] = len(members)
    if not members:
        return True
    cells = len(members) * len(members[0].value) * (job.train.width + 4)
    return len(members) < wanted and cells < MOST_CELLS and not job.clock.expired()


def diagnosed(members: list[Nodes], bags: list[Array], falls: Array, task: Task) -> Bagged:
    """`bags` are the rows that each member saw, and `falls` the impurity that each column of values removed."""
    importances = np.bincount(task.rows.layout.origins, falls)
    return Bagged(averaged(members, task), _out_of_bag_score(members, bags, task), importances / (falls.sum() or 1))


def _out_of_bag_score(members: list[Nodes], bags: list[Array], task: Task) -> float:
    if task.groups is not None or task.time is not None:  # a row's kin, or its future, would be in the bag
        return math.nan
    total, count = np.zeros((len(task), task.width)), np.zeros(len(task))
    for member, bag in zip(members, bags, strict=True):
        unseen = np.bincount(bag, minlength=len(task)) == 0
        if unseen.any():
            total[unseen] += averaged([member], task).predict_values(task.rows.values[unseen])
            count += unseen
    if not count.any():
        return math.nan
    judged, predictions = task.take(count > 0), total[count > 0] / count[count > 0, None]
    return METRICS[task.objective.score_metric](judged, predictions)
