"""Free text: a few dense numbers for every learner, and word n-grams for those that take sparse input."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import Any, ClassVar

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import Array
from autoens.table.kinds.levels import loose_spelling
from autoens.table.kinds.words import CHARACTERS_READ, tokens
from autoens.table.values import Values, distinct

FILLER_WORDS = "a an and are as at be by for from has have i in is it of on or s that the this to was were with"
FILLERS = frozenset(FILLER_WORDS.split())
CHARACTERS_LEARNED_FROM = 1_500_000
MAX_WORDS = 15_000
MAX_PAIRS = 15_000
MAX_FLAGS = 32
CHUNK_CELLS = 10_000


def _texts(values: Values) -> tuple[list[str], Array]:
    found, codes = distinct(values)
    return [loose_spelling(cell) for cell in found], codes


def _commonest(counts: Counter[Any], most: int) -> list[Any]:
    return sorted((term for term in counts if counts[term] > 1), key=lambda term: (-counts[term], term))[:most]


@storable("text_column")
@dataclass(frozen=True, eq=False)
class Text:
    kind: ClassVar[str] = "text"
    position: int
    words: tuple[str, ...]  # commonest first
    pairs: Array  # sorted; each is first * len(words) + second
    rarity: Array  # the inverse document frequency of each word, then of each pair
    flags: Array  # the words that get a dense column of their own

    @classmethod
    def learn(cls, position: int, values: Values) -> Text:
        texts = sorted(set(_texts(values)[0]))  # sorted, so that the sample does not depend on the order of rows
        size = sum(min(len(text), CHARACTERS_READ) for text in texts)
        documents = [tokens(text) for text in texts[:: 1 + size // CHARACTERS_LEARNED_FROM]]
        word_counts = Counter(chain.from_iterable(map(set, documents)))
        words = _commonest(word_counts, MAX_WORDS)
        places = {word: at for at, word in enumerate(words)}
        pair_counts = Counter(
            places[first] * len(words) + places[second]
            for document in documents
            for first, second in set(pairwise(document))
            if first in places and second in places
        )
        pairs = sorted(_commonest(pair_counts, MAX_PAIRS))
        counts = np.array([*(word_counts[word] for word in words), *(pair_counts[pair] for pair in pairs)])
        telling = (at for at, word in enumerate(words) if word not in FILLERS and counts[at] < 0.95 * len(documents))
        return cls(
            position,
            words=tuple(words),
            pairs=np.array(pairs, np.int64),
            rarity=(1 + np.log((1 + len(documents)) / (1 + counts))).astype(np.float32),
            flags=np.fromiter(telling, np.int64)[:MAX_FLAGS],
        )

    @property
    def width(self) -> int:
        return 2 + len(self.flags)

    @cached_property
    def places(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.words)}

    def encode(self, values: Values) -> tuple[Array, Any]:
        """Length, word count and flags, as parts x rows; and a CSR matrix of rows x n-grams."""
        from scipy import sparse

        texts, codes = _texts(values)
        chunks = [self._encode(texts[at : at + CHUNK_CELLS]) for at in range(0, len(texts) or 1, CHUNK_CELLS)]
        dense, weights, terms, sizes = (np.concatenate(part, axis=-1) for part in zip(*chunks, strict=True))
        starts = np.concatenate([[0], np.cumsum(sizes)])
        grams = sparse.csr_matrix((weights, terms, starts), shape=(len(texts), len(self.rarity)))
        return (dense, grams) if len(texts) == len(codes) else (dense[:, codes], grams[codes])

    def _encode(self, texts: list[str]) -> tuple[Array, Array, Array, Array]:
        documents = [tokens(text) for text in texts]
        lengths = np.array([len(document) for document in documents], np.int64)
        rows = np.repeat(np.arange(len(texts)), lengths)
        words = np.fromiter(map(self.places.get, chain.from_iterable(documents), repeat(-1)), np.int64, len(rows))
        known = words >= 0

        adjacent = np.flatnonzero(known[:-1] & known[1:] & (rows[:-1] == rows[1:]))
        pairs = words[adjacent] * len(self.words) + words[adjacent + 1]
        slots = np.searchsorted(self.pairs, pairs)
        stored = np.append(self.pairs, -1)[slots] == pairs

        width = max(len(self.rarity), 1)
        cells = [rows[known] * width + words[known], rows[adjacent[stored]] * width + len(self.words) + slots[stored]]
        found, counts = np.unique(np.concatenate(cells), return_counts=True)
        rows, terms = found // width, found % width
        weights = (1 + np.log(counts)) * self.rarity[terms]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]

        dense = np.zeros((self.width, len(texts)), np.float32)
        dense[0], dense[1] = [len(text) for text in texts], lengths
        slots = np.searchsorted(self.flags, terms)
        flagged = np.append(self.flags, -1)[slots] == terms
        dense[2 + slots[flagged], rows[flagged]] = 1
        return dense, weights.astype(np.float32), terms.astype(np.int32), np.bincount(rows, minlength=len(texts))
