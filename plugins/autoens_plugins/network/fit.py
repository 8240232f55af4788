"""Trains the network for as many steps as its effort allows, with a learning rate that falls to zero at the last."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from autoens import Array, Job, Network, link_for, softmax
from autoens_plugins.network.layers import Layers
from autoens_plugins.network.optimiser import F

CHECKS = 10
PATIENCE = 3
WARM_UP = 0.04
FEWEST_STEPS = 30


def batches(count: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from rng.permutation(count)[: count - count % size].reshape(-1, size)


def count_steps(job: Job, layers: Layers, batch: int) -> int:
    steps = max(job.params["epochs"] * len(job.train) // batch, 200)
    if job.effort is None:
        return min(steps, 6000)
    shapes = list(itertools.pairwise(layers.sizes))
    per_row = sum(a * b for a, b in shapes) * 9e-11 + layers.sizes[0] * 5e-9 + sum(layers.sizes[1:]) * 1.5e-9
    per_step = (
        6e-5
        + sum(2e-5 + job.params["soap"] * min(a, 400) * a * b * 1.0e-10 + a * b * 1e-9 for a, b in shapes)
        + layers.table.value.size * 2e-9
    )
    checking = CHECKS * len(job.valid or ()) * per_row * 0.6
    return max(min(steps, int(max(job.effort - checking, job.effort / 2) / (per_step + batch * per_row))), FEWEST_STEPS)


def fit(job: Job) -> Network:
    train, params, rng = job.train, job.params, np.random.default_rng(job.seed)
    batch = min(len(train), int(np.clip(len(train) // 8, 64, params["batch"])))
    outputs = train.n_classes if train.n_classes > 2 else 1
    layers = Layers(train.rows, outputs, batch, params, rng)
    scale, offset = (1.0, 0.0) if train.n_classes else (float(train.y.std()) or 1.0, float(train.base_rate[0]))
    if train.n_classes:
        logs = np.log(train.base_rate)
        layers.biases[-1].value[:] = logs - logs.mean() if outputs > 1 else logs[1] - logs[0]
    targets = ((train.targets[:, -outputs:] - offset) / scale).astype(F)
    weight = (train.relative_weight / batch).astype(F)[:, None]
    plain, places = train.rows.scaled, layers.embedding.places(train.rows)

    steps, best, stale = count_steps(job, layers, batch), None, 0
    checks = set(np.linspace(0, steps, CHECKS + 1).astype(int))
    last = int(job.chosen.get("share", 1.0) * steps) if job.valid is None else steps
    for step, index in enumerate(batches(len(train), batch, rng), 1):
        signals = layers.forward(plain[index], spots := places[index])
        delta = signals.pop()
        if train.n_classes:
            delta = softmax(delta) if outputs > 1 else 1 / (1 + np.exp(-np.clip(delta, -30, 30)))
        delta -= targets[index]
        if job.loss == "absolute":
            delta = np.clip(10 * delta, -1, 1)
        rate = params["learning_rate"] * min(step / steps / WARM_UP, 1) * (1 - (step - 1) / steps)
        layers.backward(signals, spots, delta * weight[index], step, rate, min(1, 1 / (params["ema"] * step)))
        over = step >= last or (step % 8 == 0 and job.clock.expired())
        if over or (job.stopper and step in checks):
            model = Network(*layers.averaged(), link_for(train.n_classes), scale, offset)
            if job.stopper is None or job.stopper.improved(step, model.predict(job.stopper.valid.rows)) or not best:
                best, stale, job.chosen["share"] = model, 0, step / steps
            else:
                stale += 1
            if over or stale >= PATIENCE:
                break
    assert best
    return best
