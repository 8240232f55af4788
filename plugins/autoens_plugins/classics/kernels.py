"""Kernel ridge, the support vector machine and the Gaussian process. All three are sums of RBF kernels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVC, SVR

from autoens.plugin import Array, Job, Kernel, Task, gram
from autoens_plugins.classics.common import affordable, sharpness

MOST_ROWS = 5000  # their kernel matrix takes 200 MB
TUNING_ROWS = 300  # on which the Gaussian process maximises its marginal likelihood
TUNING_STEPS, FEWEST_TUNING_STEPS, TUNING_STEPS_PER_SECOND = 15, 2, 50
MOST_OWN_LENGTHS = 30  # more columns than this share one length scale
STEPS_PER_ROW = 100  # of the support vector solver
ROWS_IN_A_SECOND = 3000  # that one typical core fits, on a narrow table
SVM_COLUMNS, RIDGE_COLUMNS = 200, 1000  # this many columns cost as much as one more solve
SVM_SHARPNESS, RIDGE_SHARPNESS = 2.0, 5.0  # the usual factors from scores to log odds


def kernel_ridge(job: Job) -> Kernel:
    """Fit kernel ridge regression. Classes are regressed as one-hot targets."""
    train = _solvable(job)
    return _ridge(job, train, _factors(job, train), job.params["alpha"])


def gaussian_process(job: Job) -> Kernel:
    """Fit the posterior mean: a kernel ridge whose length scales and noise are tuned on a sample."""
    train = _solvable(job)
    sample, factors = train.sample(TUNING_ROWS, job.seed), _factors(job, train)
    own_lengths = job.params["per_column"] and len(factors) <= MOST_OWN_LENGTHS
    lengths = np.full(len(factors) if own_lengths else 1, 0.5**0.5)

    def tune(objective: Callable[[Array], Any], start: Array, bounds: Array) -> tuple[Array, float]:
        def watch(_: Array) -> None:
            if job.clock.expired():
                raise StopIteration

        steps = TUNING_STEPS
        if job.effort is not None:
            steps = int(np.clip(TUNING_STEPS_PER_SECOND * job.effort, FEWEST_TUNING_STEPS, steps))
        found = minimize(objective, start, jac=True, bounds=bounds, callback=watch, options={"maxiter": steps})
        return found.x, found.fun

    covariance = ConstantKernel(1, (0.01, 30)) * RBF(lengths, (0.05, 50)) + WhiteKernel(0.3, (0.003, 3))
    targets = sample.centred(train)
    process = GaussianProcessRegressor(covariance, optimizer=tune)
    tuned = process.fit(sample.rows.dense * factors, targets / (targets.std() or 1)).kernel_
    noise = tuned.k2.noise_level / tuned.k1.k1.constant_value
    return _ridge(job, train, factors * 0.5**0.5 / tuned.k1.k2.length_scale, noise)


def svm(job: Job) -> Kernel:
    """Fit a support vector machine. With several classes, fit one for each against the rest."""
    outputs, width = job.train.n_scores, job.train.rows.layout.dense_width
    train = affordable(job, ROWS_IN_A_SECOND / (outputs + width / SVM_COLUMNS) ** 0.5, 2, MOST_ROWS)
    factors = _factors(job, train)
    matrix, common = _kernel_matrix(train, factors), {"kernel": "precomputed", "max_iter": STEPS_PER_ROW * len(train)}
    if train.n_classes:
        machine, labels = SVC(C=job.params["C"], **common), train.targets[:, -outputs:] > 0
    else:
        machine, labels = SVR(C=job.params["C"], epsilon=job.params["epsilon"], **common), train.centred()
    coefficients, bias = np.zeros((len(train), outputs)), 2.0 * labels.mean(axis=0) - (labels.dtype == bool)
    for output, y in enumerate(labels.T):
        if output and job.clock.expired():
            break
        if y.min() < y.max():
            machine.fit(matrix, y, train.relative_weight)
            coefficients[machine.support_, output], bias[output] = machine.dual_coef_[0], machine.intercept_[0]
    return _finished(job, train, factors, coefficients, bias, SVM_SHARPNESS)


def _solvable(job: Job) -> Task:
    width = job.train.rows.layout.dense_width
    return affordable(job, ROWS_IN_A_SECOND / (1 + width / RIDGE_COLUMNS) ** 0.5, 3, MOST_ROWS)


def _factors(job: Job, train: Task) -> Array:
    """What each column is multiplied by, so that the kernel is exp(-distance²)."""
    dense = train.rows.dense
    return np.full(dense.shape[1], np.sqrt(job.params["gamma"] / (dense.var(axis=0, dtype=float).sum() or 1)))


def _kernel_matrix(train: Task, factors: Array) -> Array:
    points = train.rows.dense * factors.astype(np.float32)
    return gram(points, points, "gaussian").astype(np.float64)


def _ridge(job: Job, train: Task, factors: Array, alpha: float) -> Kernel:
    weight = None if train.weight is None else train.relative_weight
    ridge = KernelRidge(alpha, kernel="precomputed").fit(_kernel_matrix(train, factors), train.centred(), weight)
    rates = (train.base_rate - train.base_rate.mean())[-train.n_scores :]  # how each class differs from an even share
    return _finished(job, train, factors, ridge.dual_coef_, rates, RIDGE_SHARPNESS)


def _finished(
    job: Job, train: Task, factors: Array, coefficients: Array, bias: Array, usual_sharpness: float
) -> Kernel:
    """The model on the target's own scale, with only the centres whose coefficients are not zero."""
    used, factors = coefficients.any(axis=1) | (np.arange(len(train)) == 0), factors.astype(np.float32)
    centers, no_cuts = train.rows.dense[used] * factors, np.zeros((0, len(factors) + 1), np.float32)
    coefficients = coefficients[used].astype(np.float32)
    scorer = Kernel(factors, no_cuts, centers[None], coefficients[None], bias, "gaussian", "identity")
    scale = sharpness(job, train, scorer, usual_sharpness) * train.scaling.unit
    return replace(
        scorer,
        coefficients=scorer.coefficients * np.float32(scale),
        bias=bias * scale + train.scaling.origin,
        link=train.objective.link,
    )
