"""Breiman's bagging (1996): full trees on bootstrap samples, each pruned back, averaged or put to a vote."""

import numpy as np

from autoens.plugin import Array, AutoEnsError, Job, Task, Trees
from autoens_plugins.classics.common import tree_labels
from autoens_plugins.forests.fit import SECONDS_PER_FULL_VISIT, new_tree
from autoens_plugins.forests.members import MOST_ROWS, Nodes, averaged, may_grow, seconds_per_tree, trees_wanted
from autoens_plugins.forests.pruning import Grown, GrownForClasses

WAYS = ("original", "oob", "cv", "none")  # the rows that choose the penalty: all, out-of-bag, or cross-validated
FOLDS = 10
PRUNING_COST = 1.3  # of a pruned tree, as a multiple of growing it
TIE_TOLERANCE = 1e-10  # losses that differ by less than this share of the largest count as equal


def fit(job: Job) -> Trees:
    """Grow, prune and average as many trees as the effort allows."""
    prune, rng = job.params["prune"], np.random.default_rng(job.seed)
    if prune not in WAYS:
        raise AutoEnsError(f"prune must be one of {', '.join(WAYS)}, not {prune!r}")
    task = job.train.sample(MOST_ROWS // (FOLDS if prune == "cv" else 1), job.seed)
    cost = FOLDS if prune == "cv" else PRUNING_COST
    wanted = trees_wanted(job, seconds_per_tree(task, SECONDS_PER_FULL_VISIT) * cost)
    unit = np.unique(task.units, return_inverse=True)[1]  # a group is drawn, or held out, whole
    count = unit.max() + 1
    members: list[Nodes] = []
    while may_grow(job, members, wanted):
        draws = np.bincount(rng.integers(count, size=count), minlength=count)
        weight = task.relative_weight * (draws[unit] if job.params.get("bootstrap", True) else 1)
        seed = int(rng.integers(2**31))
        members.append(_member(task, weight, unit, prune, seed))
    return averaged(members, task)


def grow(task: Task, weight: Array, seed: int) -> Grown:
    """Grow one full tree on the weighted rows."""
    tree = new_tree(task, random_state=seed).fit(task.rows.values, tree_labels(task), weight)
    kind = GrownForClasses if task.n_classes else Grown
    return kind(tree.tree_, Nodes.of(tree.tree_, task, tree))


def _member(task: Task, weight: Array, unit: Array, prune: str, seed: int) -> Nodes:
    grown = grow(task, weight, seed)
    penalties, drawn = grown.steps, np.unique(unit[weight > 0])
    if prune == "original":
        losses = grown.losses(task, task.relative_weight, penalties)
    elif prune == "oob" and not weight.all():
        losses = grown.losses(task, task.relative_weight * (weight == 0), penalties)
    elif prune == "cv" and len(drawn) > 1:
        losses = np.zeros(len(penalties))
        for fold in np.array_split(np.random.default_rng(seed).permutation(drawn), min(FOLDS, len(drawn))):
            held = np.isin(unit, fold)  # with all copies of each row
            losses += grow(task, weight * ~held, seed).losses(task.take(held), weight[held], penalties)
    else:
        return grown.pruned(penalties[0])
    best = penalties[losses <= losses.min() + TIE_TOLERANCE * losses.max()]
    return grown.pruned(best[-1])  # the smallest tree among the best
