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
    """Score whole recipes, searches and combiners included, in the same outer folds.

    A recipe that gives no model is left out with a warning, and the others are still compared.

    Parameters
    ----------
    X : table of shape (rows, columns)
        As for an estimator's `fit`. It is read once, so one estimator's `column_kinds` apply to all recipes.
    y : array-like of shape (rows,)
    recipes : list or dict
        Each is a name from `autoens recipes`, a TOML file, or one of autoens's estimators. A dict names them.
    task : {"classification", "regression"}, optional
        By default it is that of the first estimator in `recipes`, or else inferred from `y`.
    metric : str, scorer or callable, optional
        Scores the outer folds, and is the metric of each recipe that was given none. See `AutoEnsClassifier`.
    pos_label : label, optional
        Of two classes, the one that a one-class metric is about. See `AutoEnsClassifier`.
    cv : int or splitter, optional
        The outer folds; 5 by default.
    time_budget : float or None, default=60
        Seconds for each fit of a name or a file. An estimator keeps its own.
    sample_weight, groups, time : array-like of shape (rows,), optional
        As for an estimator's `fit`.
    n_jobs : int or None, default=-1
        The cores for each fit of a name or a file. An estimator keeps its own.
    random_state : int, RandomState or None, default=0
        Seeds the outer folds, and each name or file.
    tracking : bool, default=True
        Whether to record each recipe as one MLflow run, with the outer score and the last fold's model.

    Returns
    -------
    Comparison
        `table` has a row for each recipe, best first: its `score` with a 95% interval (`low`, `high`), its paired
        `difference` from the best, and its `seconds`. A Super Learner "a" without a search also has the rows
        "a/discrete" and "a/<learner>". `predictions` holds each one's held-out predictions, for the positions in
        `rows`. `weights` holds a frame of folds x members for each recipe, scaled so that a fold's absolute values sum
        to 1. `notes` says what failed or ran out of time.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from autoens import VoteRegressor, compare
    >>> X, y = make_regression(200, 3, noise=5, random_state=0)
    >>> recipes = {"tree": VoteRegressor(["decision-tree"]), "line": VoteRegressor(["linear"])}
    >>> list(compare(X, y, recipes, cv=3, tracking=False).table.index)
    ['line', 'tree']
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
