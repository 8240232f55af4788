"""`autoens compare` from Python."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from autoens.core.errors import AutoEnsError, AutoEnsWarning
from autoens.estimators.auto import AutoEnsRegressor
from autoens.estimators.base import EnsembleEstimator, seed_of
from autoens.estimators.explicit import Explicit
from autoens.pipeline.comparison import Comparison, compare_recipes
from autoens.pipeline.settings import Settings
from autoens.scoring.choose import scorers_label
from autoens.table.prepare import prepare


def compare(
    X: Any,
    y: Any,
    recipes: Sequence[Any] | Mapping[str, Any],
    *,
    task: str | None = None,
    metric: Any = None,
    pos_label: Any = None,
    cv: Any = None,
    time_budget: float | None = 60,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    n_jobs: int | None = -1,
    random_state: Any = 0,
    tracking: bool = True,
) -> Comparison:
    """Score recipes in the same outer folds: 5, unless `cv` is a count or a splitter.

    A recipe is a name, a file or one of autoens's estimators. `time_budget` is for each fit of a name or a file.
    """
    if isinstance(recipes, str) or not isinstance(recipes, Collection) or not len(recipes):
        raise AutoEnsError(f"recipes must be a list of names, files or estimators, not {recipes!r}")
    named = dict(recipes) if isinstance(recipes, Mapping) else {_name_of(recipe): recipe for recipe in recipes}
    if len(named) < len(recipes):
        raise AutoEnsError("two recipes have the same name; give them as a dict with a name for each")
    seed = seed_of(random_state)

    def settings_of(recipe: Any) -> Settings:
        if isinstance(recipe, str | PathLike):
            recipe = AutoEnsRegressor(time_budget, recipe=recipe, n_jobs=n_jobs, random_state=seed)
        if not isinstance(recipe, EnsembleEstimator):
            raise AutoEnsError(f"a recipe is a name, a file or one of autoens's estimators, not {recipe!r}")
        if isinstance(recipe, Explicit):
            recipe._check_rows(y)
        return replace(recipe._settings(), data_name="table", tracking=tracking)

    settings = {name: settings_of(recipe) for name, recipe in named.items()}
    task = task or next((recipe._task for recipe in named.values() if isinstance(recipe, EnsembleEstimator)), None)
    source = any(own.wants_source for own in settings.values())
    kinds = [own for recipe in named.values() if (own := getattr(recipe, "column_kinds", None))] or [None]
    if any(own != kinds[0] for own in kinds):
        raise AutoEnsError("the recipes share one reading of the table, so their column_kinds must agree")
    if pos_label is None:
        labels = (scorers_label(metric), *(getattr(recipe, "pos_label", None) for recipe in named.values()))
        pos_label = next((label for label in labels if label is not None), None)
    rows = {"weight": sample_weight, "groups": groups, "time": time}
    prepared = prepare(X, y, task=task, kinds=kinds[0], positive=pos_label, source=source, **rows)
    found = compare_recipes(prepared, settings, metric, cv, seed)
    for note in (*prepared.ledger.warnings(), *found.notes):
        warnings.warn(note, AutoEnsWarning, stacklevel=2)
    return found


def _name_of(recipe: Any) -> str:
    return Path(recipe).stem if isinstance(recipe, str | PathLike) else type(recipe).__name__
