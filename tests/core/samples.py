"""Generated tables, and short ways to fit them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import autoens

QUICK = """
learners = ["linear", { name = "lightgbm", params = { rounds = 40, learning_rate = 0.2 } }]
[plan]
folds = 3
"""


def customers(rows=300, seed=0):
    """A mixed table and a number to predict, whose noise grows with `usage`. Only `decoy` is useless."""
    rng = np.random.default_rng(seed)
    age, usage, plan = rng.normal(size=rows), rng.uniform(0, 2, rows), rng.choice(["basic", "plus", "pro"], rows)
    signal = 2 * age + np.sin(3 * usage) + (plan == "pro") + rng.normal(size=rows) * (0.1 + usage**2 / 2)
    decoy = np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows))
    return pd.DataFrame({"age": age, "usage": usage, "plan": plan, "decoy": decoy}), pd.Series(signal, name="spend")


def recipe(text=QUICK):
    Path("recipe.toml").write_text(text)
    return "recipe.toml"


def quick(kind=autoens.AutoEnsClassifier, text=QUICK, **arguments):
    return kind(**{"time_budget": None, "recipe": recipe(text), "tracking": False, "n_jobs": 1} | arguments)


def start(*words, **options):
    command = [sys.executable, "-m", "autoens", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def run(*words, **options):
    process = start(*words, **options)
    out, err = process.communicate(timeout=120)
    return subprocess.CompletedProcess(words, process.returncode, out, err)


def write_customers(path="customers.csv", rows=300):
    X, signal = customers(rows)
    X.assign(churn=np.where(signal > 0, "yes", "no")).to_csv(path, index=False)
    return path


def fit_quickly(call, data, *more):
    return call("fit", data, "--recipe", recipe(), "--budget", "inf", "--jobs", 1, "--no-tracking", *more)
