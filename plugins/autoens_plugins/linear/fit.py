"""scikit-learn's ridge and logistic regressions on scaled numbers, one-hot categories and n-grams."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge

from autoens.plugin import Array, Constant, Job, Linear, Model, Rows, Task

WORD_SCALE = 3.0  # n-grams are many and small, so they need a weaker penalty than the other columns
STEPS_PER_CHECK, MOST_STEPS = 25, 200  # solver iterations between checks of the deadline, and in all
USUAL_STEPS, FEWEST_ROWS = 100, 2000  # rows are sampled to afford this many iterations, but never fewer rows than this
# The cost model of one iteration, in seconds of one typical core. The search corrects for the machine's real pace.
SECONDS_PER_CELL, ROW_OVERHEAD, OUTPUTS_PER_PASS = 1.2e-9, 80, 3  # a row costs 80 more cells; 3 outputs, one more pass
ABSENT_SCORE = -30.0  # the score of a class that the training rows lack


def design(rows: Rows, bounded: bool) -> Any:
    """The design matrix: the dense columns, then any n-grams."""
    dense = rows.dense if bounded else rows.unbounded
    return dense if rows.words is None else sparse.hstack([dense, WORD_SCALE * rows.words], "csr")


def to_linear(rows: Rows, coefficients: Array, bias: Array, link: Any, bounded: bool) -> Linear:
    """Convert coefficients of the design matrix to a `Linear` model."""
    width = rows.dense.shape[1]
    words = None if rows.words is None else np.ascontiguousarray(WORD_SCALE * coefficients.T[width:])
    return Linear(np.ascontiguousarray(coefficients.T[:width], float), np.asarray(bias, float), link, words, bounded)


def ridge(train: Task, targets: Array, alpha: float, bounded: bool = True) -> Linear:
    """Fit ridge regression to these targets."""
    mean, scale = targets.mean(axis=0), targets.std() or 1.0
    model = Ridge(alpha, tol=1e-3, max_iter=100).fit(
        design(train.rows, bounded), (targets - mean) / scale, train.relative_weight
    )
    return to_linear(
        train.rows,
        np.atleast_2d(model.coef_).astype(float) * scale,
        model.intercept_ * scale + mean,
        "identity",
        bounded,
    )


def fit(job: Job) -> Model:
    """Fit ridge regression to a number, or logistic regression to classes."""
    train, bounded = job.train, job.params.get("bounded", False)
    passes = 1 + train.n_scores / OUTPUTS_PER_PASS
    seconds_per_row = SECONDS_PER_CELL * (train.rows.layout.dense_width + ROW_OVERHEAD) * passes
    if job.effort is not None:
        train = train.sample(max(int(job.effort / seconds_per_row / USUAL_STEPS), FEWEST_ROWS), job.seed)
    if not train.n_classes:
        return ridge(train, train.targets, job.params["alpha"], bounded)
    present = np.unique(train.y)
    if len(present) == 1:
        return Constant(train.base_rate)
    model = LogisticRegression(alpha=job.params["alpha"], max_iter=STEPS_PER_CHECK, warm_start=True, tol=3e-4)
    matrix = design(train.rows, bounded)
    for _ in range(MOST_STEPS // STEPS_PER_CHECK):
        model.fit(matrix, train.y, train.relative_weight)
        if model.n_iter_.max() < STEPS_PER_CHECK or job.clock.expired():
            break
    coefficients, bias = model.coef_, model.intercept_
    if len(present) < train.width:
        coefficients, bias = np.zeros((train.width, matrix.shape[1])), np.full(train.width, ABSENT_SCORE)
        bias[present] = 0
        scored = present[-len(model.coef_) :]  # of two classes, only the second has a score
        coefficients[scored], bias[scored] = model.coef_, model.intercept_
    return to_linear(train.rows, coefficients, bias, train.objective.link, bounded)
