"""Learn the portfolio: the order in which the search tries its first configurations.

    python benchmarks/portfolio.py collect DATA STORE    # fit a pool of configurations; resumable
    python benchmarks/portfolio.py choose DATA STORE     # order them greedily, check, and write the portfolio
    python benchmarks/portfolio.py ablate DATA STORE     # what each learner adds to the blend of the whole pool

DATA is the arena's folder of tables. Split 1 is used, so that split 0 stays free for reporting.
"""

import argparse
import hashlib
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from arena.tables import load
from threadpoolctl import threadpool_limits

from autoens.combine.pool import pool
from autoens.core.combiner import LevelOne
from autoens.core.ensemble import Member, cost_of
from autoens.core.task import Task
from autoens.engine.fit import Candidate, FitRequest, Shared, run_fit
from autoens.engine.transforms import LOG_TARGET
from autoens.engine.trial import Trial
from autoens.plans import splits
from autoens.plans.plan import Plan
from autoens.recipe import load_recipe
from autoens.registry import registry
from autoens.scoring.choose import resolve_metric
from autoens.search.search import is_skewed
from autoens.table.prepare import prepare

HERE = Path(__file__).resolve().parent
PORTFOLIO = HERE.parent / "recipes" / "autoens_recipes" / "portfolio.json"
POOL = json.loads((HERE / "portfolio_pool.json").read_text())
SEARCHED = [learner.name for learner in load_recipe("default").learners]
SMALL_ROWS = 2500
HUGE_ROWS = 50_000
# The most rows that each list is for, and the fewest of the tables that it is learned on: few tables are huge.
BANDS = ((SMALL_ROWS, 0), (HUGE_ROWS, SMALL_ROWS), (None, 20_000))
OVERHEAD = 0.8  # each entry also costs a turn in the queue and time at prediction
TEST_ROWS = 4000
LENGTH = 16
FIRST = {"learner": "linear", "params": {}}  # always first, so that a model is ready early


def tasks(data: Path, name: str) -> tuple[Plan, Task]:
    """Small tables get all five folds. One is enough to rank configurations on the others."""
    X, X_test, y, y_test, kind = load(data, name, split=1)
    prepared = prepare(X, y, task=kind)
    task, folds = prepared.task, splits.folds(prepared.task, 5, seed=0)
    test = Task(prepared.schema.encode(X_test), prepared.target.encode(y_test), task.objective).sample(TEST_ROWS)
    return Plan(task, folds if len(task) <= SMALL_ROWS else folds[:1], "", refit=False), test


def path_of(store: Path, name: str, entry: dict) -> Path:
    return store / f"{name}-{hashlib.sha256(json.dumps(entry, sort_keys=True).encode()).hexdigest()[:10]}.npz"


def collect(data: Path, store: Path, names: list[str]) -> None:
    store.mkdir(exist_ok=True)
    for name in names:
        plan, test = tasks(data, name)
        shared = Shared(plan, registry().learners)
        # About what a fit gets from a budget of 15 s on two cores.
        effort = 0.45 if len(plan.task) <= SMALL_ROWS else 0.9 if len(plan.task) <= HUGE_ROWS else 2.0
        for number, entry in enumerate(POOL):
            if not (path := path_of(store, name, entry)).exists():
                params = entry["params"] | {LOG_TARGET: is_skewed(plan.task) and number % 2 > 0}
                trial = Trial(Candidate(name, entry["learner"], params, number, effort), plan)
                shared.learners[entry["learner"]].fit.load()
                started = time.process_time()
                with threadpool_limits(1):
                    trial.fits = {
                        fold: run_fit(shared, FitRequest(trial.candidate, fold)) for fold in range(plan.n_folds)
                    }
                    seconds = (time.process_time() - started) / plan.n_folds
                    tested = Member(name, trial.models).predict(test.rows, test.objective)
                cost = 5 * cost_of(trial.models) / plan.n_folds
                np.savez(path, held_out=trial.held_out, tested=tested, seconds=seconds, cost=cost)
        print(name, flush=True)


class Results:
    """One table's stored predictions, which score any list of configurations in milliseconds."""

    def __init__(self, data: Path, store: Path, name: str) -> None:
        plan, self.test = tasks(data, name)
        stored = [np.load(path_of(store, name, entry)) for entry in POOL]
        held_out, self.tested, self.seconds, costs = (np.array([one[key] for one in stored]) for key in stored[0])
        valid = plan.task.without_columns().take(plan.predicted)
        self.level_one = LevelOne(held_out, valid, resolve_metric(None, valid), {"trim": False}, costs)
        self.rows, self.known = len(plan.task), {}
        losses = min((self.test.losses(one) for one in self.tested), key=np.mean)
        self.noise = losses.std() / losses.mean() / np.sqrt(len(losses)) / (2 if self.test.n_classes else 4)

    def log_error(self, chosen: list[int]) -> float:
        """Of the blend on the test rows, in the units of the arena's errors."""
        if (key := frozenset(chosen)) not in self.known:
            blend = pool(self.level_one.of(np.array(chosen)))
            blended = blend.combine(self.tested[chosen][blend.weights != 0], self.test.rows)
            loss = self.test.losses(blended).mean()
            self.known[key] = np.log(loss + 0.02) if self.test.n_classes else np.log(loss) / 2
        return self.known[key]


def greedy(tables: list[Results], length: int) -> list[int]:
    """Each next entry is the one that removes the most regret per second."""
    chosen, everything = [POOL.index(FIRST)], list(range(len(POOL)))
    seconds = np.mean([table.seconds for table in tables], axis=0)

    def regret(entries: list[int]) -> float:
        """Against the blend of the whole pool. Past a table's noise it grows slowly, so that no one table decides."""
        behind = np.array([table.log_error(entries) - table.log_error(everything) for table in tables])
        return np.arcsinh(np.maximum(behind, 0) / [table.noise for table in tables]).mean()

    while len(chosen) < length:
        rest = [entry for entry in everything if entry not in chosen and POOL[entry]["learner"] in SEARCHED]
        gains = regret(chosen) - np.array([regret([*chosen, entry]) for entry in rest])
        chosen.append(rest[np.argmax(gains / (seconds[rest] + OVERHEAD))])
    return chosen


def check(tables: list[Results], length: int) -> str:
    """Errors on tables left out of the choice, over those of the learners' defaults followed by a random order."""
    defaults = [at for at, entry in enumerate(POOL) if not entry["params"] and entry["learner"] in SEARCHED]
    rng, ratios = np.random.default_rng(0), []
    for part in range(3):
        chosen = greedy([table for at, table in enumerate(tables) if at % 3 != part], length)
        for table in tables[part::3]:
            orders = [
                [*defaults, *rng.permutation(np.setdiff1d(range(len(POOL)), defaults))][:length] for _ in range(5)
            ]
            ratios.append(table.log_error(chosen) - np.mean([table.log_error(order) for order in orders]))
    mean, median, wins = np.exp(np.mean(ratios)), np.exp(np.median(ratios)), np.sum(np.less(ratios, 0))
    return f"{length} entries on left-out tables: mean {mean:.3f}, median {median:.3f}, {wins} wins of {len(ratios)}"


def choose(data: Path, store: Path, names: list[str]) -> None:
    tables, bands = [Results(data, store, name) for name in names], []
    for most_rows, fewest in BANDS:
        band = [table for table in tables if fewest < table.rows <= (most_rows or table.rows)]
        bands.append({"most_rows": most_rows, "entries": [POOL[entry] for entry in greedy(band, LENGTH)]})
        print(f"up to {most_rows or 'any number of'} rows, {check(band, 6 if fewest else 10)}", flush=True)
    PORTFOLIO.write_text(json.dumps(bands, indent=1) + "\n")


def ablate(data: Path, store: Path, names: list[str]) -> None:
    tables, everything = [Results(data, store, name) for name in names], list(range(len(POOL)))
    for learner in dict.fromkeys(entry["learner"] for entry in POOL):
        others = [entry for entry in everything if POOL[entry]["learner"] != learner]
        changes = np.array([table.log_error(others) - table.log_error(everything) for table in tables])
        print(f"without {learner}: mean {np.exp(changes.mean()):.4f}, worst {np.exp(changes.max()):.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["collect", "choose", "ablate"])
    parser.add_argument("data", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("--datasets", nargs="+")
    arguments = parser.parse_args()
    manifest = pd.read_csv(arguments.data / "manifest.csv")
    step = {"collect": collect, "choose": choose, "ablate": ablate}[arguments.step]
    step(arguments.data, arguments.store, arguments.datasets or list(manifest.name))
