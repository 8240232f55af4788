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
def _activate(activation: Array, bias: Array, kept: Array, softness: float) -> Array:
    """Apply the bias, `autoens.models.network.rectify` and dropout, in place. Returns the slopes."""
    slopes = np.empty_like(activation)
    for row in range(len(activation)):
        for j in range(len(bias)):
            x = activation[row, j] + bias[j]
            sign = x / np.sqrt(x * x + F(softness * softness)) if softness else F(1) if x > 0 else F(-1)
            gate = F(0.5) * kept[row, j] * (F(1) + sign)
            activation[row, j], slopes[row, j] = x * gate, gate * (F(1) + sign * (F(1) - sign))
    return slopes


@compiled
def _pass_back(delta: Array, slopes: Array) -> Array:
    """Backpropagate `delta` through the activation and dropout, in place. Returns the bias's gradient."""
    total = np.zeros(delta.shape[1], np.float32)
    for row in range(len(delta)):
        for j in range(len(total)):
            delta[row, j] *= slopes[row, j]
            total[j] += delta[row, j]
    return total


class Layers:
    """A network on gated inputs and embeddings, with the optimiser's state."""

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
        self._slopes: list[Array] = []  # likewise

    def regularise(self, strength: float, batch: int) -> None:
        """Set dropout and weight decay to this share of their parameters. Call it before `forward`."""
        keep = 1 - strength * self.params["dropout"]
        self.masks = ((self.rng.random((batch + MASK_OFFSETS, self.params["width"])) < keep) / keep).astype(F)
        for parameter in (*self.weights, self.table):
            parameter.decay = strength * self.params["weight_decay"]
        self.gates.decay = GATE_DECAY * self.table.decay

    def forward(self, plain: Array, places: Array) -> list[Array]:
        """Each layer's input, then the scores, with dropout."""
        self._ungated = embed(plain, places, self.waves.table(self.table.value))
        activations, self._slopes = [self._ungated * self.gates.value], []
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            activations.append(activations[-1] @ weights.value)
            kept = self.masks[self.rng.integers(MASK_OFFSETS) :]
            self._slopes.append(_activate(activations[-1], bias.value, kept, float(self.params["softness"])))
        return [*activations, activations[-1] @ self.weights[-1].value + self.biases[-1].value]

    def backward(self, activations: list[Array], places: Array, delta: Array, *schedule: Any) -> None:
        """Update every parameter, given the loss's gradient with respect to the scores."""
        self.biases[-1].update(delta.sum(axis=0), *schedule)
        for layer in reversed(range(len(self.weights))):
            weights, gradient = self.weights[layer], activations[layer].T @ delta
            delta = delta @ weights.value.T
            weights.update(gradient, *schedule)
            if layer:
                self.biases[layer - 1].update(_pass_back(delta, self._slopes[layer - 1]), *schedule)
        if places.shape[1]:
            d_embedded = delta[:, self.plain_width :] * self.gates.value[self.plain_width :]
            self.table.update(self.waves.gradient(d_embedded, places), *schedule)
        self.gates.update(np.einsum("ri,ri->i", delta, self._ungated), *schedule)

    def averaged(self, mixing: Array | None) -> tuple[Embedding, tuple[Array, ...], tuple[Array, ...]]:
        """The running averages of the embedding, weights and biases.

        The gates are folded into the first layer, and so is the `mixing` that the plain inputs went through.
        """
        weights, biases = (tuple(part.average.copy() for part in parts) for parts in (self.weights, self.biases))
        weights[0][:] *= self.gates.average[:, None]
        if mixing is not None:
            weights[0][: len(mixing)] = mixing @ weights[0][: len(mixing)]
        return self.waves.embedding(self.table.average), weights, biases
