"""The leading principal axes of a matrix."""

import numpy as np

from autoens.plugin import Array

MOST_DIMENSIONS = 48  # that a kernel keeps after projection
PROBES = 80  # rows that start the approximate decomposition of a wide matrix


def leading_axes(vectors: Array) -> tuple[Array, Array]:
    """The eigenvalues of the rows' summed outer products, largest first, and their eigenvectors as columns."""
    if vectors.shape[1] > 2 * MOST_DIMENSIONS:  # approximate them, by one step of subspace iteration
        probes = vectors[:: max(1, len(vectors) // PROBES)][:PROBES]
        basis = np.linalg.qr(vectors.T @ (vectors @ probes.T))[0]
        vectors = vectors @ basis
    else:
        basis = np.eye(vectors.shape[1], dtype=np.float32)
    values, axes = np.linalg.eigh((vectors.T @ vectors).astype(float))
    return np.maximum(values[::-1], 0), basis @ axes[:, ::-1]
