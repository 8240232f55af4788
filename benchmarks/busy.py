"""Short fits beside programs that keep every core busy. Each must return a model.

python benchmarks/busy.py [--rivals 12] [--fits 20] [--budget 5]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_classification, make_regression


def write_table(path: Path, seed: int) -> None:
    """By turns a regression, two classes and four, on 500 to 20,000 rows."""
    rows, classes = (500, 3000, 20_000, 8000)[seed % 4], (0, 2, 4)[seed % 3]
    if classes:
        X, y = make_classification(rows, 15, n_informative=6, n_classes=classes, random_state=seed)
    else:
        X, y = make_regression(rows, 15, noise=20, random_state=seed)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("rivals", 12), ("fits", 20), ("budget", 5)):
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments, models = parser.parse_args(), 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(arguments.fits):
            write_table(Path(folder, f"{seed}.csv"), seed)
        rivals = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(arguments.rivals)]
        try:
            for seed in range(arguments.fits):
                command = [sys.executable, "-m", "autoens", "fit", f"{seed}.csv", f"--budget={arguments.budget}"]
                started = time.time()
                done = subprocess.run([*command, "--json"], cwd=folder, capture_output=True, text=True)
                models += not done.returncode
                result = {"score": None, "notes": [done.stderr]} if done.returncode else json.loads(done.stdout)
                print(f"{seed:2} {time.time() - started:5.1f} s  score {result['score']}", *result["notes"], flush=True)
        finally:
            for rival in rivals:
                rival.kill()
    print(f"{models} of {arguments.fits} fits returned a model")


if __name__ == "__main__":
    main()
