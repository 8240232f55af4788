"""SuperLearner against scikit-learn's stacking, with the same learners, folds and cores.

    python benchmarks/stacking.py [--cores 1 2]

One core is timed in CPU seconds and two by the clock, after a first fit of each has started its workers.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor, StackingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_limits

import autoens

FOLDS = KFold(5, shuffle=True, random_state=0)
QUICK = [
    ("line", LinearRegression()),
    ("ridge", Ridge(10)),
    ("tree", DecisionTreeRegressor(max_depth=4, max_features=2, random_state=0)),
]
UNEVEN = [*QUICK[:2], ("forest", ExtraTreesRegressor(15, random_state=0))]
CASES = [  # learners, rows, repeats
    ("quick", QUICK, 200, 20),
    ("quick", QUICK, 2_000, 10),
    ("quick", QUICK, 20_000, 4),
    ("quick", QUICK, 100_000, 3),
    ("uneven", UNEVEN, 200, 4),
    ("uneven", UNEVEN, 5_000, 2),
]


def learners_alone(learners: list[Any], X: Any, y: Any) -> None:
    for _, learner in learners:
        for train, valid in FOLDS.split(X):
            clone(learner).fit(X[train], y[train]).predict(X[valid])
        clone(learner).fit(X, y)


def least_seconds(fits: list[Callable[[Any, Any], Any]], rows: int, repeats: int, cores: int) -> list[float]:
    """The fits take turns, so that a busy moment costs each alike."""
    X, y = make_friedman1(rows, noise=1, random_state=0)
    clock = time.process_time if cores == 1 else time.perf_counter

    def seconds(fit: Callable[[Any, Any], Any]) -> float:
        started = clock()
        fit(X, y)
        return clock() - started

    rounds = [[seconds(fit) for fit in fits] for _ in range(repeats + 1)]
    return [min(own) for own in zip(*rounds[1:], strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, nargs="+", default=[1, 2])
    print("| cores | learners | rows | SuperLearner, ms | stacking, ms | ratio | learners alone, ms |")
    print("|---" * 7 + "|")
    for cores in parser.parse_args().cores:
        for name, learners, rows, repeats in CASES:
            fits = [
                autoens.SuperLearnerRegressor(learners, cv=FOLDS, n_jobs=cores).fit,
                StackingRegressor(learners, LinearRegression(positive=True), cv=FOLDS, n_jobs=cores).fit,
                *([partial(learners_alone, learners)] if cores == 1 else []),
            ]
            with threadpool_limits(cores):
                ours, theirs, *alone = least_seconds(fits, rows, repeats, cores)
            times = f"{1000 * ours:,.1f} | {1000 * theirs:,.1f} | {ours / theirs:.2f}"
            print(
                f"| {cores} | {name} | {rows:,} | {times} |", *(f"{1000 * one:,.1f}" for one in alone), "|", flush=True
            )


if __name__ == "__main__":
    main()
