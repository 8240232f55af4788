"""Each component's covariance is drawn towards the pooled one. Validation chooses how far, and the sharpness."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans2
from scipy.linalg import lapack

from autoens.plugin import Array, ClassMixtures, Job, Task, softmax
from autoens_plugins.descent import F
from autoens_plugins.descent.whitening import principal_axes, within_classes

RIDGES = (1e-3, 0.1)  # added to the pooled covariance, as shares of its mean variance
POOLINGS = (0.05, 0.3, 1.0)  # the pooled covariance's share of each component's
SHARPNESSES = (0.05, 0.1, 0.2, 0.35, 0.6, 1.0)
USUAL = {"ridge": 0.1, "pooling": 0.3, "sharpness": 0.35}  # where there is nothing to validate on
ROWS_PER_COMPONENT, FEWEST_ROWS = 40, 5  # on average, and at least: a centre must not give away a row
ROWS_PER_DIMENSION = 0.25  # at this many, a component's own covariance counts as much as the pooled one
MOST_ROWS, MOST_DIMENSIONS, FEWEST_DIMENSIONS = 20_000, 80, 4
USUAL_EFFORT, SECONDS_PER_PRODUCT = 10.0, 1e-10  # for a job that sets no effort; and of one typical core


class Component(NamedTuple):
    """Some rows of one class."""

    label: int
    share: float  # of its class
    size: int
    mean: Array
    covariance: Array


def components(task: Task, points: Array, most: int, rng: np.random.Generator) -> Iterator[Component]:
    """Cluster each class. One with almost no rows is taken to be like the whole table."""
    for label in range(task.width):
        rows = np.flatnonzero(task.y == label)
        rows = rows if len(rows) >= FEWEST_ROWS else np.arange(len(task))
        clusters = [rows]
        if (count := min(most, len(rows) // ROWS_PER_COMPONENT)) > 1:
            nearest = kmeans2(points[rows], count, minit="points", rng=rng)[1]
            clusters = [own for at in range(count) if len(own := rows[nearest == at]) >= FEWEST_ROWS]
        for own in clusters:
            weight = task.relative_weight[own] / task.relative_weight[own].sum()
            mean, share = weight @ points[own], task.relative_weight[own].sum() / task.relative_weight[rows].sum()
            yield Component(label, share, len(own), mean, (points[own] - mean).T * weight @ (points[own] - mean))


def mixtures(task: Task, axes: Array, parts: list[Component], pooled: Array, pooling: float) -> ClassMixtures:
    """The model for one choice of the pooled covariance and its share."""
    roots, heights = [], []
    for part in parts:
        share = max(pooling, 1 / (1 + part.size / len(pooled) / ROWS_PER_DIMENSION))
        lower = np.linalg.cholesky((1 - share) * part.covariance + share * pooled)
        roots.append(lapack.dtrtri(lower, lower=True)[0].T)
        heights.append(np.log(part.share) - np.log(lower.diagonal()).sum())
    shifts = np.array([-part.mean @ root for part, root in zip(parts, roots, strict=True)], F)
    starts = np.searchsorted([part.label for part in parts], np.arange(task.width))
    by_input = np.ascontiguousarray((axes @ np.array(roots)).swapaxes(0, 1), F)
    return ClassMixtures(by_input, shifts, np.array(heights), starts, np.log(task.base_rate))


def affordable_dimensions(job: Job, task: Task) -> int:
    """Most of the time goes to predicting the validation rows under each choice."""
    count = max(task.width, min(task.width * job.params["components"], len(task) // ROWS_PER_COMPONENT))
    rows = len(job.valid or ()) + MOST_DIMENSIONS
    each = len(RIDGES) * len(POOLINGS) * count * rows * task.rows.layout.dense_width * SECONDS_PER_PRODUCT
    return int(np.clip((job.effort or USUAL_EFFORT) / each, FEWEST_DIMENSIONS, MOST_DIMENSIONS))


def fit(job: Job) -> ClassMixtures:
    """Fit the mixtures on the table's leading principal axes."""
    task = job.train.sample(MOST_ROWS, job.seed)
    axes = principal_axes(task.rows.dense, affordable_dimensions(job, task))
    points = task.rows.dense @ axes
    parts = list(components(task, points, job.params["components"], np.random.default_rng(job.seed)))
    within = within_classes(task, points)

    def fitted(ridge: float, pooling: float) -> ClassMixtures:
        pooled = within + ridge * (within.diagonal().mean() + 1e-6) * np.eye(len(within))
        return mixtures(job.train, axes, parts, pooled, pooling)

    chosen, best = USUAL | job.chosen, None
    if stopper := job.stopper:
        for step, (ridge, pooling) in enumerate(itertools.product(RIDGES, POOLINGS)):
            model = fitted(ridge, pooling)
            logs = model.log_densities(stopper.valid.rows)
            for sharpness in SHARPNESSES:
                if stopper.improved(step, softmax(sharpness * logs + model.bias)):
                    best, job.chosen = (
                        replace(model, sharpness=sharpness),
                        dict(zip(USUAL, (ridge, pooling, sharpness), strict=True)),
                    )
            if job.clock.expired():
                break
    return best or replace(fitted(chosen["ridge"], chosen["pooling"]), sharpness=chosen["sharpness"])
