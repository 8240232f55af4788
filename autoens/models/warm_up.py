"""Loads the compiled predictors, or compiles them the first time, so that a first prediction is as quick as any."""

import numpy as np

from autoens.core.rows import Rows
from autoens.models.features import FeaturedTrees, Features
from autoens.models.kernel import Kernel
from autoens.models.network import Embedding, Network
from autoens.models.trees import Trees


def warm_up() -> None:
    def whole(*shape: int) -> np.ndarray:
        return np.zeros(shape, np.int32)

    def real(*shape: int) -> np.ndarray:
        return np.zeros(shape, np.float32)

    rows, zero, no = Rows.of_numbers(real(8, 2)), np.zeros(1), np.zeros(0, bool)
    trees = Trees(whole(1), whole(1), whole(0), real(0), whole(0, 2), no, no, real(1, 1), zero, "identity")
    features = Features(whole(0, 3), real(0), whole(0, 3), np.zeros(1, np.int64), np.zeros(0, np.uint32), real(0, 2))
    embedding = Embedding(np.zeros(0, np.int64), real(0, 2), np.zeros(1, np.int64), real(1, 2))
    trees.predict(rows.take(slice(1)))
    FeaturedTrees(features, trees).predict(rows)
    Network(embedding, (real(2, 1),), (real(1),), "identity").predict(rows)
    Kernel(real(2, 4), real(0, 5), real(1, 2, 4), real(1, 2, 1), zero, "laplace", "identity").predict(rows)
