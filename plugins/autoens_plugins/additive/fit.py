"""Newton steps on the coefficients, in turn with MacKay's (1992) updates of each group's prior variance."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from autoens.plugin import Array, Job, Network, Task
from autoens_plugins.additive.terms import INTERCEPT, Terms
from autoens_plugins.descent import F

STEPS = 8
FIRST_VARIANCES = np.array([100, 0.1, 0.03, 0.1])  # by kind of group
FIRST_NOISE, LEAST_NOISE = 0.5, 1e-5  # as shares of the target's variance
PRIOR_SQUARES, PRIOR_TERMS = 0.01, 0.3  # keep a kind's variance above zero where the data says nothing
POOLED_SHARE = 0.5  # a group is drawn to less than the pooled variance, which a few strong columns dominate
LEAST_CURVATURE = 1e-4  # rows that are all but certain are left out of the Hessian
JITTER, SHORTEST_STEP = 1e-5, 0.01
MOST_TERMS, FEWEST_TERMS, FEWEST_ROWS, SHRINK = 700, 40, 3000, 0.85
USUAL_EFFORT = 10.0  # seconds, for a job that sets no effort
# The cost model of one step for one score, in seconds of one typical core.
SECONDS_PER_PRODUCT, SECONDS_PER_CELL, SECONDS_PER_CUBE = 1.5e-11, 4e-9, 4e-11


@dataclass
class Posterior:
    """The coefficients, with the prior variance of each group and the variance of the noise."""

    task: Task
    terms: Terms

    def __post_init__(self) -> None:
        task = self.task
        self.design, self.targets = self.terms.design(task.rows), task.scaling.standardised(task.targets)
        self.coefficients = np.zeros((self.design.shape[1], task.n_scores))
        self.coefficients[0] = task.scaling.start
        self.variances = FIRST_VARIANCES[self.terms.kinds]
        self.noise = FIRST_NOISE if task.objective.has_outliers else 1.0

    def _at(self, coefficients: Array) -> tuple[Array, Array, float]:
        return self.targets, (self.design @ coefficients.astype(F)).astype(float), self.task.scaling.unit

    def _loss(self, coefficients: Array) -> float:
        misfit = self.task.relative_weight @ self.task.objective.loss_of_scores(*self._at(coefficients))
        return misfit / self.noise + (np.square(coefficients).T / self.variances[self.terms.groups]).sum() / 2

    def step(self) -> Array:
        """Take a Newton step for each score. Returns how many coefficients of each group the data determines."""
        objective, at, weight = self.task.objective, self._at(self.coefficients), self.task.relative_weight[:, None]
        precisions = 1 / self.variances[self.terms.groups]
        gradients = self.design.T @ (weight * objective.gradient(*at)).astype(F) / self.noise
        gradients = gradients + precisions[:, None] * self.coefficients
        steps, determined = np.empty_like(gradients), np.zeros(len(precisions))
        for score, curvature in enumerate((weight * objective.curvature(*at)).T):
            used = curvature > LEAST_CURVATURE * weight[:, 0]
            rooted = self.design[used] * np.sqrt(curvature[used, None] / self.noise).astype(F)
            hessian = (rooted.T @ rooted).astype(float)
            hessian[np.diag_indices_from(hessian)] += precisions + JITTER * hessian.diagonal()
            inverse_root = lapack.dtrtri(np.linalg.cholesky(hessian), lower=True)[0]
            steps[:, score] = inverse_root.T @ (inverse_root @ gradients[:, score])
            determined += np.maximum(1 - np.square(inverse_root).sum(axis=0) * precisions, 0)
        loss, length = self._loss(self.coefficients), 1.0
        while self._loss(self.coefficients - length * steps) > loss and length > SHORTEST_STEP:
            length /= 2
        self.coefficients -= length * steps
        return np.bincount(self.terms.groups, determined, len(self.variances))

    def adapt(self, determined: Array, pooling: float) -> None:
        """Move the variances towards those under which the data is likeliest."""
        kinds, objective = self.terms.kinds, self.task.objective
        squares = np.bincount(self.terms.groups, np.square(self.coefficients).sum(axis=1), len(kinds))
        pooled = (np.bincount(kinds, squares) + PRIOR_SQUARES) / (np.bincount(kinds, determined) + PRIOR_TERMS)
        found = (squares + pooling * POOLED_SHARE * pooled[kinds]) / (determined + pooling)
        self.variances = np.where(kinds == INTERCEPT, self.variances, found)
        if objective.has_outliers:
            at, weight = self._at(self.coefficients), self.task.relative_weight
            ratio = (weight @ np.square(objective.gradient(*at))).sum() / (weight @ objective.curvature(*at)).sum()
            self.noise = max(ratio * len(weight) / max(len(weight) - determined.sum(), 1), LEAST_NOISE)


def affordable(job: Job) -> tuple[Task, Terms]:
    """Fewer rows save time first, and then fewer terms."""
    seconds, params = (job.effort or USUAL_EFFORT) / STEPS / job.train.n_scores, job.params

    def rows_for(terms: int) -> float:
        return (seconds - SECONDS_PER_CUBE * terms**3) / (terms * (SECONDS_PER_CELL + SECONDS_PER_PRODUCT * terms))

    most = MOST_TERMS
    while most > FEWEST_TERMS and rows_for(most) < min(len(job.train), FEWEST_ROWS):
        most = int(SHRINK * most)
    terms = Terms.choose(job.train.sample(FEWEST_ROWS * 5, job.seed), params["waves"], params["damping"], most)
    return job.train.sample(max(int(rows_for(len(terms.groups))), FEWEST_ROWS), job.seed), terms


def fit(job: Job) -> Network:
    """Fit the model, which is stored as a network of one layer."""
    task, terms = affordable(job)
    posterior = Posterior(task, terms)
    determined = posterior.step()
    for step in range(1, STEPS):
        if job.clock.expired():
            break
        if step > 1:  # the first step of a logistic model falls far short
            posterior.adapt(determined, job.params["pooling"])
        determined = posterior.step()
    embedding, weights = terms.layer(posterior.coefficients, task.rows.scaled.shape[1])
    bias, scaling = posterior.coefficients[0].astype(F), task.scaling
    return Network(embedding, (weights,), (bias,), task.objective.link, scaling.unit, scaling.origin.item())
