"""The words of free text."""

import re
from collections import Counter
from typing import Any

import numpy as np

from autoens.core.rows import Array

# Scripts written without spaces give a token per character, so that their pairs stand in for words.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
TOKEN = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
ASCII_TOKEN = re.compile(r"[a-z0-9]+")
CHARACTERS_READ = 4000  # of each cell


def tokens(folded: str) -> list[str]:
    """The words of a cell whose case has been folded."""
    return (ASCII_TOKEN if folded.isascii() else TOKEN).findall(folded, 0, CHARACTERS_READ)


def commonest(counts: Counter[Any], most: int) -> list[Any]:
    """The terms that recur, in an order that depends only on their counts."""
    return sorted((term for term in counts if counts[term] > 1), key=lambda term: (-counts[term], term))[:most]


def rarity_of(counts: Array, texts: int) -> Array:
    """The inverse document frequency of terms that are each in this many of the texts."""
    return (1 + np.log((1 + texts) / (1 + counts))).astype(np.float32)
