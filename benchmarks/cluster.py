"""Measures runs on a Dask cluster of two one-core workers on loopback.

python benchmarks/cluster.py parts FOLDER     # ten million rows that no process holds, beside one LightGBM on all
python benchmarks/cluster.py scaling          # two workers against one, and the same predictions as without a cluster
"""

import argparse
import json
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import tomli_w
from distributed import Client, LocalCluster
from sklearn.metrics import log_loss, roc_auc_score

import autoens
from autoens.recipe import recipe_text

COLUMNS, PART_ROWS, TEST_ROWS = 28, 250_000, 200_000
TEST_SEED = 10**6
BOOSTER = {"learning_rate": 0.2, "num_leaves": 31, "min_data_in_leaf": 100, "feature_fraction": 0.5}
ROUNDS = 150


def write_subsemble(folder: Path) -> Path:
    """The built-in recipe with the rival's booster, so that both do a fixed amount of work."""
    recipe = tomllib.loads(recipe_text("subsemble"))
    recipe["learners"] = [{"name": "lightgbm", "params": BOOSTER | {"bagging_fraction": 1.0, "rounds": ROUNDS}}]
    (path := folder / "subsemble.toml").write_text(tomli_w.dumps(recipe))
    return path


def generate(rows: int, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """A table with interactions, steps and a category of 50 levels, and each row's true chance of class 1."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((COLUMNS - 1, rows), np.float32)
    region = rng.integers(50, size=rows)
    score = x[0] * x[1] + np.sin(2 * x[2]) + (x[3] > 0.5) * x[4] - np.abs(x[5]) + 0.8
    score = score + np.linspace(0.4, 0, 14) @ x[6:20] + 0.7 * np.cos(region) * (1 + x[6] / 2)
    chance = 1 / (1 + np.exp(-score))
    table = pd.DataFrame({f"x{at}": column for at, column in enumerate(x)})
    table["region"] = pd.Categorical.from_codes(region, [f"r{code}" for code in range(50)])
    return table.assign(target=(rng.random(rows) < chance).astype(np.int8)), chance


def start_cluster(workers: int, memory: str | None = None) -> LocalCluster:
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    return LocalCluster(n_workers=workers, threads_per_worker=1, memory_limit=memory, silence_logs=40, **loopback)


def watch(command: list[object], workers: list[psutil.Process]) -> dict[str, float]:
    """Run a command to its end: the time, and the peak memory of it and of the largest worker."""

    def cpu(process: psutil.Process) -> float:
        return sum(process.cpu_times()[:2])

    started, before = time.time(), sum(map(cpu, workers))
    process = psutil.Popen([sys.executable, *map(str, command)], stdout=subprocess.DEVNULL)
    peak = worker_peak = used = 0.0
    while process.poll() is None:
        peak, used = max(peak, process.memory_info().rss), cpu(process)
        worker_peak = max([worker_peak, *(worker.memory_info().rss for worker in workers)])  # raises if one died
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{command} failed")
    used += sum(map(cpu, workers)) - before
    return {
        "seconds": time.time() - started,
        "cpu_seconds": used,
        "driver_mb": peak / 1e6,
        "worker_mb": worker_peak / 1e6,
    }


def report(name: str, truth: pd.Series, chance: np.ndarray, **more: object) -> None:
    figures = {"auc": roc_auc_score(truth, chance), "log_loss": log_loss(truth, chance)} | more
    print(json.dumps({"run": name} | figures, default=float), flush=True)


def parts(arguments: argparse.Namespace) -> None:
    data, out = arguments.folder / f"{arguments.rows}-rows", arguments.folder / "model.autoens"
    data.mkdir(parents=True, exist_ok=True)
    for part in range(arguments.rows // PART_ROWS):
        if not (path := data / f"part-{part:04}.parquet").exists():
            generate(PART_ROWS, part)[0].to_parquet(path, use_dictionary=["region"])
    test, chance = generate(TEST_ROWS, TEST_SEED)
    sizes = {
        "float32_mb": arguments.rows * COLUMNS * 4e-6,
        "disk_mb": sum(p.stat().st_size for p in data.iterdir()) / 1e6,
    }
    report("the true chances", test["target"], chance, **sizes)

    for recipe in (name for name in arguments.runs if name != "lightgbm"):
        with start_cluster(2, arguments.memory) as cluster:
            workers = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
            source = write_subsemble(arguments.folder) if recipe == "subsemble" else recipe
            options = ["--recipe", source, "--budget", "inf", "--cluster", cluster.scheduler_address]
            used = watch(["-m", "autoens", "fit", data, *options, "--out", out, "--no-tracking"], workers)
        model = autoens.load(out)
        fits = [outcome.seconds for outcome in model.summary.outcomes if outcome.status == "finished"]
        claims = {"claimed_auc": model.cv_score_, "interval": model.cv_interval_, "fits": len(fits)}
        started = time.process_time()
        predicted = model.predict_proba(test)[:, 1]
        costs = {"seconds_per_fit": np.mean(fits), "predict_us": (time.process_time() - started) / TEST_ROWS * 1e6}
        report(recipe, test["target"], predicted, **claims, **used, **costs)
    if "lightgbm" in arguments.runs:
        used = watch([__file__, "lightgbm", data, saved := arguments.folder / "lightgbm.npy"], [])
        report("one LightGBM on all rows", test["target"], np.load(saved), **used)


def lightgbm(arguments: argparse.Namespace) -> None:
    """The rival, in a process of its own so that its memory can be measured."""
    from lightgbm import Dataset, train

    table = pd.read_parquet(arguments.data)
    params = BOOSTER | {"objective": "binary", "num_threads": 1, "verbose": -1}
    labels = table.pop("target")
    booster = train(params, Dataset(table, labels), ROUNDS)
    np.save(arguments.out, booster.predict(generate(TEST_ROWS, TEST_SEED)[0].drop(columns="target")))


def scaling(arguments: argparse.Namespace) -> None:
    table, test = generate(arguments.rows, 0)[0], generate(10_000, TEST_SEED)[0]

    def run(rows: pd.DataFrame, client: Client | None) -> tuple[float, np.ndarray]:
        model = autoens.AutoEnsClassifier(None, recipe="subsemble", cluster=client, tracking=False)
        started = time.perf_counter()
        model.fit(rows.drop(columns="target"), rows["target"])
        return time.perf_counter() - started, model.predict_proba(test)

    seconds, predictions = {}, {}
    seconds["no cluster"], predictions["no cluster"] = run(table, None)
    for name, count in (("one worker", 1), ("two workers", 2)):
        with start_cluster(count) as cluster, Client(cluster, set_as_default=False) as client:
            run(table[:500], client)  # new workers import their libraries
            seconds[name], predictions[name] = run(table, client)
    same = all(np.array_equal(found, predictions["no cluster"]) for found in predictions.values())
    speedup = seconds["one worker"] / seconds["two workers"]
    print(json.dumps({"seconds": seconds, "speedup": speedup, "same_predictions": same}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    big, rival, pair = (commands.add_parser(function.__name__) for function in (parts, lightgbm, scaling))
    for command, function in ((big, parts), (rival, lightgbm), (pair, scaling)):
        command.set_defaults(function=function)
    big.add_argument("folder", type=Path, help="where the generated parts are kept")
    big.add_argument("--rows", type=int, default=10_000_000)
    big.add_argument("--memory", default="900MB", help="of each worker")
    big.add_argument("--runs", nargs="+", default=["subsemble", "avgm", "lightgbm"], help="recipes, and the rival")
    rival.add_argument("data", type=Path)
    rival.add_argument("out", type=Path)
    pair.add_argument("--rows", type=int, default=15_000)
    arguments = parser.parse_args()
    arguments.function(arguments)


if __name__ == "__main__":
    main()
