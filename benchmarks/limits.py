"""Deadline, growth and honesty on generated tables.

python benchmarks/limits.py deadline    # tall, wide and many-class tables at 5 s and 15 s
python benchmarks/limits.py growth      # time and peak memory, all processes counted, at 200,000 and 2,000,000 rows
python benchmarks/limits.py noise       # what 30 searches report when there is nothing to find
"""

import contextlib
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil

from autoens import AutoEnsClassifier, AutoEnsError

SHAPES = {"1,000,000 x 20": (1_000_000, 20, 2), "300 x 10,000": (300, 10_000, 2), "200 classes": (20_000, 20, 200)}


def table(rows: int, columns: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + 0.5 * rng.normal(size=rows)
    return X, np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))


def deadline() -> None:
    for name, shape in SHAPES.items():
        X, y = table(*shape)
        for budget in (5, 15):
            started = time.perf_counter()
            try:
                outcome = f"score {AutoEnsClassifier(time_budget=budget).fit(X, y).cv_score_:.4f}"
            except AutoEnsError as error:
                outcome = str(error)
            print(f"{name}, {budget} s: {time.perf_counter() - started:.2f} s of {1.05 * budget + 1:.2f}; {outcome}")


def one_fit(rows: str, recipe: str) -> None:
    X, y = table(int(rows), 20, 2)
    started = time.perf_counter()
    model = AutoEnsClassifier(time_budget=60 if recipe == "default" else None, recipe=recipe).fit(X, y)
    print(f"{time.perf_counter() - started:.1f} s, AUC {model.cv_score_:.4f}, table {X.nbytes / 1e9:.2f} GB", end=", ")


def growth() -> None:
    with open("fixed.toml", "w") as recipe:  # noqa: PTH123
        recipe.write('learners = ["linear", { name = "lightgbm", params = { rounds = 30 } }]\n[plan]\nfolds = 2\n')
    for rows, name in ((200_000, "fixed.toml"), (2_000_000, "fixed.toml"), (2_000_000, "default")):
        print(f"{name}, {rows:,} rows: ", end="", flush=True)
        child, peak = psutil.Popen([sys.executable, __file__, "one_fit", str(rows), name]), 0
        while child.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(one.memory_full_info().pss for one in (child, *child.children(recursive=True))))
            time.sleep(0.2)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, child.args)
        print(f"peak {peak / 1e9:.2f} GB")


def noise() -> None:
    scores, held = [], 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        model = AutoEnsClassifier(time_budget=3, random_state=seed, tracking=False)
        model.fit(rng.normal(size=(400, 10)), rng.integers(2, size=400))
        scores.append(model.cv_score_)
        held += model.cv_interval_[0] <= 0.5 <= model.cv_interval_[1]
    print(f"mean reported AUC {np.mean(scores):.4f} (sd {np.std(scores):.3f}); {held} of 30 intervals hold 0.5")


if __name__ == "__main__":
    steps = {step.__name__: step for step in (deadline, growth, noise, one_fit)}
    if len(sys.argv) < 2 or sys.argv[1] not in steps:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder if sys.argv[1] != "one_fit" else "."):
        steps[sys.argv[1]](*sys.argv[2:])
