"""The recursive feature machine: fit, re-estimate the metric from the fit's gradients, and fit again."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.plugin import Array, Job, Kernel, Task, gram
from autoens_plugins.descent import F
from autoens_plugins.descent.whitening import whitening
from autoens_plugins.kernel import USUAL_EFFORT
from autoens_plugins.kernel.axes import MOST_DIMENSIONS, leading_axes
from autoens_plugins.kernel.cells import (
    FEWEST_ROWS,
    LARGEST_CELL,
    affordable_cells,
    fit_cells,
    halved,
    seconds_to_solve,
)
from autoens_plugins.kernel.scores import SCORED_ROWS, centred, finish

SMALLEST_SAMPLE, LARGEST_SAMPLE = 400, 3000  # rows that the metric is learned on
SAMPLE_SHARE, SHRINK = 0.8, 0.9  # the most of the rows in that sample, and the factor on it until it is affordable
METRIC_SHARE, FINAL_SHARE = 0.35, 0.7  # of the effort, for learning the metric and for the final fit
WHOLE_COST, SAMPLE_COST = 1.1, 1.6  # of an iteration on all rows or on a sample, as a multiple of its solve
FEWEST_ITERATIONS = 3  # before stopping early
DISTANCE_PAIRS = 1000  # of rows, to estimate the typical distance
MATERN_NARROWING = 4  # the Matérn kernel is flatter near 0, so its bandwidth is divided by this
# The ridge follows the ratio of noise to signal, u / (1.05 - u), where u is the unexplained share of the variance.
FIRST_UNEXPLAINED, MOST_UNEXPLAINED, UNEXPLAINED_LIMIT, LEAST_RIDGE = 0.3, 0.95, 1.05, 2e-4
GRADIENT_ROWS, MANHATTAN_ROWS, MOST_OUTPUTS = 700, 200, 6  # to take gradients at; Manhattan ones cost more
MANHATTAN_SMOOTHING, LEAST_DISTANCE = 0.02, 2e-3  # these kernels have no gradient at 0: smooth it, or skip the pair
KEPT_VARIANCE = 0.9995  # the share of the metric that the kept axes must hold


def projected(points: Array, projection: Array) -> Array:
    """Apply a matrix, or a factor for each column."""
    return points * projection if projection.ndim == 1 else points @ projection


@dataclass
class Machine:
    """Kernel ridge regression under a given metric, with a ridge that adapts to the noise."""

    job: Job
    rng: np.random.Generator
    mixing: Array | None  # whitens the columns, before any projection
    unexplained: float = FIRST_UNEXPLAINED

    def fit(self, task: Task, projection: Array, depth: int = 0) -> tuple[Kernel, Array]:
        """A model of the centred targets, and the projection scaled to the typical distance between rows."""
        job, params, shape = self.job, self.job.params, self.job.params["shape"]
        points = projected(task.rows.dense if self.mixing is None else task.rows.dense @ self.mixing, projection)
        first, second = (self.rng.choice(len(points), DISTANCE_PAIRS) for _ in range(2))
        typical = np.linalg.norm(points[first] - points[second], 1 if shape == "manhattan" else 2, axis=1).mean()
        bandwidth = typical * params["reach"] / (MATERN_NARROWING if shape == "matern" else 1)
        factor = F(1 / bandwidth if typical > 1e-12 else 1)
        points, projection = (points * factor).astype(F), projection * factor
        ridge = max(params["ridge"] * self.unexplained / (UNEXPLAINED_LIMIT - self.unexplained), LEAST_RIDGE)
        ridges, partition = ridge / task.relative_weight, halved(points, depth, self.rng)
        whole = projection if self.mixing is None else projected(self.mixing, projection)
        return fit_cells(
            whole, points, centred(task, job.train), ridges, shape, partition, job.clock.expired
        ), projection

    def relative_error(self, scores: Array, task: Task) -> float:
        """The squared error of the scores, as a share of that of predicting the training mean."""
        targets = centred(task, self.job.train)
        return float(np.square(scores - targets).mean() / max(np.square(targets).mean(), 1e-12))

    def finish(self, model: Kernel, step: int, scores: Array | None = None) -> Kernel | None:
        """Call `scores.finish`, and record the settings of a new best model for the refit."""
        if finished := finish(self.job, model, step, scores):
            self.job.chosen |= {"iterations": step, "unexplained": self.unexplained}
        return finished


def gradients(points: Array, coefficients: Array, shape: Any, rng: np.random.Generator) -> Array:
    """The fitted function's gradients at some of its own points, for a few outputs, stacked as rows."""
    if coefficients.shape[1] > MOST_OUTPUTS:  # random mixtures have the same outer product on average
        coefficients = coefficients @ rng.normal(size=(coefficients.shape[1], MOST_OUTPUTS)).astype(F)
    probes = points[:GRADIENT_ROWS]
    similarity = gram(probes, points, "laplace" if shape == "matern" else shape)
    if shape == "manhattan":
        step = F(MANHATTAN_SMOOTHING / np.sqrt(points.shape[1]))
        probes, similarity = probes[:MANHATTAN_ROWS], similarity[:MANHATTAN_ROWS]
        slopes = [
            (similarity * np.clip((column - probes[:, [at]]) / step, -1, 1)) @ coefficients
            for at, column in enumerate(points.T)
        ]
        return np.array(slopes).reshape(len(slopes), -1).T
    if shape == "laplace":
        distance = -np.log(similarity)
        similarity = np.divide(similarity, distance, out=np.zeros_like(similarity), where=distance > LEAST_DISTANCE)
    return np.vstack(
        [similarity @ (column[:, None] * points) - (similarity @ column)[:, None] * probes for column in coefficients.T]
    )


def next_projection(projection: Array, slopes: Array, power: float, diagonal: bool) -> Array:
    """A power of the average gradient outer product (Radhakrishnan et al. 2024), as a map from the inputs."""
    slopes = projected(slopes, projection.T)
    slopes = slopes / (np.abs(slopes).max() + F(1e-30))
    if diagonal:
        return np.square(slopes).sum(axis=0) ** F(power)
    values, axes = leading_axes(slopes)
    lengths = values**power
    kept = min(np.searchsorted(np.cumsum(lengths**2), KEPT_VARIANCE * (lengths**2).sum()) + 1, MOST_DIMENSIONS)
    return (axes[:, :kept] * lengths[:kept]).astype(F)


def sizes(job: Job) -> tuple[int, int, int]:
    """The rows that the metric is learned on; the rows of the final fit; and how often those are halved."""
    count, width = len(job.train), job.train.rows.layout.dense_width
    effort, rounds = job.effort or USUAL_EFFORT, job.params["iterations"]
    width = width if job.params["diagonal"] or job.params["shape"] == "manhattan" else min(width, MOST_DIMENSIONS)
    seconds = WHOLE_COST * rounds * seconds_to_solve(count, width)
    if count <= FEWEST_ROWS or (count <= LARGEST_CELL and seconds <= effort):
        return count, count, 0
    sample = min(LARGEST_SAMPLE, int(SAMPLE_SHARE * count))
    while sample > SMALLEST_SAMPLE and SAMPLE_COST * rounds * seconds_to_solve(sample, width) > METRIC_SHARE * effort:
        sample = int(SHRINK * sample)
    return sample, *affordable_cells(count, width, FINAL_SHARE * effort)


def fit(job: Job) -> Kernel:
    """Learn the metric, on a sample if the table is large, and fit as many rows as the effort allows."""
    train, params = job.train, job.params
    machine = Machine(job, np.random.default_rng(job.seed), whitening(train, train.rows.dense, params["whitening"]))
    sample_size, final_size, depth = sizes(job)
    order = machine.rng.permutation(len(train))
    sample, whole = train.take(order[:sample_size]), sample_size == len(train)
    held_out = job.valid if whole else train.take(order[sample_size:][:SCORED_ROWS])
    diagonal = params["diagonal"] or params["shape"] == "manhattan"
    projection, best, least = np.ones(train.rows.layout.dense_width, F), None, np.inf
    best_projection = projection
    machine.unexplained = job.chosen.get("unexplained", machine.unexplained)
    iterations: int = round(job.chosen["iterations"]) if held_out is None and job.chosen else params["iterations"]
    for iteration in range(1, iterations + 1):
        model, projection = machine.fit(sample, projection)
        scores = None if held_out is None else model.predict(held_out.rows)
        best = (machine.finish(model, iteration, scores) or best) if whole else best
        if held_out is not None and scores is not None:
            loss = machine.relative_error(scores, held_out)
            if loss >= least and iteration >= FEWEST_ITERATIONS:
                break
            if loss < least:
                least, best, machine.unexplained = loss, best if whole else model, min(loss, MOST_UNEXPLAINED)
                best_projection = projection
        if iteration == iterations or job.clock.expired():
            break
        slopes = gradients(model.centers[0], model.coefficients[0], params["shape"], machine.rng)
        projection = next_projection(projection, slopes, params["power"], diagonal)
    assert best
    if whole:
        return best
    with suppress(TimeoutError):  # if time runs out, keep the model of the sample
        best = machine.fit(train.take(order[:final_size]), best_projection, depth)[0]
    finished = machine.finish(best, iteration)
    assert finished
    return finished
