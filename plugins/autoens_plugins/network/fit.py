"""Trains the network for as many steps as its effort allows, with a learning rate that falls to zero at the last."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from autoens import Array, Job, Network, link_for, softmax
from autoens_plugins.descent import F, softened
from autoens_plugins.descent.optimisers import WIDEST_ROTATED
from autoens_plugins.network.layers import Layers

CHECKS = 10
PATIENCE = 3
WARM_UP = 0.04
FEWEST_STEPS = 30
FULL_EPOCHS = 50


def batches(count: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from rng.permutation(count)[: count - count % size].reshape(-1, size)


def schedule(job: Job, layers: Layers) -> tuple[int, int]:
    """The batch size and the number of steps. Batches grow once there are steps enough."""
    shapes, effort = list(itertools.pairwise(layers.sizes)), job.effort or 10.0
    per_row = sum(a * b for a, b in shapes) * 8e-11 + layers.sizes[0] * 5e-9 + sum(layers.sizes[1:]) * 1.5e-9
    per_step = 6e-5 + layers.table.value.size * 2e-9
    per_step += sum(2e-5 + a * b * (1e-9 + 8e-11 * a * (a <= WIDEST_ROTATED)) for a, b in shapes)
    effort = max(effort - CHECKS * len(job.valid or ()) * per_row * 0.5, effort / 2)
    batch = min(len(job.train), int(np.clip(len(job.train) // 8, 64, 128)))
    while True:
        wanted = max(job.params["epochs"] * len(job.train) // batch, 200)
        steps = max(min(wanted, int(effort / (per_step + batch * per_row))), FEWEST_STEPS)
        if "epochs" in job.exact:
            steps = max(job.params["epochs"] * len(job.train) // batch, 1)
        if steps < 2500 or batch >= min(1024, len(job.train) // 16):
            return batch, steps
        batch *= 2


def fit(job: Job) -> Network:
    train, params, rng = job.train, job.params, np.random.default_rng(job.seed)
    outputs = train.n_classes if train.n_classes > 2 else 1
    layers = Layers(train.rows, outputs, params, rng)
    batch, steps = schedule(job, layers)
    scale, offset = (1.0, 0.0) if train.n_classes else (float(train.y.std()) or 1.0, float(train.base_rate[0]))
    if train.n_classes:
        logs = np.log(train.base_rate)
        layers.biases[-1].value[:] = logs - logs.mean() if outputs > 1 else logs[1] - logs[0]
    targets = ((train.targets[:, -outputs:] - offset) / scale).astype(F)
    weight = (train.relative_weight / batch).astype(F)[:, None]
    plain, places = train.rows.scaled, layers.embedding.places(train.rows)

    best, stale = None, 0
    # A network that sees each row only a few times needs no holding back.
    layers.regularise(min(1.0, (steps * batch / len(train) / FULL_EPOCHS) ** 2), batch)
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
        elif params["robust"] and not train.n_classes:
            delta = softened(delta)
        rate = params["learning_rate"] * min(step / steps / WARM_UP, 1) * (1 - (step - 1) / steps)
        layers.backward(signals, spots, delta * weight[index], step, rate)
        over = step >= last or (step % 8 == 0 and job.clock.expired())
        if over or (job.stopper and step in checks):
            model = Network(*layers.averaged(), link_for(train.n_classes), scale, offset)
            if job.stopper is None or job.stopper.improved(step, model.predict(job.stopper.valid.rows)) or not best:
                best, stale, job.chosen["share"] = model, 0, step / steps
                job.used["epochs"] = math.ceil(step * batch / len(train))
            else:
                stale += 1
            if over or stale >= PATIENCE:
                break
    assert best
    return best
