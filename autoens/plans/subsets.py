"""Disjoint subsets of the rows, each with models of its own: for Subsemble and the average mixtures."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.objective import quantile_bands
from autoens.core.rows import Array
from autoens.core.task import Task
from autoens.plans import splits
from autoens.plans.plan import Plan

if TYPE_CHECKING:
    from autoens.models.trees import Trees

MOST_LEAVES = 8
FEWEST_IN_A_LEAF = 30
MOST_TREE_ROWS = 20_000


def _turns(task: Task, seed: tuple[int, ...], within: Array | None = None) -> Array:
    """Periods are dealt out evenly; with no time order, the objective's strata are."""
    strata = task.objective.subset_strata(task) if task.time is None else quantile_bands(task.time)
    return splits.turns(task, seed, within, strata)


def random_subsets(task: Task, count: int, seed: int) -> Array:
    """Each row's subset."""
    turn = _turns(task, (seed, 0, 1))
    if count > turn.max() + 1:
        raise AutoEnsError(f"cannot make {count} subsets of {turn.max() + 1} {splits.unit_name(task)}")
    return turn % count


def random_subsample(task: Task, share: float, seed: int, subsets: Array | None = None) -> Array:
    """Which rows are in a sample, without replacement, of this share of each subset."""
    return splits.evenly(_turns(task, (seed, 0, 2), subsets), share)


def with_subsets(plan: Plan, subsets: Array, subsample: float | None = None) -> Plan:
    """Random folds are drawn again, within each subset."""
    task = plan.task
    first = splits.folds(task, plan.n_folds, plan.seed, subsets) if plan.repeatable else plan.first
    sampled = None if subsample is None else random_subsample(task, subsample, plan.seed, subsets)
    plan = replace(plan, first=first, subsets=subsets, subsample=sampled)
    for train in [split.train for split in first] or [np.arange(len(task))]:
        used = train if sampled is None else train[sampled[train]]
        if len(np.unique(subsets[used])) < plan.n_subsets:
            part = "subset" if sampled is None else "subsample"
            units = f"{len(np.unique(task.units)):,} {splits.unit_name(task)}"
            raise AutoEnsError(f"{plan.n_subsets} subsets are too many for {units}: a {part} has none to learn from")
    return plan


def with_given_subsets(plan: Plan, labels: Array, groups: Array | None) -> Plan:
    subsets = np.unique(labels, return_inverse=True)[1]
    if groups is not None and (_by_first_row(subsets, groups) != subsets).any():
        raise AutoEnsError("the given subsets split a group; all rows of a group need the same label")
    return with_subsets(plan, subsets)


def with_tree_subsets(plan: Plan) -> Plan:
    """The leaves of a tree as subsets. The tree sees the target, so no row that it learns from is ever predicted."""
    if not plan.n_folds:
        raise AutoEnsError("subsets from a tree need folds or a hold-out")
    task, kept = plan.task, plan.first
    if not len(_never_predicted(kept)):
        kept = kept[max(1, len(kept) // 3) :]
        plan = replace(plan, description=f"{len(kept)} of {plan.description}")
    partition = _grow_partition(task.take(_never_predicted(kept)).sample(MOST_TREE_ROWS, plan.seed), plan.seed)
    leaves = _by_first_row(partition.predict(task.rows)[:, 0], task.units)
    plan = replace(plan, first=kept, repeatable=False, partition=partition)
    return with_subsets(plan, np.unique(leaves, return_inverse=True)[1])


def _never_predicted(folds: list[splits.Split]) -> Array:
    return reduce(np.intersect1d, [split.train for split in folds])


def _by_first_row(labels: Array, groups: Array) -> Array:
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return labels[first][group]


def _grow_partition(task: Task, seed: int) -> Trees:
    """A regression tree that predicts its own leaf's number. Its size has the least cross-validated error."""
    from sklearn.tree import DecisionTreeRegressor

    from autoens.models.trees import Trees

    values = task.rows.values if task.rows.values.shape[1] else np.zeros((len(task), 1))

    def grown(leaves: int, rows: Array) -> DecisionTreeRegressor:
        fewest = max(FEWEST_IN_A_LEAF, len(rows) // (2 * MOST_LEAVES))
        tree = DecisionTreeRegressor(max_leaf_nodes=leaves, min_samples_leaf=fewest, random_state=seed)
        return tree.fit(values[rows], task.targets[rows], task.relative_weight[rows])

    def error(leaves: int, train: Array, valid: Array) -> float:
        predicted = grown(leaves, train).predict(values[valid]).reshape(len(valid), -1)
        return task.relative_weight[valid] @ np.square(predicted - task.targets[valid]).sum(axis=1)

    folds = [fold for fold in splits.by_labels(splits.turns(task, seed) % 3) if len(fold.train)]
    best = min(range(2, MOST_LEAVES + 1), key=lambda leaves: sum(error(leaves, *fold) for fold in folds))
    tree = grown(best, np.arange(len(task))).tree_
    numbers = np.cumsum(tree.children_left < 0) - 1
    return Trees.from_nodes([tree], [numbers[:, None]], np.zeros(1), "identity")
