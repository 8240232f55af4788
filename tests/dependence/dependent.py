"""Tables whose rows depend on each other, and a repeatable fit that is quick and can memorise."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import autoens

MEMORISER = """
learners = [{ name = "extra-trees", params = { n_estimators = 30 } }, { name = "engineered", effort = 0.1 }, "linear"]
plan = { folds = 5 }
"""
SEARCH = """
learners = ["linear", { name = "lightgbm", params = { rounds = 60, learning_rate = 0.2 } }]
search = { trials = 8, tune = false }
"""
QUIETLY = ("--recipe", "recipe.toml", "--budget", "inf", "--jobs", 1, "--no-tracking")


def recipe(text=MEMORISER):
    Path("recipe.toml").write_text(text)
    return "recipe.toml"


def fitted(X, y, text=MEMORISER, **roles):
    kind = autoens.AutoEnsRegressor if np.asarray(y).dtype.kind == "f" else autoens.AutoEnsClassifier
    with warnings.catch_warnings(action="ignore", category=autoens.AutoEnsWarning):
        return kind(None, recipe=recipe(text), n_jobs=1, tracking=False).fit(X, y, **roles)


def holds(model, truth, population="like training"):
    return model.cv_scores_.low[population] <= truth <= model.cv_scores_.high[population]


def visits(seed=0, spread=0.3, columns=5):
    """Six visits for each of 200 patients. Nothing can be predicted of a new patient."""
    rng, who = np.random.default_rng(seed), np.arange(200).repeat(6)
    X = pd.DataFrame(rng.normal(size=(200, columns))[who] + spread * rng.normal(size=(1200, columns))).add_prefix("x")
    return X, rng.normal(size=200)[who] + 0.4 * rng.normal(size=1200) > 0, who


def days(numbers):
    return pd.Timestamp("2022-01-01") + pd.to_timedelta(numbers, "D")


def panel(seed=0, stores=8):
    """Two and a half years of each store's sales, each on a trend of its own, with a noise of 3."""
    rng = np.random.default_rng(seed)
    day, store = np.divmod(np.arange(913 * stores), stores)
    X = pd.DataFrame(
        {"store": [f"S{one}" for one in store], "date": days(day), "promo": rng.integers(2, size=len(day))}
    )
    trend = rng.normal(100, 20, stores)[store] + rng.normal(0.1, 0.05, stores)[store] * day
    y = trend + 10 * np.sin(2 * np.pi * day / 365) + 5 * (day % 7 > 4) + 8 * X.promo + rng.normal(0, 3, len(day))
    return X, y, day < 730
