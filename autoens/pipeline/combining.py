"""A recipe's combiner, fitted out with what the plan and the [combiner] table ask for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from autoens.combine.blends import ByLeaf, Clipped, Layer
from autoens.combine.mixture import average_parameters, mixture_weights
from autoens.combine.weighted import Weighted
from autoens.core.blend import Blend, Combiner, LevelOne
from autoens.core.ensemble import Ensemble, Member
from autoens.core.rows import Array
from autoens.core.stopping import row_losses
from autoens.engine.attempt import Attempt
from autoens.pipeline.candidates import candidates_of
from autoens.pipeline.settings import Settings
from autoens.pipeline.stacking import in_layers

if TYPE_CHECKING:
    from autoens.models.trees import Trees

Fitter: TypeAlias = Callable[[LevelOne], Blend]

ROWS_PER_LEAF_WEIGHT = 15
PROBED_ROWS = 500


def combiner_for(settings: Settings, attempts: Sequence[Attempt]) -> Combiner:
    plan, options = attempts[0].plan, settings.recipe.combiner.options
    combiner = settings.combiner(plan.task.kind)
    fit = combiner.fit
    if (weights := _set_weights(settings, attempts)) is not None:
        fit = partial(_with_options, fit, {"weights": weights})
    if options.get("layers"):
        fit = partial(in_layers, layers=options["layers"], finish=fit)
    if plan.partition is not None and "held-out rows" in combiner.needs:
        fit = partial(_by_leaf, fit, plan.partition)
    if options.get("clip") and not plan.task.n_classes:
        fit = partial(_clipped, fit, float(plan.task.y.min()), float(plan.task.y.max()))
    return replace(combiner, fit=fit)


def _set_weights(settings: Settings, attempts: Sequence[Attempt]) -> Array | None:
    """The weights that are not learned, for those candidates that finished."""
    plan, given = attempts[0].plan, settings.recipe.combiner.options.get("weights")
    if settings.averages_parameters:
        parts = np.array([attempt.candidate.subset for attempt in attempts])
        return mixture_weights(plan.sizes[parts], parts >= plan.n_subsets)
    if given is None:
        return None
    names = [candidate.name for candidate in candidates_of(settings.learners(), plan, settings)]
    return np.array([given[names.index(attempt.name)] for attempt in attempts], float)


def _with_options(fit: Fitter, options: dict[str, Any], level: LevelOne) -> Blend:
    return fit(replace(level, options=level.options | options))


def _by_leaf(fit: Fitter, partition: Trees, level: LevelOne) -> ByLeaf:
    """A leaf weighs only as many candidates as its rows can support: those that do best on them."""
    leaves = partition.predict(level.task.rows)[:, 0]
    blends, weights = [], np.zeros((len(partition.leaves), len(level.predictions)))
    for leaf in range(len(weights)):
        rows = np.flatnonzero(leaves == leaf)
        own = level.take(rows) if len(rows) >= ROWS_PER_LEAF_WEIGHT else level
        losses = [row_losses(own.task, predictions).sum() for predictions in own.predictions]
        best = np.sort(np.argsort(losses)[: max(len(own.task) // ROWS_PER_LEAF_WEIGHT, 1)])
        blends.append(fit(own.of(best)))
        weights[leaf, best] = blends[-1].weights
    return ByLeaf(partition, tuple(blends), weights)


def _clipped(fit: Fitter, low: float, high: float, level: LevelOne) -> Clipped:
    return Clipped(fit(replace(level, predictions=level.predictions.clip(low, high))), low, high)


def with_real_shares(blend: Blend, level: LevelOne) -> Blend:
    """A metalearner has no weights. A member's share is then how far the answer moves when that member says nothing."""
    if isinstance(blend, Clipped):
        return replace(blend, blend=with_real_shares(blend.blend, level))
    if not isinstance(blend, Layer):
        return blend
    level = level.sample(PROBED_ROWS)
    answer, moves = level.blended(blend), []
    for member, own in enumerate(level.predictions):
        muted = level.predictions.copy()
        muted[member] = own.mean(axis=0)
        moves.append(np.abs(blend.combine(muted, level.task.rows) - answer).mean())
    shares = np.array(moves) / (sum(moves) or 1) + 1e-9  # never 0, since every member is read
    return replace(blend, weights=shares / shares.sum())


def mixed(members: Sequence[Attempt], blend: Blend) -> Ensemble:
    """The shards' models as one, whose parameters are their mean."""
    counts = [len(member.models) for member in members]
    weights = np.repeat(blend.weights[blend.weights != 0] / counts, counts)
    model = average_parameters([model for member in members for model in member.models], weights)
    return Ensemble((Member(members[0].candidate.learner, (model,)),), Weighted(np.ones(1)))
