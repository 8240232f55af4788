"""Trains the network for as many steps as its effort allows, with a learning rate that falls to zero at the last."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from autoens.plugin import Array, Job, Network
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
    objective, scaling = train.objective, train.scaling
    layers = Layers(train.rows, train.n_scores, params, rng)
    batch, steps = schedule(job, layers)
    layers.biases[-1].value[:] = scaling.start
    targets = scaling.standardised(train.targets).astype(F)
    weight = (train.relative_weight / batch).astype(F)[:, None]
    plain, places = train.rows.scaled, layers.embedding.places(train.rows)

    best, stale = None, 0
    # A network that sees each row only a few times needs no holding back.
    layers.regularise(min(1.0, (steps * batch / len(train) / FULL_EPOCHS) ** 2), batch)
    checks = set(np.linspace(0, steps, CHECKS + 1).astype(int))
    last = int(job.chosen.get("share", 1.0) * steps) if job.valid is None else steps
    for step, index in enumerate(batches(len(train), batch, rng), 1):
        signals = layers.forward(plain[index], spots := places[index])
        delta = objective.gradient(targets[index], signals.pop(), scaling.unit).astype(F, copy=False)
        if params["robust"] and objective.has_outliers:
            delta = softened(delta)
        rate = params["learning_rate"] * min(step / steps / WARM_UP, 1) * (1 - (step - 1) / steps)
        layers.backward(signals, spots, delta * weight[index], step, rate)
        over = step >= last or (step % 8 == 0 and job.clock.expired())
        if over or (job.stopper and step in checks):
            model = Network(*layers.averaged(), objective.link, scaling.unit, scaling.origin.item())
            if job.stopper is None or job.stopper.improved(step, model.predict(job.stopper.valid.rows)) or not best:
                best, stale, job.chosen["share"] = model, 0, step / steps
                job.used["epochs"] = math.ceil(step * batch / len(train))
            else:
                stale += 1
            if over or stale >= PATIENCE:
                break
    assert best
    return best
