"""Cost-complexity pruning (Breiman et al. 1984) of a grown tree, without growing it again.

A tree's nested subtrees are all known once each split has its penalty (CART's alpha): the least that removes it.
"""

import heapq
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from autoens.plugin import Array, Task
from autoens_plugins.forests.members import Nodes


@dataclass(frozen=True, eq=False)
class Grown:
    """A full regression tree, whose cost is the squared error."""

    tree: Any  # scikit-learn's `tree_`, in which a child comes after its parent
    nodes: Nodes

    def _impurities(self) -> Array:
        return self.tree.impurity

    def _losses_as_leaves(self, through: Any, task: Task, weight: Array) -> Array:
        """Each node's loss on the rows that pass `through` it, if it were a leaf."""
        y, value = task.y - self.nodes.value[0], self.nodes.value[:, 0] - self.nodes.value[0]
        rows, sums, squares = (through @ np.column_stack([weight, weight * y, weight * y**2])).T
        return squares - 2 * value * sums + value**2 * rows

    def _leaf_values(self, values: Array) -> Array:
        return values

    @cached_property
    def splits(self) -> Array:
        """The indices of the nodes that are not leaves."""
        return np.flatnonzero(self.nodes.children_left >= 0)

    def _gains(self, losses: Array) -> Array:
        """For each split, how much lower its children's loss is than its own as a leaf."""
        left, right = self.nodes.children_left[self.splits], self.nodes.children_right[self.splits]
        return losses[self.splits] - losses[left] - losses[right]

    @cached_property
    def penalties(self) -> Array:
        """For each split, the least penalty at which it is pruned."""
        weight = self.tree.weighted_n_node_samples
        costs = weight / weight[0] * self._impurities()
        left, right = self.nodes.children_left.tolist(), self.nodes.children_right.tolist()
        splits, gains = self.splits.tolist(), np.maximum(self._gains(costs), 0).tolist()
        penalty, below = [0.0] * len(left), dict[int, list[tuple[float, float, int]]]()
        for split, gain in zip(reversed(splits), reversed(gains), strict=True):
            smaller, groups = sorted((below.pop(left[split], []), below.pop(right[split], [])), key=len)
            for group in smaller:
                heapq.heappush(groups, group)
            size = 1
            while groups and -groups[0][0] >= gain / size:  # stronger splits below are pruned along with this one
                _, their_gain, their_size = heapq.heappop(groups)
                gain, size = gain + their_gain, size + their_size
            heapq.heappush(groups, (-gain / size, gain, size))
            penalty[split], below[split] = gain / size, groups
        for split in splits:
            for child in (left[split], right[split]):
                penalty[child] = min(penalty[child], penalty[split])
        return np.round(np.array(penalty)[self.splits] / (costs[0] or 1), 12) * costs[0]  # so equal ones tie exactly

    @property
    def steps(self) -> Array:
        """One penalty for each nested subtree, in the middle of its range, from the full tree to the root."""
        steps = np.unique(self.penalties)
        return np.concatenate([[-1.0], np.sqrt(steps[:-1] * steps[1:]), [np.inf]])

    def losses(self, task: Task, weight: Array, penalties: Array) -> Array:
        """The weighted loss on these rows of the subtree at each penalty."""
        as_leaf = self._losses_as_leaves(self.tree.decision_path(task.rows.values).T, task, weight)
        order = np.argsort(self.penalties)
        lost_gain = np.append(0, np.cumsum(self._gains(as_leaf)[order]))
        return as_leaf[0] - lost_gain[-1] + lost_gain[np.searchsorted(self.penalties[order], penalties, side="right")]

    def pruned(self, penalty: float) -> Nodes:
        """The subtree at this penalty."""
        nodes, splits = self.nodes, self.splits[self.penalties > penalty]
        is_split = np.bincount(splits, minlength=len(nodes.value)) > 0
        kept = np.sort(np.concatenate([[0], nodes.children_left[splits], nodes.children_right[splits]]))
        left, right = (
            np.where(is_split[kept], np.searchsorted(kept, children[kept]), -1)
            for children in (nodes.children_left, nodes.children_right)
        )
        value = self._leaf_values(nodes.value[kept])
        return Nodes(left, right, nodes.feature[kept], nodes.threshold[kept], nodes.missing_go_to_left[kept], value)


class GrownForClasses(Grown):
    """As in CART, the cost is the share of rows misclassified, and a leaf casts one vote."""

    def _impurities(self) -> Array:
        return 1 - self.nodes.value.max(axis=1)

    def _losses_as_leaves(self, through: Any, task: Task, weight: Array) -> Array:
        counts = through @ (weight[:, None] * task.targets)
        return counts.sum(axis=1) - counts[np.arange(len(counts)), self.nodes.value.argmax(axis=1)]

    def _leaf_values(self, values: Array) -> Array:
        return np.eye(values.shape[1])[values.argmax(axis=1)]
