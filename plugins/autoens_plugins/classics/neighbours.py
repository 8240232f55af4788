"""Nearest neighbours. Nothing is fitted: the cost is that of predicting, so the stored rows are capped."""

from autoens.plugin import AutoEnsError, Job, Neighbours
from autoens_plugins.classics.common import affordable

MOST_ROWS = 30_000


def fit(job: Job) -> Neighbours:
    weights = job.params["weights"]
    if weights not in ("distance", "uniform"):
        raise AutoEnsError(f"weights must be 'distance' or 'uniform', not {weights!r}")
    queries = max(len(job.train) / 4, 1000)
    train = affordable(job, 5e9 / queries / (job.train.rows.layout.dense_width + 6), 1, MOST_ROWS)
    count = job.used["n_neighbors"] = min(job.params["n_neighbors"], len(train))
    return Neighbours(train.rows.dense, train.y, train.relative_weight, train.n_classes, count, weights == "distance")
