"""Two compiled ways to sum trees, which give identical results.

A few rows walk from the root. A batch uses QuickScorer's idea (Lucchese et al. 2015): every split is tested for a
block of rows at once, a row that goes right loses the leaves on the left, and its first surviving leaf is the exit.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from autoens.core.rows import Array
from autoens.models.compiled import compiled

BLOCK = 256
MOST_MASKED_LEAVES = 256
RULE, THRESHOLD, LEFT, RIGHT = range(4)
MISSING_LEFT, IS_CATEGORY = 1, 2


@compiled
def _in_set(value: float, start: int, stop: int, bits: Array) -> Any:
    code = np.int64(value)
    return 0 <= code < 32 * (stop - start) and (bits[start + (code >> 5)] >> (code & 31)) & 1 == 1


@compiled
def _exit_leaf(values: Array, row: int, first: int, splits: Array, limits: Array, sets: Array, bits: Array) -> int:
    node = 0
    while node >= 0:
        at = np.uint32(first + node)
        rule, limit = splits[at, RULE], limits[at, THRESHOLD]
        value = values[row, np.uint32(rule >> 2)]
        if value != value:
            left = rule & MISSING_LEFT != 0
        elif rule & IS_CATEGORY:
            left = _in_set(value, sets[int(limit)], sets[int(limit) + 1], bits)
        else:
            left = value <= limit
        node = splits[at, np.uint32(RIGHT - left)]
    return ~node


@compiled
def score_by_walking(
    values: Array, starts: Array, splits: Array, leaves: Array, base: Array, outputs: Array, sets: Array, bits: Array
) -> Array:
    scores = np.empty((len(values), len(base)))
    limits = splits.view(np.float32)
    for row in range(len(values)):
        for j in range(len(base)):
            scores[row, j] = base[j]
        for tree in range(len(outputs)):
            first = starts[tree]
            leaf = _exit_leaf(values, row, first, splits, limits, sets, bits) if starts[tree + 1] > first else 0
            for j in range(leaves.shape[1]):
                scores[row, outputs[tree] + j] += leaves[first + tree + leaf, j]
    return scores


@compiled
def leaf_spans(starts: Array, splits: Array) -> tuple[Array, Array]:
    """Number each tree's leaves from left to right: the span to the left of each split, and the leaf at each place."""
    spans = np.zeros((len(splits), 2), np.int32)
    order = np.zeros(len(splits) + len(starts) - 1, np.int32)
    below = np.zeros(len(splits), np.int32)
    for tree in range(len(starts) - 1):
        first, stop = starts[tree], starts[tree + 1]
        for at in range(stop - 1, first - 1, -1):
            for side in (LEFT, RIGHT):
                below[at] += 1 if splits[at, side] < 0 else below[first + splits[at, side]]
            below[at] = min(below[at], stop - first + 1)
        for at in range(first, stop):
            left = splits[at, LEFT]
            spans[at, 1] = min(spans[at, 0] + (1 if left < 0 else below[first + left]), stop - first)
            for side in range(2):
                child = splits[at, LEFT + side]
                if child < 0:
                    order[first + tree + spans[at, side]] = ~child
                else:
                    spans[first + child, 0] = spans[at, side]
    return spans, order


@compiled
def _lose_leaves(alive: Array, columns: Array, word: int, column: int, limit: float, kept: int, nan_left: bool) -> None:
    everything = np.uint32(0xFFFFFFFF)
    if nan_left:
        for row in range(alive.shape[1]):
            alive[word, row] &= kept if columns[column, row] > limit else everything
    else:
        for row in range(alive.shape[1]):
            alive[word, row] &= everything if columns[column, row] <= limit else kept


@compiled
def _outside_set(outcome: Array, codes: Array, words: Array) -> None:
    """1 where the code is not in the set, 0 where it is, and NaN where it is missing."""
    for row in range(len(codes)):
        outcome[row] = np.float32(1) if codes[row] == codes[row] else codes[row]
    if len(words) > 8:
        for row in range(len(codes)):
            if codes[row] == codes[row]:
                outcome[row] -= _in_set(codes[row], 0, len(words), words)
        return
    for word in range(len(words)):  # a vector of rows can share one word
        members, low = np.uint32(words[word]), np.float32(32 * word)
        for row in range(len(codes)):
            place = codes[row] - low
            within = (place >= 0) & (place < 32)
            bit = np.uint32(members >> np.uint32(np.int32(place if within else np.float32(0)))) & np.uint32(within)
            outcome[row] -= np.float32(np.int32(bit))


@compiled
def score_by_masks(
    values: Array,
    spans: Array,
    order: Array,
    starts: Array,
    splits: Array,
    leaves: Array,
    base: Array,
    outputs: Array,
    sets: Array,
    bits: Array,
) -> Array:
    count, width = values.shape
    blocks = -(-count // BLOCK)
    block = -(-count // (blocks * 32)) * 32  # even blocks of whole vectors
    scores = np.empty((count, len(base)))
    limits = splits.view(np.float32)
    columns = np.zeros((width + 1, block), np.float32)  # the last holds the outcome of a category's split
    outcome = columns[width]
    alive = np.empty((MOST_MASKED_LEAVES // 32, block), np.uint32)
    exits = np.empty(block, np.uint32)
    totals = np.empty((len(base), block))
    for offset in range(0, count, block):
        size = min(block, count - offset)
        for row in range(size):
            for j in range(width):
                columns[j, row] = values[offset + row, j]
            for j in range(len(base)):
                totals[j, row] = base[j]
        for tree in range(len(outputs)):
            first, stop = starts[tree], starts[tree + 1]
            if stop - first >= MOST_MASKED_LEAVES:
                for row in range(size):
                    exits[row] = first + tree + _exit_leaf(values, offset + row, first, splits, limits, sets, bits)
            else:
                words = (stop - first) // 32 + 1
                for word in range(words):
                    for row in range(block):
                        alive[word, row] = 0xFFFFFFFF
                for at in range(first, stop):
                    rule, limit = splits[at, RULE], limits[at, THRESHOLD]
                    column = np.int64(rule >> 2)
                    if rule & IS_CATEGORY:
                        begin, end = sets[int(limit)], sets[int(limit) + 1]
                        _outside_set(outcome, columns[column], bits[begin:end])
                        column, limit = width, np.float32(0.5)
                    low, high = spans[at, 0], spans[at, 1]
                    for word in range(low >> 5, ((high - 1) >> 5) + 1):
                        lost = (1 << min(high - 32 * word, 32)) - (1 << max(low - 32 * word, 0))
                        _lose_leaves(alive, columns, word, column, limit, np.uint32(~lost), rule & MISSING_LEFT != 0)
                for row in range(size):
                    word = 0
                    while word < words - 1 and alive[word, row] == 0:
                        word += 1
                    place = np.uint32(first + tree + 32 * word) + trailing_zeros(alive[word, row])  # type: ignore[call-arg]
                    exits[row] = first + tree + order[place]
            for j in range(leaves.shape[1]):
                output = np.uint32(outputs[tree] + j)
                for row in range(size):
                    totals[output, row] += leaves[exits[row], j]
        for row in range(size):
            for j in range(len(base)):
                scores[offset + row, j] = totals[j, row]
    return scores
