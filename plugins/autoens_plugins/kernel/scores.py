"""Kernel machines regress on centred targets. This takes their scores back to numbers or probabilities."""

from dataclasses import replace

import numpy as np

from autoens.plugin import Array, Job, Kernel, Task, linked

SCORED_ROWS = 1000  # enough to compare two fits, or to estimate an intercept
SHARPNESS, USUAL_SHARPNESS = np.geomspace(1.0, 60, 15), 6.0  # factors from least-squares scores to log odds


def centred(task: Task, train: Task) -> Array:
    """The targets of any rows, on the scale of the training rows."""
    return task.centred(train).astype(np.float32)


def finish(job: Job, model: Kernel, step: int = 1, scores: Array | None = None) -> Kernel | None:
    """The model on the target's own scale; or None, if its validation `scores` are not the best so far."""
    train, objective, best = job.train, job.train.objective, None

    def scaled(sharpness: float, scores: Array) -> Kernel:
        factor = sharpness * train.scaling.unit
        bias = objective.intercept(train, factor * scores[: 2 * SCORED_ROWS])
        return replace(model, coefficients=model.coefficients * np.float32(factor), bias=bias, link=objective.link)

    if job.stopper is None:
        (sharpness,) = objective.temperatures([job.chosen.get("sharpness", USUAL_SHARPNESS)])
        return scaled(sharpness, model.predict(train.sample(SCORED_ROWS).rows))
    if scores is None:
        scores = model.predict(job.stopper.valid.rows)
    for sharpness in objective.temperatures(SHARPNESS):
        own = scaled(sharpness, scores)
        if job.stopper.improved(step, linked(sharpness * train.scaling.unit * scores + own.bias, own.link)):
            best, job.chosen["sharpness"] = own, sharpness
    return best
