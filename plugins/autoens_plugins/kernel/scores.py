"""Kernel machines regress on centred targets. This takes their scores back to numbers or probabilities."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from autoens import Array, Job, Kernel, Task, link_for, linked

JUDGE_ROWS = 1000
SHARPNESS = np.geomspace(1.0, 60, 15)


def _spread(train: Task) -> float:
    return 1.0 if train.n_classes else float(train.y.std()) or 1.0


def centred(task: Task, train: Task) -> Array:
    """The targets of any rows, on the scale of the training rows. Two classes need only one column."""
    targets = (task.targets - train.base_rate) / _spread(train)
    return (targets[:, 1:] if train.n_classes == 2 else targets).astype(np.float32)


def finish(job: Job, model: Kernel, step: int = 1, scores: Array | None = None) -> Kernel | None:
    """The model on the target's own scale, if its `scores` for the validation rows are the best yet."""
    train, link, best = job.train, link_for(job.train.n_classes), None

    def scaled(sharpness: float, bias: Array) -> Kernel:
        return replace(model, coefficients=model.coefficients * np.float32(sharpness), bias=bias, link=link)

    if job.stopper is None:
        sharpness = job.chosen.get("sharpness", 6.0) if train.n_classes else _spread(train)
        return scaled(sharpness, _bias(train.base_rate, sharpness * model.predict(train.sample(JUDGE_ROWS).rows)))
    if scores is None:
        scores = model.predict(job.stopper.valid.rows)
    for sharpness in SHARPNESS if train.n_classes else [_spread(train)]:
        bias = _bias(train.base_rate, sharpness * scores[: JUDGE_ROWS * 2])
        if job.stopper.improved(step, linked(sharpness * scores + bias, link)):
            best, job.chosen["sharpness"] = scaled(sharpness, bias), sharpness
    return best


def _bias(base: Array, scores: Array) -> Array:
    """For classes, what brings the mean probabilities to the base rates. It needs no labels."""
    if len(base) == 1:
        return base
    bias = np.log(base) if len(base) > 2 else np.log(base[1:] / base[0])
    if len(base) == 2 and len(scores) >= 50:
        for _ in range(4):
            chance = 1 / (1 + np.exp(-(scores + bias)))
            # The pull towards the start keeps a clean separation from being undone by chance in the class counts.
            curvature = (chance * (1 - chance)).mean() + 0.2 * base.prod()
            bias = bias + np.clip((base[1] - chance.mean()) / curvature, -2, 2)
    return bias
