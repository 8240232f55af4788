"""Trains the network for as many steps as its effort allows, with a learning rate that falls to zero at the last."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from autoens.plugin import Array, Job, Network
from autoens_plugins.descent import F, softened
from autoens_plugins.descent.optimisers import WIDEST_ROTATED
from autoens_plugins.descent.whitening import whitening
from autoens_plugins.network.layers import Layers

CHECKS = 10  # of the validation rows, in a fit
STEPS_PER_CLOCK_CHECK = 8
WARM_UP = 0.04  # the share of the steps over which the learning rate rises
FEWEST_STEPS, FEWEST_WANTED_STEPS = 30, 200  # however small the effort, and however small the table
FULL_EPOCHS = 50  # dropout and weight decay reach their full strength at this many epochs
USUAL_EFFORT = 10.0  # seconds, for a job that sets no effort
SMALL_BATCH, USUAL_BATCH, USUAL_BATCHES = 64, 128, 8  # batches start within these sizes, aiming at 8 per epoch
ENOUGH_STEPS, LARGEST_BATCH, FEWEST_BATCHES = 2500, 1024, 16  # they double from this many steps, up to these limits
# The cost model, in seconds of one typical core. The search measures the machine's real pace and corrects for it.
SECONDS_PER_PRODUCT, SECONDS_PER_INPUT, SECONDS_PER_UNIT = 8e-11, 5e-9, 1.5e-9  # for each row
SECONDS_PER_STEP, SECONDS_PER_LAYER, SECONDS_PER_WEIGHT, SECONDS_PER_EMBEDDED = 6e-5, 2e-5, 1e-9, 2e-9  # for each step


def batches(count: int, size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield the row indices of full batches without end, reshuffled for each epoch."""
    while True:
        yield from rng.permutation(count)[: count - count % size].reshape(-1, size)


def schedule(job: Job, layers: Layers) -> tuple[int, int]:
    """The batch size and the number of steps. Batches grow when that still leaves enough steps."""
    shapes, effort = list(itertools.pairwise(layers.sizes)), job.effort or USUAL_EFFORT
    per_row = sum(a * b for a, b in shapes) * SECONDS_PER_PRODUCT + layers.sizes[0] * SECONDS_PER_INPUT
    per_row += sum(layers.sizes[1:]) * SECONDS_PER_UNIT
    per_step = SECONDS_PER_STEP + layers.table.value.size * SECONDS_PER_EMBEDDED
    per_step += sum(
        SECONDS_PER_LAYER + a * b * (SECONDS_PER_WEIGHT + SECONDS_PER_PRODUCT * a * (a <= WIDEST_ROTATED))
        for a, b in shapes
    )
    effort = max(effort - CHECKS * len(job.valid or ()) * per_row * 0.5, effort / 2)  # less the validation checks
    batch = min(len(job.train), int(np.clip(len(job.train) // USUAL_BATCHES, SMALL_BATCH, USUAL_BATCH)))
    while True:
        wanted = max(job.params["epochs"] * len(job.train) // batch, FEWEST_WANTED_STEPS)
        steps = max(min(wanted, int(effort / (per_step + batch * per_row))), FEWEST_STEPS)
        if "epochs" in job.exact:
            steps = max(job.params["epochs"] * len(job.train) // batch, 1)
        if steps < ENOUGH_STEPS or batch >= min(LARGEST_BATCH, len(job.train) // FEWEST_BATCHES):
            return batch, steps
        batch *= 2


def fit(job: Job) -> Network:
    """Train the network, and keep the averaged weights of its best validation check."""
    train, params, rng = job.train, job.params, np.random.default_rng(job.seed)
    objective, scaling = train.objective, train.scaling
    layers = Layers(train.rows, train.n_scores, params, rng)
    batch, steps = schedule(job, layers)
    layers.biases[-1].value[:] = scaling.start
    targets = scaling.standardised(train.targets).astype(F)
    weight = (train.relative_weight / batch).astype(F)[:, None]
    plain, places = train.rows.scaled, layers.embedding.places(train.rows)
    if (mixing := whitening(train, plain, params["whitening"])) is not None:
        plain = plain @ mixing

    best, stale = None, 0
    # A network that sees each row only a few times needs little regularisation.
    layers.regularise(min(1.0, (steps * batch / len(train) / FULL_EPOCHS) ** 2), batch)
    checks = set(np.linspace(0, steps, CHECKS + 1).astype(int))
    last = int(job.chosen.get("share", 1.0) * steps) if job.valid is None else steps
    for step, index in enumerate(batches(len(train), batch, rng), 1):
        activations = layers.forward(plain[index], batch_places := places[index])
        delta = objective.gradient(targets[index], activations.pop(), scaling.unit).astype(F, copy=False)
        if params["robust"] and objective.has_outliers:
            delta = softened(delta)
        rate = params["learning_rate"] * min(step / steps / WARM_UP, 1) * (1 - (step - 1) / steps)
        layers.backward(activations, batch_places, delta * weight[index], step, rate)
        over = step >= last or (step % STEPS_PER_CLOCK_CHECK == 0 and job.clock.expired())
        if over or (job.stopper and step in checks):
            model = Network(
                *layers.averaged(mixing), objective.link, scaling.unit, scaling.origin.item(), params["softness"]
            )
            if job.stopper is None or job.stopper.improved(step, model.predict(job.stopper.valid.rows)) or not best:
                best, stale, job.chosen["share"] = model, 0, step / steps
                job.used["epochs"] = math.ceil(step * batch / len(train))
            else:
                stale += 1
            if over or stale >= params["patience"]:
                break
    assert best
    return best
