"""scikit-learn's multilayer perceptron, an epoch at a time."""

from typing import Any

import numpy as np
from sklearn import neural_network

from autoens.plugin import Job, Network, Task
from autoens_plugins.classics.common import USUAL_EFFORT, affordable, sklearn_class

MOST_ROWS = 200_000
FEWEST_EPOCHS = 10
PATIENCE = 10  # epochs without improvement
# The cost model of one epoch, in seconds of one typical core. Each row pays for each weight.
SECONDS_PER_EPOCH, SECONDS_PER_ROW, SECONDS_PER_WEIGHT = 1e-3, 2e-6, 3e-10


def fit(job: Job) -> Network:
    """Fit the perceptron, and keep its best epoch."""
    params = job.params
    weights = params["width"] * (job.train.rows.layout.dense_width + params["width"] * (params["depth"] - 1))
    seconds_per_row = SECONDS_PER_ROW + SECONDS_PER_WEIGHT * weights
    train = affordable(job, 1 / (FEWEST_EPOCHS * seconds_per_row), 1, MOST_ROWS)
    most = int((job.effort or USUAL_EFFORT) / (SECONDS_PER_EPOCH + len(train) * seconds_per_row))
    epochs = int(job.chosen.get("epochs", job.adapted("epochs", min(params["epochs"], max(most, FEWEST_EPOCHS)))))
    model = sklearn_class(neural_network, "MLP", train)(
        hidden_layer_sizes=[params["width"]] * params["depth"],
        alpha=params["alpha"],
        learning_rate_init=params["learning_rate"],
        random_state=np.random.RandomState(job.seed),  # an integer seed would give every epoch the same order
    )
    y = train.scaling.standardised(train.y).astype(train.y.dtype)
    classes = {"classes": np.arange(train.n_classes)} if train.n_classes else {}
    weight = None if train.weight is None else train.relative_weight
    best = None
    for epoch in range(1, epochs + 1):
        network = _as_network(model.partial_fit(train.rows.dense, y, sample_weight=weight, **classes), train)
        if job.valid is None or job.stopper is None or job.stopper.improved(epoch, network.predict(job.valid.rows)):
            best, job.chosen["epochs"], job.used["epochs"] = network, epoch, epoch
        if epoch - job.chosen.get("epochs", 0) >= PATIENCE or job.clock.expired():
            break
    return best or network


def _as_network(model: Any, train: Task) -> Network:
    weights, biases = (tuple(part.astype(np.float32) for part in parts) for parts in (model.coefs_, model.intercepts_))
    return Network(None, weights, biases, train.objective.link, train.scaling.unit, train.scaling.origin.item())
