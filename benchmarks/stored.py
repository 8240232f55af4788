"""Predictions of a pool of configurations, stored once, so that any blend of them is scored in milliseconds.

    python benchmarks/stored.py ARENA STORE    # resumable

ARENA holds the folders `more`, `data` and `tabarena`. The tables are those of the suites `corpus`, `text` and `wider`,
but for every third of the corpus, which is set aside, and those of TabArena.
Split 1 is used, so that split 0 stays free for reporting.
"""

import argparse
import hashlib
import json
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from arena.tables import load
from threadpoolctl import threadpool_limits

from autoens.combine.pool import pool
from autoens.core.combiner import LevelOne
from autoens.core.ensemble import cost_of
from autoens.core.learner import supports
from autoens.core.task import Task
from autoens.engine.fit import Candidate, FitRequest, Shared, run_fit
from autoens.engine.transforms import LOG_TARGET
from autoens.engine.trial import Trial
from autoens.plans import splits
from autoens.plans.choose import SMALL_TABLE_ROWS
from autoens.plans.plan import Plan
from autoens.registry import registry
from autoens.scoring.choose import resolve_metric
from autoens.search.choice import is_skewed
from autoens.table.prepare import prepare

POOL = json.loads(Path(__file__).with_name("portfolio_pool.json").read_text())
TEST_ROWS = 6000
LEAST_LOG_LOSS = 0.01  # added to a log loss, since one near zero is mostly chance


def learning_tables(arena: Path) -> dict[str, Path]:
    """Each table's folder, by its name."""
    more, first = (pd.read_csv(arena / folder / "manifest.csv") for folder in ("more", "data"))
    corpus = sorted(more.name[more.suite == "corpus"])
    names = [name for at, name in enumerate(corpus) if at % 3 != 2] + list(more.name[more.suite == "text"])
    of_tabarena = set(pd.read_csv(arena / "tabarena" / "published.csv").dataset)
    wider = [name for name in first.name[first.suite == "wider"] if name not in of_tabarena]
    return dict.fromkeys(names, arena / "more") | dict.fromkeys(wider, arena / "data")


def tasks(data: Path, name: str) -> tuple[Plan, Task]:
    """Small tables get all five folds. Two are enough to rank configurations on the others."""
    X, X_test, y, y_test, kind = load(data, name, split=1)
    prepared = prepare(X, y, task=kind)
    task, folds = prepared.task, splits.folds(prepared.task, 5, seed=0)
    test = Task(prepared.schema.encode(X_test), prepared.target.encode(y_test), task.objective).sample(TEST_ROWS)
    small = len(task) <= SMALL_TABLE_ROWS
    return Plan(task, folds if small else folds[:2], "", refit=False, repeatable=small), test


def paths(store: Path, name: str, task: Task) -> dict[int, Path]:
    """The file of each entry of the pool that suits the task."""
    digests = (hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()[:10] for entry in POOL)
    suits = [supports(registry().learners[entry["learner"]].tasks, task.objective) for entry in POOL]
    return {at: store / f"{name}-{digest}.npz" for at, digest in enumerate(digests) if suits[at]}


def collect(store: Path, name: str, data: Path) -> str:
    plan, test = tasks(data, name)
    shared = Shared(plan, registry().learners)
    effort = 0.6 if len(plan.task) <= SMALL_TABLE_ROWS else 1.0  # about what 15 s on two cores give a fit
    for number, path in paths(store, name, plan.task).items():
        if not path.exists():
            entry = POOL[number]
            params = entry["params"] | {LOG_TARGET: is_skewed(plan.task) and number % 2 > 0}
            trial = Trial(Candidate(name, entry["learner"], params, number, effort, repeat=number), plan)
            shared.learners[entry["learner"]].fit.load()
            with threadpool_limits(1):
                started = time.process_time()
                trial.fits = {fold: run_fit(shared, FitRequest(trial.candidate, fold)) for fold in range(plan.n_folds)}
                seconds = (time.process_time() - started) / plan.n_folds
                tested = trial.member().predict(test.rows, test.objective)
            cost = 5 * cost_of(trial.models) / plan.n_folds
            np.savez(path, held_out=trial.held_out, tested=tested, seconds=seconds, cost=cost)
    return name


class Stored:
    """One table's stored predictions."""

    def __init__(self, data: Path, store: Path, name: str) -> None:
        plan, self.test = tasks(data, name)
        stored = {at: np.load(path) for at, path in paths(store, name, plan.task).items()}
        self.name, self.task, self.entries = name, plan.task, list(stored)
        held_out, self.tested, seconds, costs = (np.array([one[key] for one in stored.values()]) for key in stored[0])
        self.seconds = dict(zip(self.entries, seconds, strict=True))
        valid = plan.task.without_columns().take(plan.predicted)
        learners = np.array([POOL[entry]["learner"] for entry in self.entries])
        self.level_one = LevelOne(held_out, valid, resolve_metric(None, valid), {"trim": False}, costs, None, learners)
        self._known = {}
        losses = min((self.test.losses(one) for one in self.tested), key=np.mean)
        self.noise = losses.std() / losses.mean() / np.sqrt(len(losses)) / (2 if self.test.n_classes else 4)

    def log_error(self, entries: list[int]) -> float:
        """The test loss of the blend of these entries, on the scale of the arena's errors."""
        places = tuple(at for at, entry in enumerate(self.entries) if entry in entries)
        if places not in self._known:
            blend = pool(self.level_one.of(np.array(places)))
            loss = self.test.losses(blend.combine(self.tested[[*places]][blend.weights != 0], self.test.rows)).mean()
            self._known[places] = np.log(loss + LEAST_LOG_LOSS) if self.test.n_classes else np.log(loss) / 2
        return self._known[places]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("arena", type=Path)
    parser.add_argument("store", type=Path)
    arguments = parser.parse_args()
    arguments.store.mkdir(exist_ok=True)
    with ProcessPoolExecutor() as workers:
        tables = learning_tables(arguments.arena)
        for done in workers.map(partial(collect, arguments.store), tables, tables.values()):
            print(done, flush=True)
