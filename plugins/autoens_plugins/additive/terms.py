"""The terms of an additive model, in groups that share a prior variance."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from autoens.plugin import Array, Embedding, Rows, Task, embed
from autoens_plugins.descent import F
from autoens_plugins.descent.embedding import KNOTS, blank_embedding

INTERCEPT, SLOPE, CURVE, LEVELS = range(4)
MOST_LEVELS, FEWEST_WAVES = 60, 2
CURVES_SHARE = 0.6  # of the terms
RELEVANCE_ROWS = 2000


def _most_relevant(task: Task, count: int) -> Array:
    """The scaled numbers that are most correlated with the target."""
    sample = task.sample(RELEVANCE_ROWS)
    scaled = sample.rows.scaled
    relevance = np.abs(sample.centred().T @ scaled).max(axis=0) / (scaled.std(axis=0) + 1e-6)
    return np.sort(np.argsort(-relevance)[:count])


@dataclass(frozen=True)
class Terms:
    """An intercept, then slopes, then for each embedded column the terms that its `basis` maps to the table."""

    slopes: Array  # columns of `rows.scaled`
    blank: Embedding
    bases: list[Array]  # entries x terms, for each column of `blank`

    @classmethod
    def choose(cls, task: Task, waves: int, damping: float, most: int) -> Terms:
        """At most about `most` terms. A table too wide for that gets fewer waves and levels, and then fewer slopes."""
        slopes, blank = _most_relevant(task, most // 2), blank_embedding(task.rows, 1)
        curves, sizes, room = len(blank.knots), np.diff(blank.starts), most - len(slopes)
        waves = min(waves, int(CURVES_SHARE * most) // max(curves, 1), room // max(curves, 1))
        frequencies = np.arange(1, waves + 1) if waves >= FEWEST_WAVES else np.empty(0)
        wave = np.cos(np.pi * np.outer(np.linspace(0, 1, KNOTS), frequencies)) / frequencies**damping
        wave = np.pad(wave, ((1, 0), (0, 0))).astype(F)  # a missing number has no place on the curve
        room -= curves * len(frequencies)
        levels = max(count for count in range(MOST_LEVELS + 1) if np.minimum(sizes[curves:], count).sum() <= room)
        return cls(
            slopes, blank, [wave] * curves + [np.eye(size, min(size, levels), dtype=F) for size in sizes[curves:]]
        )

    @cached_property
    def kinds(self) -> Array:
        """What each group is."""
        curves = len(self.blank.knots)
        return np.repeat([INTERCEPT, SLOPE, CURVE, LEVELS], [1, len(self.slopes), curves, len(self.bases) - curves])

    @cached_property
    def groups(self) -> Array:
        """Each term's group."""
        sizes = [1] * (1 + len(self.slopes)) + [basis.shape[1] for basis in self.bases]
        return np.repeat(np.arange(len(sizes)), sizes)

    def design(self, rows: Rows) -> Array:
        """Give rows x terms."""
        places, none = self.blank.places(rows) - self.blank.starts[:-1].astype(F), np.empty((len(rows), 0), F)
        embedded = (
            embed(none, np.ascontiguousarray(places[:, [at]]), np.vstack([basis, basis[-1:]]))
            for at, basis in enumerate(self.bases)
        )
        return np.hstack([np.ones((len(rows), 1), F), rows.scaled[:, self.slopes], *embedded])

    def layer(self, coefficients: Array, width: int) -> tuple[Embedding, Array]:
        """The same function, but for its intercept, as an embedding and a layer over `width` scaled numbers."""
        outputs, first = coefficients.shape[1], 1 + len(self.slopes)
        weights = np.zeros((width, outputs))
        weights[self.slopes] = coefficients[1:first]
        table = [basis @ coefficients[self.groups == at] for at, basis in enumerate(self.bases, first)]
        embedding = replace(self.blank, table=np.vstack([*table, np.zeros(outputs)]).astype(F))
        return embedding, np.vstack([weights, *[np.eye(outputs)] * len(self.bases)]).astype(F)
