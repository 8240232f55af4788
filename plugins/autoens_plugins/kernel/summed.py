"""A sum of kernels, each with its own metric, learned by gradient descent on the leave-one-out error.

One kernel can then follow the broad trend in many columns while another follows fine detail in a few, such as a place
or a date. Detail shows only among close rows, so most batches are the neighbours of a random row.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from autoens.plugin import AutoEnsError, Job, Kernel, Task, embed
from autoens_plugins.descent import F
from autoens_plugins.kernel import USUAL_EFFORT
from autoens_plugins.kernel.axes import MOST_DIMENSIONS
from autoens_plugins.kernel.cells import affordable_cells, fit_cells, halved, seconds_to_solve
from autoens_plugins.kernel.geometry import Geometry
from autoens_plugins.kernel.leave_one_out import SHAPES, LeaveOneOut
from autoens_plugins.kernel.scores import centred, finish

LARGEST_BATCH, SMALLEST_BATCH, SHRINK = 640, 128, 0.9  # a batch shrinks by this factor to afford ENOUGH_STEPS
ENOUGH_STEPS, ROWS_PER_EXTRA_STEP = 60, 10  # larger tables may take more steps
FULL_RATE_STEPS = 20  # then the learning rate decays, or the noise of small batches would swamp the metric
FIRST_RANDOM_STEPS, RANDOM_PERIOD = 3, 4  # the first steps, and every fourth, take random rows instead of neighbours
MOST_CELLS_SEARCHED = 500_000  # for a batch of neighbours
FEWEST_GROUPS = 200  # with at least this many groups, the metric is learned on one row of each
FALLBACK_ROWS, AXES_ROWS = 700, 1000  # for a quick fit when time has run out, and to find the principal axes
KERNEL_OVERHEAD = 10  # a kernel's square root and exponential cost as much as this many dimensions
PLANNED_SHARE, SOLVING_SHARE = 0.9, 0.45  # of the effort: in all, and at most for the final fit
# The cost model of one step, in seconds of one typical core. The search corrects for the machine's real pace.
SECONDS_PER_STEP, SECONDS_PER_CUBE = 5e-4, 5e-11  # fixed, and per rows cubed
SECONDS_PER_PAIR, SECONDS_PER_DIMENSION, SECONDS_PER_CELL = 6e-9, 6e-11, 2e-8  # for each kernel


def schedule(job: Job, count: int, seconds: float) -> tuple[int, int]:
    """The batch size and the number of steps."""
    kernels, width = job.params["kernels"], job.train.rows.layout.dense_width

    def steps_of(size: int) -> int:
        per_kernel = size * (size * (SECONDS_PER_PAIR + SECONDS_PER_DIMENSION * width) + SECONDS_PER_CELL * width)
        return int(seconds / (SECONDS_PER_STEP + SECONDS_PER_CUBE * size**3 + kernels * per_kernel))

    batch = min(count, LARGEST_BATCH)
    while batch > SMALLEST_BATCH and steps_of(batch) < ENOUGH_STEPS:
        batch = int(SHRINK * batch)
    steps = min(steps_of(batch), job.params["steps"], ENOUGH_STEPS + count // ROWS_PER_EXTRA_STEP)
    return batch, job.adapted("steps", max(1, steps))


def learn_geometry(job: Job, task: Task, seconds: float, rng: np.random.Generator) -> Geometry:
    """Learn the kernels' metrics in about this many seconds."""
    geometry = Geometry(task.rows, job.params, rng)
    loss = LeaveOneOut(job.params["shape"], robust=task.objective.has_outliers)
    dense, places = task.rows.dense, geometry.waves.blank.places(task.rows)
    targets, weight = centred(task, job.train), task.relative_weight.astype(F)
    # Use one row per group: the rest of its group would leak the target of a row that is left out.
    usable = np.unique(task.units, return_index=True)[1]
    usable = usable if len(usable) >= FEWEST_GROUPS else np.arange(len(task))
    size, steps = schedule(job, len(usable), seconds)
    searched = min(len(usable), MOST_CELLS_SEARCHED // dense.shape[1])
    prior = job.params["prior"] * size / len(usable)
    for step in range(1, steps + 1):
        if searched > 2 * size and step > FIRST_RANDOM_STEPS and step % RANDOM_PERIOD:
            among = rng.choice(usable, int(size * (searched / size) ** rng.uniform(0.5, 1)), replace=False)
            batch = among[np.argpartition(geometry.distances(dense[among]), size)[:size]]
        else:
            batch = rng.choice(usable, size, replace=False)
        points = geometry.points(dense[batch], places[batch])
        try:
            gradients = loss.gradients(points, geometry.heights, geometry.ridge, targets[batch], weight[batch])
        except np.linalg.LinAlgError:
            geometry.raise_ridge()
        else:
            rate_factor = min(1, 2 * (1 - (step - 1) / steps)) * min(1, FULL_RATE_STEPS / step) ** 0.5
            geometry.update(*gradients, places[batch], prior, step, rate_factor)
        if job.clock.expired():
            break
    return geometry


def fit(job: Job) -> Kernel:
    """Learn the metrics, then fit kernel ridge regression under them."""
    rng, effort, params = np.random.default_rng(job.seed), job.effort or USUAL_EFFORT, job.params
    if params["shape"] not in SHAPES or params["kernels"] < 1:
        raise AutoEnsError(f"kernel-sum takes at least 1 kernel, and a shape of {' or '.join(SHAPES)}")
    width = params["kernels"] * (min(job.train.rows.layout.dense_width, MOST_DIMENSIONS) + KERNEL_OVERHEAD)
    count, depth = affordable_cells(len(job.train), width, SOLVING_SHARE * effort)
    task = job.train.take(rng.permutation(len(job.train))[:count])
    solving = min(seconds_to_solve(count, width), SOLVING_SHARE * effort)
    geometry = learn_geometry(job, task, PLANNED_SHARE * effort - solving, rng)

    places = geometry.waves.blank.places(task.rows)
    curves, projection = geometry.projection(task.rows.dense[:AXES_ROWS], places[:AXES_ROWS])
    points, targets = embed(task.rows.dense, places, curves.table) @ projection, centred(task, job.train)
    ridges, heights = geometry.ridge / task.relative_weight, tuple(geometry.heights[1:].tolist())

    def solved(count: int, depth: int) -> Kernel:
        partition = halved(points[:count], depth, rng)
        return fit_cells(projection, points, targets, ridges, params["shape"], partition, job.clock.expired, heights)

    model = None
    with suppress(TimeoutError):
        model = solved(count, depth)
    finished = finish(job, replace(model or solved(FALLBACK_ROWS, 0), curves=curves))
    assert finished
    return finished
