"""A recipe's combiner, fitted out with what the plan and the [combiner] table ask for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from autoens.combine.blends import ByLeaf, Clipped, Layer
from autoens.core.blend import Blend
from autoens.core.combiner import Combiner, LevelOne
from autoens.engine.trial import Trial
from autoens.pipeline.setup import Setup
from autoens.pipeline.stacking import in_layers

if TYPE_CHECKING:
    from autoens.models.trees import Trees

type Fitter = Callable[[LevelOne], Blend]

ROWS_PER_LEAF_WEIGHT = 15
PROBED_ROWS = 500


def combiner_for(setup: Setup, trials: Sequence[Trial]) -> Combiner:
    """Give the recipe's combiner, for these finished trials."""
    plan, options = setup.plan, setup.settings.recipe.combiner.options
    combiner = setup.settings.combiner(plan.task.objective)
    fit, weights = combiner.fit, combiner.set_weights(plan, [trial.candidate.subset for trial in trials])
    if "weights" in options:
        given = dict(zip((candidate.name for candidate in setup.candidates), options["weights"], strict=True))
        weights = np.array([given[trial.name] for trial in trials], float)
    if weights is not None:
        fit = partial(_with_options, fit, {"weights": weights})
    if options.get("layers"):
        fit = partial(in_layers, layers=options["layers"], finish=fit)
    if plan.partition is not None and "held-out rows" in combiner.needs:
        fit = partial(_by_leaf, fit, plan.partition)
    if options.get("clip") and (bounds := plan.task.objective.range_of(plan.task)):
        fit = partial(_clipped, fit, *bounds)
    return replace(combiner, fit=fit)


def _with_options(fit: Fitter, options: dict[str, Any], level_one: LevelOne) -> Blend:
    return fit(replace(level_one, options=level_one.options | options))


def _by_leaf(fit: Fitter, partition: Trees, level_one: LevelOne) -> ByLeaf:
    """A leaf weighs only as many candidates as its rows can support: those that do best on them."""
    leaves = partition.predict(level_one.task.rows)[:, 0]
    blends, weights = [], np.zeros((len(partition.leaves), len(level_one.predictions)))
    for leaf in range(len(weights)):
        rows = np.flatnonzero(leaves == leaf)
        own = level_one.take(rows) if len(rows) >= ROWS_PER_LEAF_WEIGHT else level_one
        losses = [own.task.losses(predictions).sum() for predictions in own.predictions]
        best = np.sort(np.argsort(losses)[: max(len(own.task) // ROWS_PER_LEAF_WEIGHT, 1)])
        blends.append(fit(own.of(best)))
        weights[leaf, best] = blends[-1].weights
    return ByLeaf(partition, tuple(blends), weights)


def _clipped(fit: Fitter, low: float, high: float, level_one: LevelOne) -> Clipped:
    return Clipped(fit(replace(level_one, predictions=level_one.predictions.clip(low, high))), low, high)


def with_real_shares(blend: Blend, level_one: LevelOne) -> Blend:
    """A metalearner has no weights. A member's share is then how far the answer moves when that member says nothing."""
    if isinstance(blend, Clipped):
        return replace(blend, blend=with_real_shares(blend.blend, level_one))
    if not isinstance(blend, Layer):
        return blend
    level_one = level_one.sample(PROBED_ROWS)
    answer, moves = level_one.blended(blend), []
    for member, own in enumerate(level_one.predictions):
        muted = level_one.predictions.copy()
        muted[member] = own.mean(axis=0)
        moves.append(np.abs(blend.combine(muted, level_one.task.rows) - answer).mean())
    shares = np.array(moves) / (sum(moves) or 1) + 1e-9  # never 0, since every member is read
    return replace(blend, weights=shares / shares.sum())
