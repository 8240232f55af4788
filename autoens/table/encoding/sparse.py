"""A sparse matrix that is too big to make dense stays sparse, and lends only its fullest columns to `values`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.core.model import storable
from autoens.core.rows import Array
from autoens.table.inputs import Table
from autoens.table.kinds.numbers import to_numbers

DENSE_CELLS = 30_000_000
MOST_DENSE_COLUMNS = 256
LEAST_DENSE_COLUMNS = 8
SMALL_CELLS = 2_000_000


def dense_columns(matrix: Any) -> Array:
    """The positions of the columns to make dense: all of them, if the matrix is small."""
    rows, width = matrix.shape
    room = min(MOST_DENSE_COLUMNS, max(LEAST_DENSE_COLUMNS, DENSE_CELLS // rows))
    if width <= room or (rows * width <= SMALL_CELLS and width <= 4 * MOST_DENSE_COLUMNS):
        return np.arange(width)
    counts = np.bincount(matrix.indices, minlength=width)
    return np.sort(np.argsort(-counts, kind="stable")[:room])


@storable("sparse_columns")
@dataclass(frozen=True, eq=False)
class SparseColumns:
    positions: Array  # of the columns that hold anything
    scales: Array  # each one's largest size

    @classmethod
    def learn(cls, matrix: Any, left_out: list[int]) -> SparseColumns:
        sizes = np.zeros(matrix.shape[1])
        np.maximum.at(sizes, matrix.indices, np.abs(np.nan_to_num(matrix.data.astype(np.float64), posinf=0, neginf=0)))
        sizes[left_out] = 0
        return cls(np.flatnonzero(sizes), sizes[sizes > 0])

    def encode(self, matrix: Any) -> Any:
        from scipy import sparse

        words = sparse.csr_matrix(matrix[:, self.positions], dtype=np.float64)
        words.sum_duplicates()
        with np.errstate(over="ignore"):
            words.data = np.clip(np.nan_to_num(words.data) / self.scales[words.indices], -1e4, 1e4)
        return words.astype(np.float32)


def as_sparse(table: Table) -> Any:
    """Any table as a CSR matrix of numbers."""
    from scipy import sparse

    if table.is_sparse:
        return table.matrix
    return sparse.csr_matrix(np.column_stack([to_numbers(table.column(at)) for at in range(table.shape[1])]))


def side_by_side(matrices: list[Any]) -> Any:
    """CSR matrices as one, or None if they have no columns."""
    matrices = [matrix for matrix in matrices if matrix.shape[1]]
    if len(matrices) < 2:
        return matrices[0] if matrices else None
    from scipy import sparse

    return sparse.hstack(matrices, format="csr")
