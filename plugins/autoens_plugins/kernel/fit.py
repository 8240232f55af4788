"""The recursive feature machine: fit, re-estimate the metric from the fit's gradients, and fit again.

The metric is learned on a sample. Past a few thousand rows the final fit is made on the cells of a partition, as in
xRFM (Beaglehole et al. 2025), so time grows with the rows and not with their cube.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from autoens import Array, Job, Kernel, Task, link_for, linked
from autoens_plugins.kernel.solve import MOST_DIMENSIONS, OVERLAP, F, gradients, next_projection, partition, solve

LARGEST_CELL = 4500
SMALLEST_CELL = 700
LARGEST_SAMPLE = 3000
MOST_ROWS = 100_000
JUDGE_ROWS = 1000
SHARPNESS = np.geomspace(1.0, 60, 15)


def seconds_to_solve(count: float, width: int) -> float:
    return 4.8e-12 * count**3 + count**2 * (1.0e-9 + 3e-11 * width)


@dataclass
class Machine:
    job: Job
    rng: np.random.Generator
    unexplained: float = 0.3  # the share of the target's variance; the ridge follows it

    def targets(self, task: Task) -> Array:
        train = self.job.train
        centered = task.targets - train.base_rate
        return (centered[:, 1:] if train.n_classes == 2 else centered / self.scale).astype(F)

    @property
    def scale(self) -> float:
        return 1.0 if self.job.train.n_classes else float(self.job.train.y.std()) or 1.0

    def fit(self, task: Task, projection: Array, depth: int = 0) -> Kernel:
        """A model of the centred targets. Its bandwidth follows the typical distance between rows."""
        params, shape = self.job.params, self.job.params["shape"]
        points = task.rows.dense * projection if projection.ndim == 1 else task.rows.dense @ projection
        gaps = points[self.rng.choice(len(points), 1000)] - points[self.rng.choice(len(points), 1000)]
        typical = np.linalg.norm(gaps, 1 if shape == "manhattan" else 2, axis=1).mean()
        factor = F(1 / (typical * params["reach"] / (4 if shape == "matern" else 1)) if typical > 1e-12 else 1)
        points, projection = (points * factor).astype(F), projection * factor
        cuts, cells = partition(points, depth, self.rng)
        ridge = max(params["ridge"] * self.unexplained / (1.05 - self.unexplained), 2e-4)
        ridges, targets = np.minimum(ridge / task.relative_weight, 1e6).astype(F), self.targets(task)
        coefficients = np.zeros((*cells.shape, targets.shape[1]), F)
        for index, cell in enumerate(cells):
            if index and self.job.clock.expired():
                raise TimeoutError
            coefficients[index] = solve(points[cell], targets[cell], ridges[cell], shape)
        return Kernel(projection, cuts, points[cells], coefficients, np.zeros(targets.shape[1]), shape, "identity")

    def judge(self, scores: Array, task: Task) -> float:
        targets = self.targets(task)
        return float(np.square(scores - targets).mean() / max(np.square(targets).mean(), 1e-12))

    def finish(self, model: Kernel, scores: Array | None, step: int) -> Kernel | None:
        """The model on the target's own scale, if its scores for the validation rows are the best yet."""
        job, train = self.job, self.job.train
        link, best = link_for(train.n_classes), None
        if scores is None:
            sharpness = job.chosen.get("sharpness", 6.0) if train.n_classes else self.scale
            bias = self.bias(sharpness * model.predict(train.sample(JUDGE_ROWS).rows))
            return replace(model, coefficients=model.coefficients * F(sharpness), bias=bias, link=link)
        assert job.stopper
        for sharpness in SHARPNESS if train.n_classes else [self.scale]:
            bias = self.bias(sharpness * scores[: JUDGE_ROWS * 2])
            if job.stopper.improved(step, linked(sharpness * scores + bias, link)):
                best = replace(model, coefficients=model.coefficients * F(sharpness), bias=bias, link=link)
                job.chosen |= {"sharpness": sharpness, "iterations": step, "unexplained": self.unexplained}
        return best

    def bias(self, scores: Array) -> Array:
        """For classes, what brings the mean probabilities to the base rates. It needs no labels."""
        base = self.job.train.base_rate
        if len(base) == 1:
            return base
        bias = np.log(base) if len(base) > 2 else np.log(base[1:] / base[0])
        if len(base) == 2 and len(scores) >= 50:
            for _ in range(4):
                chance = 1 / (1 + np.exp(-(scores + bias)))
                # The pull towards the start keeps a clean separation from being undone by chance in the class counts.
                bias = bias + np.clip(
                    (base[1] - chance.mean()) / ((chance * (1 - chance)).mean() + 0.2 * base.prod()), -2, 2
                )
        return bias


def sizes(job: Job) -> tuple[int, int, int]:
    """The rows that the metric is learned on; the rows of the final fit; and how often those are halved."""
    count, width = len(job.train), job.train.rows.layout.dense_width
    effort, rounds = job.effort or 10.0, job.params["iterations"]
    width = width if job.params["diagonal"] or job.params["shape"] == "manhattan" else min(width, MOST_DIMENSIONS)
    if count <= LARGEST_CELL and 1.1 * rounds * seconds_to_solve(count, width) <= effort:
        return count, count, 0
    sample = min(LARGEST_SAMPLE, int(0.8 * count))
    while sample > 400 and 1.6 * rounds * seconds_to_solve(sample, width) > 0.35 * effort:
        sample = int(0.9 * sample)
    count, depth = min(count, MOST_ROWS), 0
    while (cell := count * (0.5 + OVERLAP) ** depth) > LARGEST_CELL or 2**depth * seconds_to_solve(
        cell, width
    ) > 0.7 * effort:
        if cell > SMALLEST_CELL * 1.8:
            depth += 1
        elif count > 300:
            count, depth = int(0.85 * count), 0
        else:
            break
    return (sample, count, depth) if len(job.train) > 500 else (len(job.train), len(job.train), 0)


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
        best = (machine.finish(model, scores, iteration) or best) if whole else best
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
    finished = machine.finish(best, None if job.valid is None else best.predict(job.valid.rows), iteration)
    assert finished
    return finished
