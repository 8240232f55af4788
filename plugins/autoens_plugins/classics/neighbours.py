"""Nearest neighbours. Nothing is fitted: the cost is that of predicting, so the stored rows are capped."""

from autoens.plugin import AutoEnsError, Job, Neighbours
from autoens_plugins.classics.common import affordable

MOST_ROWS = 30_000
TRAIN_ROWS_PER_QUERY, FEWEST_QUERIES = 4, 1000  # to estimate how many rows will be predicted
CELLS_PER_SECOND, ROW_OVERHEAD = 5e9, 6  # compared by one typical core; a row costs as much as this many more cells


def fit(job: Job) -> Neighbours:
    """Store as many rows as can be searched within the effort."""
    weights = job.params["weights"]
    if weights not in ("distance", "uniform"):
        raise AutoEnsError(f"weights must be 'distance' or 'uniform', not {weights!r}")
    queries = max(len(job.train) / TRAIN_ROWS_PER_QUERY, FEWEST_QUERIES)
    width = job.train.rows.layout.dense_width + ROW_OVERHEAD
    train = affordable(job, CELLS_PER_SECOND / queries / width, 1, MOST_ROWS)
    count = job.used["n_neighbors"] = min(job.params["n_neighbors"], len(train))
    return Neighbours(train.rows.dense, train.y, train.relative_weight, train.n_classes, count, weights == "distance")
