"""Pieces are runs of a few characters within a word. They match across endings, slips and punctuation."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import Array
from autoens.table.kinds.words import CHARACTERS_READ, commonest, rarity_of

LENGTHS = (3, 5)
MAX_PIECES = 20_000


def pieces_of(word: str) -> list[str]:
    """Spaces mark the word's two ends."""
    padded = f" {word} "
    return [padded[at : at + length] for length in LENGTHS for at in range(len(padded) - length + 1)]


def tf_idf(counts: Any, rarity: Array, length: float | None) -> Any:
    """Turn a CSR matrix of counts into tf-idf weights, divided by `length`, or else by each row's own length."""
    weights = (1 + np.log(counts.data)) * rarity[counts.indices]
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    counts.data = (weights / (length or np.sqrt(np.bincount(rows, weights**2))[rows])).astype(np.float32)
    return counts


def usual_length(counts: Array, texts: int) -> float:
    """The typical length of a row of weights, from the number of texts that hold each term."""
    return float(np.sqrt(counts @ np.square(rarity_of(counts, texts)) / texts)) or 1.0


def _counts(lists: list[list[str]], places: dict[str, int]) -> Any:
    """How often each list holds each of these strings. Repeats are left for a product of matrices to add up."""
    from scipy import sparse

    ends = np.cumsum([0, *map(len, lists)])
    found = np.fromiter(map(places.get, chain.from_iterable(lists), repeat(-1)), np.int32, ends[-1])
    starts, found = np.append(0, np.cumsum(found >= 0))[ends], found[found >= 0]
    return sparse.csr_matrix((np.ones(len(found), np.float32), found, starts), shape=(len(lists), len(places)))


@storable("text_pieces")
@dataclass(frozen=True, eq=False)
class Pieces:
    """The pieces that recur in a column."""

    pieces: tuple[str, ...]
    rarity: Array
    length: float | None = None  # see `tf_idf`

    @classmethod
    def learn(cls, texts: list[str], same_length: bool = False) -> Pieces:
        """Keep the commonest of those that are in at least two texts."""
        each = (set(chain.from_iterable(map(pieces_of, set(text[:CHARACTERS_READ].split())))) for text in texts)
        counts = Counter(chain.from_iterable(each))
        kept = commonest(counts, MAX_PIECES)
        found = np.array([counts[piece] for piece in kept])
        return cls(tuple(kept), rarity_of(found, len(texts)), usual_length(found, len(texts)) if same_length else None)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {piece: at for at, piece in enumerate(self.pieces)}

    def encode(self, texts: list[str]) -> Any:
        """Give a CSR matrix of texts x pieces. Each distinct word is cut up only once."""
        documents = [text[:CHARACTERS_READ].split() for text in texts]
        words = {word: at for at, word in enumerate(dict.fromkeys(chain.from_iterable(documents)))}
        counts = _counts(documents, words) @ _counts([*map(pieces_of, words)], self._places)
        return tf_idf(counts, self.rarity, self.length)
