"""Free text: n-grams of words and of characters for learners that take sparse input, and dense numbers for all."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import Any, ClassVar

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import Array
from autoens.table.encoding.pieces import Pieces, tf_idf, usual_length
from autoens.table.encoding.topics import Topics
from autoens.table.kinds.levels import loose_spelling
from autoens.table.kinds.words import CHARACTERS_READ, commonest, rarity_of, tokens
from autoens.table.values import Values, distinct

FILLER_WORDS = "a an and are as at be by for from has have i in is it of on or s that the this to was were with"
FILLERS = frozenset(FILLER_WORDS.split())
CHARACTERS_LEARNED_FROM = 1_500_000
CHARACTERS_SUMMARISED = 200_000  # enough to find the pieces and the topics
CHARACTERS_IN_PIECES = 5_000_000  # in a longer column, pieces would take much time and memory and add little
MAX_WORDS = 15_000
MAX_PAIRS = 15_000
MAX_FLAGS = 32
CHUNK_CELLS = 10_000


def _texts(values: Values) -> tuple[list[str], Array]:
    found, codes = distinct(values)
    return [loose_spelling(cell) for cell in found], codes


def _evenly(texts: list[str], characters: int) -> list[str]:
    return texts[:: 1 + sum(min(len(text), CHARACTERS_READ) for text in texts) // characters]


@storable("text_column")
@dataclass(frozen=True, eq=False)
class Text:
    """The terms of a column are its words, then its pairs of words, then its pieces."""

    kind: ClassVar[str] = "text"
    position: int
    words: tuple[str, ...]  # commonest first
    pairs: Array  # sorted; each is first * len(words) + second
    rarity: Array  # the inverse document frequency of each word, then of each pair
    flags: Array  # the words that get a dense column of their own
    pieces: Pieces | None = None
    topics: Topics | None = None
    length: float | None = None  # see `tf_idf`

    @classmethod
    def learn(cls, position: int, values: Values, is_category: bool = False) -> Text:
        """Learn the terms and the topics.

        A category gets no flags, since its levels tell the same. Its rows share one length, so that a word does not
        count for more where the words beside it are unknown.
        """
        texts, codes = _texts(values)
        characters = np.minimum([*map(len, texts)], CHARACTERS_READ)[codes].sum()
        texts = sorted(set(texts))  # sorted, so that the sample does not depend on the order of rows
        documents = [tokens(text) for text in _evenly(texts, CHARACTERS_LEARNED_FROM)]
        word_counts = Counter(chain.from_iterable(map(set, documents)))
        words = commonest(word_counts, MAX_WORDS)
        places = {word: at for at, word in enumerate(words)}
        pair_counts = Counter(
            places[first] * len(words) + places[second]
            for document in documents
            for first, second in set(pairwise(document))
            if first in places and second in places
        )
        pairs = sorted(commonest(pair_counts, MAX_PAIRS))
        counts = np.array([*(word_counts[word] for word in words), *(pair_counts[pair] for pair in pairs)])
        telling = (at for at, word in enumerate(words) if word not in FILLERS and counts[at] < 0.95 * len(documents))
        sample = _evenly(texts, CHARACTERS_SUMMARISED)
        text = cls(
            position,
            words=tuple(words),
            pairs=np.array(pairs, np.int64),
            rarity=rarity_of(counts, len(documents)),
            flags=np.fromiter(telling, np.int64)[: 0 if is_category else MAX_FLAGS],
            pieces=Pieces.learn(sample, is_category) if characters <= CHARACTERS_IN_PIECES else None,
            length=usual_length(counts, len(documents)) if is_category else None,
        )
        return replace(text, topics=Topics.learn(text._encode(sample)[1], few=is_category))

    @property
    def width(self) -> int:
        return 2 + len(self.flags) + (self.topics.count if self.topics else 0)

    @property
    def n_terms(self) -> int:
        return len(self.rarity) + (len(self.pieces.rarity) if self.pieces else 0)

    @cached_property
    def places(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.words)}

    def encode(self, values: Values) -> tuple[Array, Any]:
        """Length, word count, flags and topics, as rows x `width`; and a CSR matrix of rows x terms."""
        from scipy import sparse

        texts, codes = _texts(values)
        chunks = [self._encode(texts[at : at + CHUNK_CELLS]) for at in range(0, len(texts) or 1, CHUNK_CELLS)]
        dense, terms = chunks[0]
        if len(chunks) > 1:
            dense, terms = np.vstack([part for part, _ in chunks]), sparse.vstack([part for _, part in chunks], "csr")
        return (dense, terms) if len(texts) == len(codes) else (dense[codes], terms[codes])

    def _encode(self, texts: list[str]) -> tuple[Array, Any]:
        from scipy import sparse

        documents = [tokens(text) for text in texts]
        terms = self._words_and_pairs(documents)
        dense = [np.column_stack([[*map(len, texts)], [*map(len, documents)]]), terms[:, self.flags].toarray() > 0]
        if self.pieces:
            terms = sparse.hstack([terms, self.pieces.encode(texts)], "csr")
        if self.topics:
            dense.append(self.topics.encode(terms))
        return np.hstack(dense, dtype=np.float32), terms

    def _words_and_pairs(self, documents: list[list[str]]) -> Any:
        from scipy import sparse

        rows = np.repeat(np.arange(len(documents)), [len(document) for document in documents])
        words = np.fromiter(map(self.places.get, chain.from_iterable(documents), repeat(-1)), np.int64, len(rows))
        known = words >= 0

        adjacent = np.flatnonzero(known[:-1] & known[1:] & (rows[:-1] == rows[1:]))
        pairs = words[adjacent] * len(self.words) + words[adjacent + 1]
        slots = np.searchsorted(self.pairs, pairs)
        stored = np.append(self.pairs, -1)[slots] == pairs

        cells = np.append(rows[known], rows[adjacent[stored]]), np.append(words[known], len(self.words) + slots[stored])
        counts = sparse.csr_matrix((np.ones(len(cells[0])), cells), shape=(len(documents), len(self.rarity)))
        return tf_idf(counts, self.rarity, self.length)
