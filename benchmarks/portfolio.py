"""Learn the portfolio, which is the order in which a search tries its first configurations, from stored.py's output.

python benchmarks/portfolio.py choose ARENA STORE     # order them greedily, check, and write the portfolio
python benchmarks/portfolio.py ablate ARENA STORE     # what each learner adds to the blend of the whole pool
"""

import argparse
import itertools
import json
from functools import cache
from pathlib import Path

import numpy as np
from scipy.optimize import nnls
from stored import POOL, Stored, learning_tables

from autoens.core.learner import USUAL_TASKS
from autoens.search.portfolio import COLUMNS, traits

PORTFOLIO = Path(__file__).resolve().parents[1] / "recipes" / "autoens_recipes" / "portfolio.json"
KINDS_OF_TABLE = list(itertools.product(("small", "medium", "large"), USUAL_TASKS, COLUMNS))
UNLIKE = (0.25, 0.3, 0.1)  # a table's weight, for each trait in which it differs
STANDS_FOR_LARGE = 14_000  # rows; none of the tables is large
OVERHEAD = 0.6  # seconds for each fit; an entry also costs a turn in the queue and time at prediction
LENGTH, CHECKED_SECONDS = 18, 5  # the second is for one fit of each entry, as in 15 s on two cores
LUCK = 0.1  # in standard errors; to lead the blend of the whole pool by more is chance
# Plain tables open with these entries of the pool, learned with the real blend on the 32 tables of the first suites.
# Orders from the quick stand-in alone did worse on the tables set aside.
FIRST = {"small": [0, 6, 22, 14, 18, 1, 26], "medium": [0, 7, 14, 23, 6, 15, 26], "large": [0, 23, 14, 7]}
RIDGE, LEAST_ERROR = 5, 0.01  # in rows; and as a share of the error of no skill


@cache
def moments(table: Stored) -> list[np.ndarray]:
    """The products of the candidates' errors, held out and on the test rows, as shares of the error of no skill."""
    pairs = (table.level_one.predictions, table.level_one.task), (table.tested, table.test)
    errors = [
        (each - task.targets).reshape(len(each), -1) / np.linalg.norm(task.targets - task.base_rate)
        for each, task in pairs
    ]
    return [own @ own.T for own in errors]


def quick_error(table: Stored, entries: list[int]) -> float:
    """The log test error of the best convex blend by squared error. It is a quick stand-in for the real blend."""
    places = [at for at, entry in enumerate(table.entries) if entry in entries]
    held_out, tested = (own[np.ix_(places, places)] for own in moments(table))
    ridge = RIDGE * held_out.diagonal().min() / len(table.level_one.task) + 1e-9
    root = np.linalg.cholesky(held_out + ridge * np.eye(len(places)))
    weights = nnls(root.T, np.linalg.solve(root, np.ones(len(places))))[0]
    return np.log(weights @ tested @ weights / weights.sum() ** 2 + LEAST_ERROR) / (1 if table.test.n_classes else 2)


def greedy(tables: list[Stored], kind: tuple[str, ...]) -> list[int]:
    """Each next entry is the one that removes the most regret per second. The first is linear, for an early model."""
    weights = np.ones(len(tables))
    for at, table in enumerate(tables):
        size, *others = traits(table.task)
        size = "large" if kind[0] == "large" and len(table.task) > STANDS_FOR_LARGE else size
        weights[at] = np.where(np.array([size, *others]) == kind, 1, UNLIKE).prod()
    usable = sorted({entry for table in tables if traits(table.task)[1] == kind[1] for entry in table.entries})
    seconds = {
        entry: np.average([table.seconds.get(entry, 0) for table in tables], weights=weights) for entry in usable
    }
    best = np.array([quick_error(table, table.entries) for table in tables])
    noise = np.array([table.noise for table in tables])

    def regret(entries: list[int]) -> float:
        """Past a table's noise it grows slowly, so that no one table decides."""
        behind = np.array([quick_error(table, entries) for table in tables]) - best
        return weights @ np.arcsinh(np.maximum(behind / noise, -LUCK))

    chosen = [0]
    while len(chosen) < LENGTH:
        before, rest = regret(chosen), [entry for entry in usable if entry not in chosen]
        chosen.append(max(rest, key=lambda entry: (before - regret([*chosen, entry])) / (seconds[entry] + OVERHEAD)))
    return list(dict.fromkeys([*(FIRST[kind[0]] if kind[2] == COLUMNS[0] else ()), *chosen]))[:LENGTH]


def check(tables: list[Stored]) -> str:
    """Errors of the real blend on tables left out of the choice, over those of random orders."""
    rng, ratios = np.random.default_rng(0), []

    def error(table: Stored, order: list[int]) -> float:
        in_time = np.cumsum([table.seconds[entry] for entry in order]) <= CHECKED_SECONDS
        return table.log_error([order[0], *itertools.compress(order, in_time)])

    for table in tables:
        order = greedy([other for other in tables if other is not table], traits(table.task))
        random = [error(table, [0, *rng.permutation(table.entries[1:])]) for _ in range(4)]
        ratios.append(error(table, order) - np.mean(random))
    mean, median, wins = np.exp(np.mean(ratios)), np.exp(np.median(ratios)), np.sum(np.less(ratios, 0))
    return f"on tables left out: mean {mean:.3f}, median {median:.3f}, {wins} wins of {len(ratios)}"


def choose(tables: list[Stored]) -> None:
    configurations = ",\n  ".join(map(json.dumps, POOL))
    orders = ",\n  ".join(f'"{", ".join(kind)}": {greedy(tables, kind)}' for kind in KINDS_OF_TABLE)
    PORTFOLIO.write_text(f'{{\n "configurations": [\n  {configurations}\n ],\n "orders": {{\n  {orders}\n }}\n}}\n')
    print(check(tables), flush=True)


def ablate(tables: list[Stored]) -> None:
    for learner in dict.fromkeys(entry["learner"] for entry in POOL):
        others = [at for at, entry in enumerate(POOL) if entry["learner"] != learner]
        changes = np.array([table.log_error(others) - table.log_error(table.entries) for table in tables])
        print(f"without {learner}: mean {np.exp(changes.mean()):.4f}, worst {np.exp(changes.max()):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["choose", "ablate"])
    parser.add_argument("arena", type=Path)
    parser.add_argument("store", type=Path)
    arguments = parser.parse_args()
    step = {"choose": choose, "ablate": ablate}[arguments.step]
    step([Stored(data, arguments.store, name) for name, data in learning_tables(arguments.arena).items()])
