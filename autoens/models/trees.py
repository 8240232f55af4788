"""Sums of decision trees: every booster and forest, whichever library grew it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from autoens.core.link import Link, linked
from autoens.core.model import storable
from autoens.core.rows import Array, Rows
from autoens.models.compiled import require
from autoens.models.tree_scoring import MOST_MASKED_LEAVES, leaf_spans, score_by_masks, score_by_walking

FEWEST_MASKED_ROWS = 8


def at_most(thresholds: Array) -> Array:
    """Round float64 thresholds to float32, so that `value <= threshold` is unchanged for every float32 value."""
    wide = np.clip(thresholds, -3e38, 3e38)
    narrow = wide.astype(np.float32)
    return np.where(narrow > wide, np.nextafter(narrow, np.float32(-np.inf)), narrow)


@storable("trees")
@dataclass(frozen=True, eq=False)
class Trees:
    """A `Model` that is a sum of decision trees: any booster or forest. `from_nodes` converts scikit-learn's.

    The splits of all trees lie end to end, and so do the leaves. A tree has one more leaf than splits.

    Parameters
    ----------
    sizes : ndarray of shape (trees,)
        Each tree's count of splits.
    outputs : ndarray of shape (trees,)
        The first score that each tree's leaves add to.
    feature : ndarray of shape (splits,)
        A column of `rows.values`.
    threshold : ndarray of shape (splits,)
        A value at most this goes left. For a category, it is the position of its set in `category_starts`.
    children : ndarray of shape (splits, 2)
        Left and right, counted within the tree: a later split, or `~leaf`.
    missing_left, is_category : bool ndarray of shape (splits,)
        Whether a missing value goes left, and whether the split is on a set of codes.
    leaves : ndarray of shape (leaves, scores added)
    base : ndarray of shape (n_scores,)
        The scores before any tree.
    link : str or OwnLink
        From scores to predictions; see `linked`.
    category_starts : int32 ndarray of shape (sets + 1,), optional
        The bounds of each set in `category_bits`.
    category_bits : uint32 ndarray, optional
        A bit for each code, set if it goes left.
    """

    sizes: Array
    outputs: Array
    feature: Array
    threshold: Array
    children: Array
    missing_left: Array
    is_category: Array
    leaves: Array
    base: Array
    link: Link
    category_starts: Array = field(default_factory=lambda: np.zeros(1, np.int32))
    category_bits: Array = field(default_factory=lambda: np.zeros(0, np.uint32))

    @classmethod
    def from_nodes(cls, trees: Sequence[Any], values: Sequence[Array], base: Array, link: Link, **more: Any) -> Trees:
        """Convert trees that are laid out as scikit-learn's `tree_`, where leaves are nodes too.

        Parameters
        ----------
        trees : sequence
        values : sequence of ndarray of shape (nodes, scores added)
            For each tree, what its nodes add. Only the leaves' values are read.
        base, link, **more
            As in `Trees`. `more` may set `outputs`, `is_category` and the sets of categories.

        Returns
        -------
        Trees
        """
        parts = []
        for tree, value in zip(trees, values, strict=True):
            split = tree.children_left >= 0
            position = np.where(split, np.cumsum(split) - 1, ~(np.cumsum(~split) - 1))
            children = position[np.column_stack([tree.children_left[split], tree.children_right[split]])]
            rules = (tree.feature, tree.threshold, tree.missing_go_to_left)
            parts.append((*(rule[split] for rule in rules), children, value[~split]))
        feature, threshold, missing_left, children, leaves = map(np.concatenate, zip(*parts, strict=True))
        arrays = {"outputs": np.zeros(len(parts), np.int32), "is_category": np.zeros(len(feature), bool)} | more
        return cls(
            sizes=np.array([len(part[0]) for part in parts], np.int32),
            feature=feature.astype(np.int32),
            threshold=at_most(threshold),
            children=children.astype(np.int32),
            missing_left=missing_left.astype(bool),
            leaves=leaves.astype(np.float32),
            base=base,
            link=link,
            **arrays,
        )

    @cached_property
    def cost(self) -> float:
        """About how many nanoseconds of one core a row takes."""
        masked = self.sizes < MOST_MASKED_LEAVES
        per_tree = np.where(masked, 1.0 + 0.1 * self.sizes, 6 * np.log2(self.sizes + 1)) + self.leaves.shape[1] / 2
        return float(30 + per_tree.sum() + 0.4 * self.is_category.sum() + 0.4 * len(self.category_bits))

    @cached_property
    def _packed(self) -> tuple[int, tuple[Array, ...]]:
        """The columns needed, and the arrays as the scorers read them: a split is four adjacent words."""
        self._check()
        rule = self.feature * 4 + self.is_category * 2 + self.missing_left
        threshold = self.threshold.astype(np.float32).view(np.int32)
        splits = np.ascontiguousarray(np.column_stack([rule, threshold, self.children]), np.int32)
        tables = (self.outputs, self.category_starts, self.category_bits.view(np.int32))
        starts = np.append(0, np.cumsum(self.sizes)).astype(np.int32)
        arrays = (starts, splits, np.ascontiguousarray(self.leaves, np.float32), self.base.astype(np.float64))
        return int(self.feature.max(initial=-1)) + 1, (*arrays, *(np.array(table, np.int32) for table in tables))

    @cached_property
    def _spans(self) -> tuple[Array, Array]:
        return leaf_spans(*self._packed[1][:2])

    def _check(self) -> None:
        count, sets = len(self.feature), self.threshold[self.is_category]
        require(self.sizes.sum() == count == len(self.leaves) - len(self.sizes), "tree")
        size = np.repeat(self.sizes, self.sizes)[:, None]
        own = (np.arange(count) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes))[:, None]
        later = (self.children > own) & (self.children < size)
        require(np.where(self.children < 0, ~self.children <= size, later).all() and (self.feature >= 0).all(), "tree")
        require(((self.outputs >= 0) & (self.outputs + self.leaves.shape[1] <= len(self.base))).all(), "tree")
        require(((sets >= 0) & (sets < len(self.category_starts) - 1)).all(), "tree")
        require(((self.category_starts >= 0) & (self.category_starts <= len(self.category_bits))).all(), "tree")

    def predict(self, rows: Rows) -> Array:
        """Predict rows x width; see `Model.predict`."""
        return self.predict_values(rows.values)

    def predict_values(self, values: Array) -> Array:
        """As `predict`, from a float32 matrix in place of `rows.values`."""
        width, arrays = self._packed
        require(width <= values.shape[1], "tree")
        if len(values) < FEWEST_MASKED_ROWS:
            return linked(score_by_walking(values, *arrays), self.link)
        return linked(score_by_masks(values, *self._spans, *arrays), self.link)
