"""The network as it is trained: its forward and backward passes."""

import itertools
from typing import Any

import numpy as np

from autoens.plugin import Array, Embedding, Rows, embed
from autoens_plugins.descent import F, compiled
from autoens_plugins.descent.embedding import Waves, blank_embedding
from autoens_plugins.descent.optimisers import Parameter

GATE_SPEED, GATE_DECAY = 3.0, 0.04  # as shares of the other parameters' learning rate and decay
OUTPUT_START, EMBEDDING_START = 0.1, 0.1  # scales of the initial weights, small so that predictions start near the bias
MASK_OFFSETS = 257  # dropout masks are windows on one random block, which is far cheaper than drawing each


@compiled
def _activate(activation: Array, bias: Array, kept: Array) -> None:
    for row in range(len(activation)):
        for j in range(len(bias)):
            activation[row, j] = max(activation[row, j] + bias[j], F(0)) * kept[row, j]


@compiled
def _pass_back(delta: Array, activation: Array, factor: float) -> Array:
    """Backpropagate `delta` through ReLU and dropout, in place. Returns the bias's gradient."""
    total = np.zeros(delta.shape[1], np.float32)
    for row in range(len(delta)):
        for j in range(len(total)):
            delta[row, j] *= F(factor) if activation[row, j] > 0 else F(0)
            total[j] += delta[row, j]
    return total


class Layers:
    """A ReLU network on gated inputs and embeddings, with the optimiser's state."""

    def __init__(self, rows: Rows, outputs: int, params: dict[str, Any], rng: np.random.Generator) -> None:
        self.rng, self.params, self.embedding = rng, params, blank_embedding(rows, params["embedding"])
        self.waves, self.plain_width = Waves(self.embedding, params["roughness"]), rows.scaled.shape[1]
        self.sizes = [self.plain_width + len(self.embedding.columns) * self.embedding.table.shape[1]]
        self.sizes += [params["width"]] * params["depth"] + [outputs]
        last = params["depth"]
        self.weights = [
            Parameter(rng.normal(size=(a, b)) / np.sqrt(a) * (OUTPUT_START if at == last else 1), rotated=True)
            for at, (a, b) in enumerate(itertools.pairwise(self.sizes))
        ]
        self.biases = [Parameter(np.zeros(size)) for size in self.sizes[1:]]
        self.table = Parameter(rng.normal(size=self.embedding.table.shape) * EMBEDDING_START)
        # A factor for each input, which learns quickly to shut out those that are noise (Holzmüller et al. 2024).
        self.gates = Parameter(np.ones(self.sizes[0]), speed=GATE_SPEED)
        self._ungated = np.empty(0, F)  # of the latest `forward`, for `backward`

    def regularise(self, strength: float, batch: int) -> None:
        """Set dropout and weight decay to this share of their parameters. Call it before `forward`."""
        self.keep = 1 - strength * self.params["dropout"]
        self.masks = ((self.rng.random((batch + MASK_OFFSETS, self.params["width"])) < self.keep) / self.keep).astype(F)
        for parameter in (*self.weights, self.table):
            parameter.decay = strength * self.params["weight_decay"]
        self.gates.decay = GATE_DECAY * self.table.decay

    def forward(self, plain: Array, places: Array) -> list[Array]:
        """Each layer's input, then the scores, with dropout."""
        self._ungated = embed(plain, places, self.waves.table(self.table.value))
        activations = [self._ungated * self.gates.value]
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            activations.append(activations[-1] @ weights.value)
            _activate(activations[-1], bias.value, self.masks[self.rng.integers(MASK_OFFSETS) :])
        return [*activations, activations[-1] @ self.weights[-1].value + self.biases[-1].value]

    def backward(self, activations: list[Array], places: Array, delta: Array, *schedule: Any) -> None:
        """Update every parameter, given the loss's gradient with respect to the scores."""
        self.biases[-1].update(delta.sum(axis=0), *schedule)
        for layer in reversed(range(len(self.weights))):
            weights, gradient = self.weights[layer], activations[layer].T @ delta
            delta = delta @ weights.value.T
            weights.update(gradient, *schedule)
            if layer:
                self.biases[layer - 1].update(_pass_back(delta, activations[layer], 1 / self.keep), *schedule)
        if places.shape[1]:
            d_embedded = delta[:, self.plain_width :] * self.gates.value[self.plain_width :]
            self.table.update(self.waves.gradient(d_embedded, places), *schedule)
        self.gates.update(np.einsum("ri,ri->i", delta, self._ungated), *schedule)

    def averaged(self) -> tuple[Embedding, tuple[Array, ...], tuple[Array, ...]]:
        """The running averages of the embedding, weights and biases, with the gates folded into the first layer."""
        weights, biases = (tuple(part.average.copy() for part in parts) for parts in (self.weights, self.biases))
        weights[0][:] *= self.gates.average[:, None]
        return self.waves.embedding(self.table.average), weights, biases
