"""Trees on derived features: arithmetic of columns, and what is known about combinations of values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import Array, Rows
from autoens.models.compiled import compiled, require
from autoens.models.linear import Linear
from autoens.models.trees import Trees

WEIGHTED_SUM, RATIO = range(2)


@compiled
def hash_rows(values: Array, columns: Array) -> Array:
    """A number other than 0 for each row's combination of these columns; -1 pads the list of columns."""
    hashes, bits = np.empty(len(values), np.uint32), values.view(np.uint32)
    for row in range(len(values)):
        mixed = np.uint64(0)
        for column in columns:
            if column >= 0:
                value = values[row, column]
                word = 1 if value != value else 0 if value == 0 else bits[row, column]  # one NaN, one zero
                mixed = (mixed ^ np.uint64(word) ^ (mixed >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
                mixed += np.uint64(0xD1B54A32D192ED03)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        hashes[row] = max(mixed >> np.uint64(32), np.uint64(1))
    return hashes


@compiled
def find_slots(table: Array, hashes: Array, insert: bool) -> Array:
    """Each hash's slot in an open-addressed table, or the empty slot where it would go."""
    slots, size = np.empty(len(hashes), np.int64), len(table)
    for row in range(len(hashes)):
        slot: Any = np.int64((np.uint64(hashes[row]) * np.uint64(size)) >> np.uint64(32))
        for _ in range(size):
            if table[slot] == 0 or table[slot] == hashes[row]:
                break
            slot = slot + 1 if slot + 1 < size else 0
        if insert:
            table[slot] = hashes[row]
        slots[row] = slot
    return slots


@compiled
def _derive(
    values: Array, pairs: Array, factors: Array, keys: Array, bounds: Array, hashes: Array, facts: Array
) -> Array:
    count, width = values.shape
    out = np.empty((count, width + len(pairs) + len(keys) * facts.shape[1]), np.float32)
    for row in range(count):
        for j in range(width):
            out[row, j] = values[row, j]
        for j in range(len(pairs)):
            a, b, operation = values[row, pairs[j, 0]], values[row, pairs[j, 1]], pairs[j, 2]
            derived = a + factors[j] * b if operation == WEIGHTED_SUM else a / b
            out[row, width + j] = derived if abs(derived) < 1e30 else np.nan
    for key in range(len(keys)):
        slots = find_slots(hashes[bounds[key] : bounds[key + 1]], hash_rows(values, keys[key]), False)
        at = width + len(pairs) + key * facts.shape[1]
        for row in range(count):
            for j in range(facts.shape[1]):
                out[row, at + j] = facts[bounds[key] + slots[row], j]
    return out


@storable("features")
@dataclass(frozen=True, eq=False)
class Features:
    """Derived columns: arithmetic of pairs of columns, and statistics of keys, which are combinations of values.

    Parameters
    ----------
    pairs : int32 ndarray of shape (pairs, 3)
        The first column, the second column, and `Features.SUM` or `Features.RATIO`.
    factors : float32 ndarray of shape (pairs,)
        The second column's weight in a sum.
    keys : int32 ndarray of shape (keys, most columns)
        The columns whose values each key joins, padded with -1.
    bounds : int64 ndarray of shape (keys + 1,)
        Where each key's hash table starts and ends in `hashes` and `facts`.
    hashes : uint32 ndarray of shape (slots,)
        0 is an empty slot.
    facts : float16 ndarray of shape (slots, statistics)
        A count and target means; zeros in empty slots.
    linear : Linear, optional
        A model whose predictions are further columns.
    """

    pairs: Array
    factors: Array
    keys: Array
    bounds: Array
    hashes: Array
    facts: Array
    linear: Linear | None = None

    SUM: ClassVar[int] = WEIGHTED_SUM
    RATIO: ClassVar[int] = RATIO

    @classmethod
    def for_rows(cls, rows: Rows, pairs: Array, factors: Array, keys: Array) -> tuple[Features, Array]:
        """Make features with a slot for each value of each key in these rows, and `facts` still empty.

        Returns
        -------
        features : Features
        slots : ndarray of shape (keys, rows)
            Each row's slot for each key, from which the caller computes `facts`.
        """
        tables, slots, bounds = [np.zeros(0, np.uint32)], np.empty((len(keys), len(rows)), np.int64), [0]
        for key, columns in enumerate(keys):
            hashes = hash_rows(rows.values, columns)
            distinct = np.count_nonzero(np.diff(np.sort(hashes))) + 1
            tables.append(np.zeros(int(1.5 * distinct) + 8, np.uint32))
            slots[key] = bounds[-1] + find_slots(tables[-1], hashes, True)
            bounds.append(bounds[-1] + len(tables[-1]))
        return cls(pairs, factors, keys, np.array(bounds), np.concatenate(tables), np.zeros((bounds[-1], 0))), slots

    @cached_property
    def _packed(self) -> tuple[int, tuple[Array, ...]]:
        require(len(self.factors) == len(self.pairs) and len(self.bounds) == len(self.keys) + 1, "feature")
        require(self.bounds[0] == 0 and (np.diff(self.bounds) > 0).all(), "feature")
        require(self.bounds[-1] == len(self.hashes) == len(self.facts) and (self.pairs >= 0).all(), "feature")
        width = max(self.pairs[:, :2].max(initial=-1), self.keys.max(initial=-1)) + 1
        return width, (self.pairs, self.factors, self.keys, self.bounds, self.hashes, self.facts.astype(np.float32))

    def derive(self, rows: Rows) -> Array:
        """Give `rows.values`, then a column for each pair, each key's facts, and the linear model's predictions."""
        width, arrays = self._packed
        require(width <= rows.values.shape[1], "feature")
        derived = _derive(rows.values, *arrays)
        if self.linear is None:
            return derived
        return np.hstack([derived, self.linear.predict(rows)], dtype=np.float32)


@storable("featured-trees")
@dataclass(frozen=True, eq=False)
class FeaturedTrees:
    """A `Model` of trees that split on derived columns.

    Parameters
    ----------
    features : Features
    trees : Trees
        Their `feature` counts the columns of `features.derive(rows)`.
    """

    features: Features
    trees: Trees

    @property
    def cost(self) -> float:
        """About how many nanoseconds of one core a row takes."""
        return self.trees.cost + 3 * len(self.features.pairs) + 25 * len(self.features.keys)

    def predict(self, rows: Rows) -> Array:
        """Predict rows x width; see `Model.predict`."""
        return self.trees.predict_values(self.features.derive(rows))
