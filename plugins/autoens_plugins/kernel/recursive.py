"""The recursive feature machine: fit, re-estimate the metric from the fit's gradients, and fit again."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from autoens.plugin import Array, Job, Kernel, Task, gram
from autoens_plugins.descent import F
from autoens_plugins.kernel.axes import MOST_DIMENSIONS, leading_axes
from autoens_plugins.kernel.cells import LARGEST_CELL, affordable_cells, fit_cells, halved, seconds_to_solve
from autoens_plugins.kernel.scores import JUDGE_ROWS, centred, finish

LARGEST_SAMPLE = 3000
GRADIENT_ROWS = 700


@dataclass
class Machine:
    job: Job
    rng: np.random.Generator
    unexplained: float = 0.3  # the share of the target's variance; the ridge follows it

    def fit(self, task: Task, projection: Array, depth: int = 0) -> Kernel:
        """A model of the centred targets. Its bandwidth follows the typical distance between rows."""
        job, params, shape = self.job, self.job.params, self.job.params["shape"]
        points = task.rows.dense * projection if projection.ndim == 1 else task.rows.dense @ projection
        gaps = points[self.rng.choice(len(points), 1000)] - points[self.rng.choice(len(points), 1000)]
        typical = np.linalg.norm(gaps, 1 if shape == "manhattan" else 2, axis=1).mean()
        factor = F(1 / (typical * params["reach"] / (4 if shape == "matern" else 1)) if typical > 1e-12 else 1)
        points, projection = (points * factor).astype(F), projection * factor
        ridges = max(params["ridge"] * self.unexplained / (1.05 - self.unexplained), 2e-4) / task.relative_weight
        partition = halved(points, depth, self.rng)
        return fit_cells(projection, points, centred(task, job.train), ridges, shape, partition, job.clock.expired)

    def judge(self, scores: Array, task: Task) -> float:
        targets = centred(task, self.job.train)
        return float(np.square(scores - targets).mean() / max(np.square(targets).mean(), 1e-12))

    def finish(self, model: Kernel, step: int, scores: Array | None = None) -> Kernel | None:
        if finished := finish(self.job, model, step, scores):
            self.job.chosen |= {"iterations": step, "unexplained": self.unexplained}
        return finished


def gradients(points: Array, coefficients: Array, shape: Any, rng: np.random.Generator) -> Array:
    """The fitted function's gradients at some of its own points, for a few outputs, one above the other."""
    if coefficients.shape[1] > 6:  # random mixtures have the same outer product on average
        coefficients = coefficients @ rng.normal(size=(coefficients.shape[1], 6)).astype(F)
    probes = points[:GRADIENT_ROWS]
    near = gram(probes, points, "laplace" if shape == "matern" else shape)
    if shape == "manhattan":
        step = F(0.02 / np.sqrt(points.shape[1]))
        probes, near = probes[:200], near[:200]
        slopes = [
            (near * np.clip((column - probes[:, [at]]) / step, -1, 1)) @ coefficients
            for at, column in enumerate(points.T)
        ]
        return np.array(slopes).reshape(len(slopes), -1).T
    if shape == "laplace":
        distance = -np.log(near)
        near = np.divide(near, distance, out=np.zeros_like(near), where=distance > 2e-3)
    return np.vstack(
        [near @ (column[:, None] * points) - (near @ column)[:, None] * probes for column in coefficients.T]
    )


def next_projection(projection: Array, slopes: Array, power: float, diagonal: bool) -> Array:
    """A power of the average gradient outer product (Radhakrishnan et al. 2024), as a map from the inputs."""
    slopes = slopes * projection if projection.ndim == 1 else slopes @ projection.T
    slopes = slopes / (np.abs(slopes).max() + F(1e-30))
    if diagonal:
        return np.square(slopes).sum(axis=0) ** F(power)
    values, axes = leading_axes(slopes)
    lengths = values**power
    kept = min(np.searchsorted(np.cumsum(lengths**2), 0.9995 * (lengths**2).sum()) + 1, MOST_DIMENSIONS)
    return (axes[:, :kept] * lengths[:kept]).astype(F)


def sizes(job: Job) -> tuple[int, int, int]:
    """The rows that the metric is learned on; the rows of the final fit; and how often those are halved."""
    count, width = len(job.train), job.train.rows.layout.dense_width
    effort, rounds = job.effort or 10.0, job.params["iterations"]
    width = width if job.params["diagonal"] or job.params["shape"] == "manhattan" else min(width, MOST_DIMENSIONS)
    if count <= 500 or (count <= LARGEST_CELL and 1.1 * rounds * seconds_to_solve(count, width) <= effort):
        return count, count, 0
    sample = min(LARGEST_SAMPLE, int(0.8 * count))
    while sample > 400 and 1.6 * rounds * seconds_to_solve(sample, width) > 0.35 * effort:
        sample = int(0.9 * sample)
    return sample, *affordable_cells(count, width, 0.7 * effort)


def fit(job: Job) -> Kernel:
    machine, train, params = Machine(job, np.random.default_rng(job.seed)), job.train, job.params
    sample_size, final_size, depth = sizes(job)
    order = machine.rng.permutation(len(train))
    sample, whole = train.take(order[:sample_size]), sample_size == len(train)
    judges = job.valid if whole else train.take(order[sample_size:][:JUDGE_ROWS])
    diagonal = params["diagonal"] or params["shape"] == "manhattan"
    projection, best, least = np.ones(train.rows.layout.dense_width, F), None, np.inf
    machine.unexplained = job.chosen.get("unexplained", machine.unexplained)
    iterations: int = round(job.chosen["iterations"]) if judges is None and job.chosen else params["iterations"]
    for iteration in range(1, iterations + 1):
        model = machine.fit(sample, projection)
        scores = None if judges is None else model.predict(judges.rows)
        best = (machine.finish(model, iteration, scores) or best) if whole else best
        if judges is not None and scores is not None:
            loss = machine.judge(scores, judges)
            if loss >= least and iteration > 2:
                break
            if loss < least:
                least, best, machine.unexplained = loss, best if whole else model, min(loss, 0.95)
        if iteration == iterations or job.clock.expired():
            break
        slopes = gradients(model.centers[0], model.coefficients[0], params["shape"], machine.rng)
        projection = next_projection(model.projection, slopes, params["power"], diagonal)
    assert best
    if whole:
        return best
    with suppress(TimeoutError):  # the sample's own model will do
        best = machine.fit(train.take(order[:final_size]), best.projection, depth)
    finished = machine.finish(best, iteration)
    assert finished
    return finished
