"""A dense summary of text: its leading principal components, as in latent semantic analysis."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import Array

MOST_TOPICS, FEW_TOPICS = 16, 8
TEXTS_PER_TOPIC = 5
MOST_TERMS = 3000  # the commonest, which keeps the model file small
SPARE_AXES, POWER_STEPS = 8, 3  # of the randomised decomposition (Halko, Martinsson and Tropp 2011)


@storable("text_topics")
@dataclass(frozen=True, eq=False)
class Topics:
    """Directions in the space of some of a column's terms."""

    terms: Array
    axes: Array  # terms x topics

    @classmethod
    def learn(cls, weights: Any, few: bool) -> Topics | None:
        """Learn from a CSR matrix of texts x terms. None if it is too small to have any."""
        terms = np.sort(np.argsort(-weights.getnnz(axis=0), kind="stable")[:MOST_TERMS])
        count = min(FEW_TOPICS if few else MOST_TOPICS, weights.shape[0] // TEXTS_PER_TOPIC, len(terms))
        if not count:
            return None
        weights = weights[:, terms]
        basis = np.random.default_rng(0).normal(size=(len(terms), count + SPARE_AXES))
        for _ in range(POWER_STEPS):
            basis = np.linalg.qr(weights.T @ (weights @ basis))[0]
        turn = np.linalg.svd(weights @ basis, full_matrices=False)[2][:count]
        return cls(terms, (basis @ turn.T).astype(np.float32))

    @property
    def count(self) -> int:
        """The number of topics."""
        return self.axes.shape[1]

    def encode(self, weights: Any) -> Array:
        """Give texts x topics."""
        return weights[:, self.terms] @ self.axes
