"""The design matrix of a linear model. A column's scale there sets how weakly its coefficient is penalised."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from autoens.plugin import Array, Linear, Task

WORD_SCALE = 3.0  # n-grams are many and small, so they need a weaker penalty than the other columns
EVIDENCE_ROWS = 5  # rows of no evidence that are added to each n-gram's own
SUMMARY_SCALE = 0.05  # for the dense summaries of a text, which say again what its n-grams say


@dataclass(frozen=True)
class Design:
    """The dense columns, then any n-grams.

    With `evidence` above 0, an n-gram is scaled by that power of how far the target's mean differs in the rows that
    hold it, much as in NBSVM (Wang and Manning 2012).
    """

    train: Task
    bounded: bool
    evidence: float

    @cached_property
    def _scales(self) -> tuple[Array | float, Array | float]:
        """Of the dense columns, and of the n-grams."""
        rows, weight = self.train.rows, self.train.relative_weight
        if rows.words is None or not self.evidence:
            return 1.0, WORD_SCALE
        holds = abs(rows.words).sign().T
        means = holds @ (weight[:, None] * self.train.centred()) / (holds @ weight + EVIDENCE_ROWS)[:, None]
        scales = np.linalg.norm(means, axis=1) ** self.evidence
        scales *= WORD_SCALE / (np.sqrt((rows.words.power(2) @ np.square(scales)).mean()) or 1)
        layout, dense = rows.layout, np.ones(rows.layout.dense_width)
        origins = layout.origins[: len(layout.center)]
        dense[: len(origins)][np.isin(origins, layout.word_origins)] = SUMMARY_SCALE
        return dense.astype(np.float32), scales.astype(np.float32)

    def matrix(self) -> Any:
        """Give rows x columns."""
        rows, (of_dense, of_words) = self.train.rows, self._scales
        dense = rows.dense if self.bounded else rows.unbounded
        if rows.words is None:
            return dense
        words = rows.words.copy()
        words.data *= np.broadcast_to(np.float32(of_words), words.shape[1])[words.indices]
        return sparse.hstack([sparse.csr_matrix(dense * of_dense), words], "csr")

    def model(self, coefficients: Array, bias: Array, link: Any) -> Linear:
        """Convert coefficients of the matrix, as scores x columns, to a `Linear` model."""
        width, (of_dense, of_words) = self.train.rows.layout.dense_width, self._scales
        dense = np.ascontiguousarray((of_dense * coefficients[:, :width]).T, float)
        words = None if self.train.rows.words is None else np.ascontiguousarray((of_words * coefficients[:, width:]).T)
        return Linear(dense, np.asarray(bias, float), link, words, self.bounded)
