"""Do the stated 95% intervals hold the truth when rows depend on each other? On generated tables, whose truth is known.

python benchmarks/dependence.py OUT.csv [--seeds 0 1 2 3] [--budget 5] [--jobs -1]
"""

import argparse
import itertools
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import autoens

SIZES = (40, 150, 600, 3000, 20_000)
TEST_ROWS = 20_000
COLUMNS, DAYS = 8, 1000
USUAL = "like training"


class World:
    """A random function of eight columns. Each kind of table gives its rows, and rows of each stated population."""

    def __init__(self, seed: list[int], classes: bool) -> None:
        self.rng, self.classes = np.random.default_rng(seed), classes
        self.slopes, self.turn = self.rng.normal(size=(2, COLUMNS)) / np.sqrt(COLUMNS)
        self.strength = self.rng.choice([0.0, 0.7, 1.5, 1.5])

    def features(self, count: int) -> np.ndarray:
        return self.rng.normal(size=(count, COLUMNS))

    def table(self, x: np.ndarray, shift: np.ndarray | float = 0.0, **more: object) -> tuple[pd.DataFrame, np.ndarray]:
        signal = self.strength * (x @ self.slopes + 0.5 * np.sin(2 * x[:, 0]) * x[:, 1])
        y = signal + shift + self.rng.normal(size=len(x))
        return pd.DataFrame(x).add_prefix("x").assign(**more), y > 0 if self.classes else y

    def dates(self, days: np.ndarray) -> pd.DatetimeIndex:
        return pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")

    def independent(self, rows: int) -> tuple:
        """With columns that could be mistaken for entities and drift: a date, an age and a region that matters."""
        effects = self.rng.normal(size=20) / 2

        def draw(count: int) -> tuple:
            region, age = self.rng.integers(20, size=count), self.rng.integers(18, 80, count)
            more = {"region": [f"r{one}" for one in region], "age": age}
            more["joined"] = self.dates(self.rng.integers(DAYS, size=count))
            return self.table(self.features(count), effects[region] + (age - 50) / 40, **more)

        return draw(rows), {USUAL: draw(TEST_ROWS)}, {}

    def grouped(self, rows: int, named: bool = True, given: bool = False) -> tuple:
        visits = int(self.rng.choice([3, 6] if rows < 500 else [3, 6, 12]))
        spread = 0.3 if named else 0.05
        centres, effects = self.features(rows + TEST_ROWS), 1.5 * self.rng.normal(size=rows + TEST_ROWS)

        def draw(who: np.ndarray) -> tuple:
            name = {"patient_id": [f"P{one}" for one in who]} if named and not given else {}
            return self.table(centres[who] + spread * self.features(len(who)), effects[who], **name)

        who = np.arange(rows) // visits
        new, same = draw(rows + np.arange(TEST_ROWS)), draw(self.rng.choice(who, TEST_ROWS))
        if given:
            return draw(who), {USUAL: new}, {"groups": who}
        return draw(who), {USUAL: same, "new patient_id": new, "unlike any training row": new}, {}

    def groups_given(self, rows: int) -> tuple:
        return self.grouped(rows, given=True)

    def near_copies(self, rows: int) -> tuple:
        return self.grouped(rows, named=False)

    def copied(self, rows: int) -> tuple:
        X, y = self.table(self.features(max(rows // int(self.rng.choice([2, 4])), 20)))
        chosen = np.append(np.arange(len(X)), self.rng.integers(len(X), size=rows - len(X)))
        other = self.table(X.to_numpy()[chosen])[1]
        relabelled = np.where(self.rng.random(rows) < 0.1, other, y[chosen])
        return (X.iloc[chosen], relabelled), {USUAL: self.table(self.features(TEST_ROWS))}, {}

    def drifting(self, rows: int, given: bool = False) -> tuple:
        """The level trends and wanders, and the slopes turn. Later rows are of the next fifth of the span."""
        level = self.rng.normal() * np.arange(2 * DAYS) / DAYS + np.cumsum(self.rng.normal(size=2 * DAYS)) / 40

        def draw(days: np.ndarray) -> tuple:
            x = self.features(len(days))
            shift = level[days] - level[:DAYS].mean() + 3 * (days / DAYS - 0.5) * (x @ self.turn)
            return self.table(x, shift, date=self.dates(days))

        train, later = (
            draw(np.sort(self.rng.integers(DAYS, size=rows))),
            draw(self.rng.integers(DAYS, 1.2 * DAYS, TEST_ROWS)),
        )
        if given:
            return train, {USUAL: later}, {"time": train[0].date}
        return train, {USUAL: draw(self.rng.integers(DAYS, size=TEST_ROWS)), "later date": later}, {}

    def time_given(self, rows: int) -> tuple:
        return self.drifting(rows, given=True)


KINDS = ("independent", "grouped", "groups_given", "near_copies", "copied", "drifting", "time_given")


def measure(kind: str, rows: int, classes: bool, seed: int, budget: float, jobs: int) -> list[dict]:
    """One line for each stated score. A score for a population that the table does not have is judged as the usual."""
    train, tests, roles = getattr(World([seed, KINDS.index(kind), rows, classes], classes), kind)(rows)
    front, started = autoens.AutoEnsClassifier if classes else autoens.AutoEnsRegressor, time.time()
    model = front(budget, n_jobs=jobs, tracking=False).fit(*train, **roles)
    case = {"kind": kind, "rows": rows, "classes": classes, "seed": seed, "seconds": time.time() - started}
    case["unmeasured"] = any("could not be" in note for note in model.notes_)
    truths = {name: model.evaluate(*rows)[model.predictor_.summary.metric] for name, rows in tests.items()}
    case["hardest_truth"] = [*truths.values()][-1]
    return [
        case | {"population": name, **stated, "truth": truths.get(name, truths[USUAL])}
        for name, stated in model.cv_scores_.iterrows()
    ]


def summary(lines: pd.DataFrame) -> pd.DataFrame:
    lines = lines.assign(holds=(lines.low <= lines.truth) & (lines.truth <= lines.high))
    usual, harder = (lines[(lines.population == USUAL) == side].groupby("kind") for side in (True, False))
    columns = {
        "tables": usual.size(),
        "usual holds": usual.holds.mean(),
        "second scores": harder.size(),
        "second holds": harder.holds.mean(),
        "all hold": lines.groupby("kind").holds.mean(),
        "unmeasured": usual.unmeasured.sum(),
        "longest fit": usual.seconds.max(),
    }
    return pd.DataFrame(columns).round(2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs="*", default=range(4))
    parser.add_argument("--kinds", nargs="*", default=KINDS)
    parser.add_argument("--budget", type=float, default=5)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", autoens.AutoEnsWarning)
    for seed, kind, rows, classes in itertools.product(arguments.seeds, arguments.kinds, SIZES, (False, True)):
        found = pd.DataFrame(measure(kind, rows, classes, seed, arguments.budget, arguments.jobs))
        found.to_csv(arguments.out, mode="a", header=not arguments.out.exists(), index=False)
    print(summary(pd.read_csv(arguments.out)).to_string())
