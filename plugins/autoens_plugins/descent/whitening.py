"""Linear maps that undo the correlation of columns, so that a signal in their small differences can be seen."""

import numpy as np

from autoens.plugin import Array, Task
from autoens_plugins.descent import F

MOST_ROWS, WIDEST = 5000, 300  # wider tables are not whitened, since that takes cubic time
RIDGE = 3e-3  # as a share of the mean variance; directions that vary less are not stretched further


def _within_classes(task: Task, points: Array) -> Array:
    """The covariance of what a linear function of the targets leaves of the points."""
    explained = np.column_stack([np.ones(len(task)), task.centred()])
    rest = points - explained @ np.linalg.lstsq(explained, points)[0]
    return rest.T @ rest / len(rest)


def whitening(task: Task, points: Array, power: float) -> Array | None:
    """A symmetric matrix that keeps the points' total variance. A `power` of 0.5 whitens fully."""
    if not power or not 1 < points.shape[1] <= WIDEST:
        return None
    step = len(task) // MOST_ROWS + 1
    variances, axes = np.linalg.eigh(_within_classes(task.take(slice(None, None, step)), points[::step].astype(float)))
    matrix = axes / (np.maximum(variances, 0) + RIDGE * variances.mean() + 1e-12) ** power @ axes.T
    before, after = points[::step].var(axis=0).sum(), (points[::step] @ matrix).var(axis=0).sum()
    return (matrix * np.sqrt(before / after)).astype(F) if after else None
