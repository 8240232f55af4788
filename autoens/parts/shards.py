"""Shards that each resemble the whole table, however its rows are sorted into parts.

A part may hold one month or one class, so it cannot serve as a shard. Parts form teams that span the table from end
to end, and a team's rows are dealt to its shards by lot. A shard reads only its own team's parts.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from autoens.core.rows import Array
from autoens.parts.survey import Draw

SHARD_CELLS = 10_000_000
MOST_SHARDS = 256  # past this, shards grow: each is a member of the ensemble and a column for its combiner
TEAM_PARTS = 16
ROWS_TO_JUDGE = 20  # a team may lack a class of which its fair share is fewer rows


@dataclass(frozen=True, eq=False)
class Shard:
    parts: list[int]
    draw: Draw
    rows: float  # expected

    def subsample(self, share: float) -> Shard:
        low, high = self.draw.low, self.draw.high
        return Shard(self.parts, replace(self.draw, high=low + share * (high - low)), share * self.rows)


def shards_needed(cells: int) -> int:
    return min(math.ceil(cells / SHARD_CELLS), MOST_SHARDS)


def deal(counts: Array, n_shards: int, draw: Draw) -> list[Shard]:
    """Share out a draw's rows. `counts` is parts x classes, or one column for a regression."""
    teams = _teams(counts, n_shards, draw.seed)
    sizes = np.array([counts[team].sum() for team in teams])
    extra = np.diff(np.round(sizes.cumsum() / sizes.sum() * (n_shards - len(teams))), prepend=0).astype(int)
    shards = []
    for team, size, more in zip(teams, sizes, extra, strict=True):
        bounds = np.linspace(draw.low, draw.high, more + 2).tolist()
        for low, high in pairwise(bounds):
            shards.append(Shard(team.tolist(), Draw(draw.seed, low, high), size * (high - low)))
    return shards


def _teams(counts: Array, most: int, seed: int) -> list[Array]:
    """As many as can each have a fair share of every class. More teams mean less reading."""
    parts, rng = np.flatnonzero(counts.any(axis=1)), np.random.default_rng(seed)
    n_teams = min(most, len(parts) // TEAM_PARTS)
    while n_teams > 1:
        # Each run of neighbours is dealt out in a fresh order, or one team might get every January.
        turns = np.concatenate([rng.permutation(n_teams) for _ in range(0, len(parts), n_teams)])[: len(parts)]
        teams = [parts[turns == team] for team in range(n_teams)]
        if _are_alike(np.array([counts[team].sum(axis=0) for team in teams])):
            return teams
        n_teams //= 2
    return [parts]


def _are_alike(counts: Array) -> bool:
    fair = counts.mean(axis=0)
    judged = fair >= min(ROWS_TO_JUDGE, fair.max())
    return bool((np.abs(counts[:, judged] / fair[judged] - 1) <= 0.5).all())
