"""Keeps a finished search in its model, and takes it up again."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from autoens.core.errors import AutoEnsError
from autoens.core.link import linked
from autoens.core.run import Outcome
from autoens.engine.trial import Trial
from autoens.pipeline.setup import Setup
from autoens.store.archive import holds_foreign_code
from autoens.store.search_state import Sealed, SearchState
from autoens.table.encoding.schema import Schema

if TYPE_CHECKING:
    from autoens.pipeline.conclusion import Conclusion
    from autoens.pipeline.trials import Trials


def search_state(setup: Setup, trials: Trials, found: Conclusion, slots: int) -> SearchState | None:
    """Give what the model must keep; None unless its members are whole trials of a search."""
    plan, candidates = setup.plan, tuple(trial.candidate for trial in trials.outcomes)
    whole = all(len(member.fits) == plan.n_fits for member in found.members)
    recipe = setup.settings.recipe
    if not (recipe.search and whole) or recipe.distil or found.stand_in or holds_foreign_code(candidates):
        return None
    fits = [[member.fits[fit] for fit in range(plan.n_fits)] for member in found.members]
    scores = (plan.task.objective.scores_of(np.concatenate([fit.held_out for fit in own])) for own in fits)
    return SearchState(
        setup.identity,
        setup.settings.seed,
        setup.settings.core_seconds(slots),
        candidates,
        tuple(tuple(replace(fit, model=None, held_out=np.empty(0)) for fit in own) for own in fits),  # type: ignore[arg-type]
        tuple(Sealed.of(own, plan.task.digest) for own in scores),
    )


def check_warm_start(setup: Setup, schema: Schema) -> None:
    """Refuse to go on with a search that was of another table or had other settings."""
    if (earlier := setup.settings.earlier) and earlier.search:
        changed = [part for part, value in setup.identity.items() if earlier.search.identity[part] != value]
        if changed := changed + ["names of the columns"] * (schema.names != earlier.schema.names):
            raise AutoEnsError(f"cannot go on with the earlier search: the {changed[0]} changed; fit afresh instead")


def earlier_trials(setup: Setup) -> dict[Trial, Outcome]:
    """Give the trials of the search that is taken up, if any. Only the members have their fits."""
    if not ((earlier := setup.settings.earlier) and (state := earlier.search)):
        return {}
    plan = setup.plan
    trials = {candidate.name: Trial(candidate, plan) for candidate in state.candidates}
    for member, fits, scores in zip(earlier.ensemble.members, state.fits, state.scores, strict=True):
        trial = trials[member.name]
        predictions = linked(scores.opened(plan.task.digest), plan.task.objective.link)
        parts = np.split(predictions, np.cumsum([len(trial.valid_rows(fold)) for fold in range(plan.n_folds)]))
        # The file holds either the refit or the fold models.
        first = plan.n_folds if plan.refit and len(member.models) == 1 else 0
        models = dict(enumerate(member.models, first))
        trial.fits = {
            at: replace(fit, model=models.get(at), held_out=parts[at])  # type: ignore[arg-type]
            for at, fit in enumerate(fits)
        }
    return dict(zip(trials.values(), earlier.summary.outcomes, strict=True))
