"""scikit-learn's ridge and logistic regressions on scaled numbers, one-hot categories and n-grams."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from autoens.plugin import Array, Constant, Job, Linear, Model, Task
from autoens_plugins.linear.design import Design

STEPS_PER_CHECK, MOST_STEPS = 25, 200  # solver iterations between checks of the deadline, and in all
USUAL_STEPS, FEWEST_ROWS = 100, 2000  # rows are sampled to afford this many iterations, but never fewer rows than this
# The cost model of one iteration, in seconds of one typical core. The search corrects for the machine's real pace.
SECONDS_PER_CELL, ROW_OVERHEAD, OUTPUTS_PER_PASS = 1.2e-9, 80, 3  # a row costs 80 more cells; 3 outputs, one more pass
ABSENT_SCORE = -30.0  # the score of a class that the training rows lack


def ridge(train: Task, targets: Array, alpha: float, bounded: bool = True, evidence: float = 0.0) -> Linear:
    """Fit ridge regression to these targets."""
    mean, scale, design = targets.mean(axis=0), targets.std() or 1.0, Design(train, bounded, evidence)
    model = Ridge(alpha, tol=1e-3, max_iter=100).fit(design.matrix(), (targets - mean) / scale, train.relative_weight)
    return design.model(np.atleast_2d(model.coef_).astype(float) * scale, model.intercept_ * scale + mean, "identity")


def fit(job: Job) -> Model:
    """Fit ridge regression to a number, or logistic regression to classes."""
    train, bounded, evidence = job.train, job.params.get("bounded", False), job.params.get("evidence", 0.0)
    passes = 1 + train.n_scores / OUTPUTS_PER_PASS
    seconds_per_row = SECONDS_PER_CELL * (train.rows.layout.dense_width + ROW_OVERHEAD) * passes
    if job.effort is not None:
        train = train.sample(max(int(job.effort / seconds_per_row / USUAL_STEPS), FEWEST_ROWS), job.seed)
    if not train.n_classes:
        return ridge(train, train.targets, job.params["alpha"], bounded, evidence)
    present = np.unique(train.y)
    if len(present) == 1:
        return Constant(train.base_rate)
    model = LogisticRegression(alpha=job.params["alpha"], max_iter=STEPS_PER_CHECK, warm_start=True, tol=3e-4)
    design = Design(train, bounded, evidence)
    matrix = design.matrix()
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
    return design.model(coefficients, bias, train.objective.link)
