"""Add an archive, with its predictions, for each case that has none. Those that exist must never be replaced."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

import autoens
from autoens.recipe import PlanSpec, Recipe, load_recipe

HERE = Path(__file__).parent
MODERN = """
learners = [
    { name = "linear", params = { log_target = true } },
    { name = "engineered", params = { rounds = 8, learning_rate = 0.3, linear = true } },
    { name = "lightgbm", params = { rounds = 8, learning_rate = 0.3 } },
    { name = "network", params = { width = 8, epochs = 10 } },
    { name = "kernel", params = { diagonal = false } },
    { name = "nearest-neighbours" },
    { name = "adaboost", params = { n_estimators = 5 } },
    { name = "bagging", params = { n_estimators = 3, oob_score = true } },
]
plan = { folds = 2, refit = true }
combiner = { method = "%s" }
"""


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.normal(size=rows).round(2),
            "price": [f"{value:.2f} €".replace(".", ",") for value in rng.uniform(1, 99, rows)],
            "shop": rng.choice(["north", "south", "east", None], rows),
            "day": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=rows), "D")).astype(str),
            "note": [" ".join(rng.choice(["slow", "kind", "late", "very", "good", "cheap"], 6)) for _ in range(rows)],
            "same": 1,
        }
    )
    return X, np.exp(X["size"] / 2 + (X.shop == "north") + 0.2 * rng.normal(size=rows))


def cases():
    X, y = table(100, seed=0)
    two, three = y > y.median(), np.digitize(y, y.quantile([0.3, 0.7]))

    def modern(method):
        return Recipe.model_validate(tomllib.loads(MODERN % method))

    def linear(name):
        return load_recipe(name).model_copy(update={"learners": modern("mean").learners[:1]})

    yield "regression", autoens.AutoEnsRegressor, modern("mean"), X, y
    yield "multiclass", autoens.AutoEnsClassifier, modern("vote"), X, three
    for method in ("pool", "nnloglik", "glm"):
        yield (
            method,
            autoens.AutoEnsClassifier,
            modern(method).model_copy(update={"learners": modern("").learners[:3]}),
            X,
            two,
        )
    summed = 'learners = [{ name = "kernel-sum", params = { steps = 5 } }]\nplan = { folds = 2, refit = true }'
    yield "kernel-sum", autoens.AutoEnsClassifier, Recipe.model_validate(tomllib.loads(summed)), X, three
    pooled = modern("pool").model_copy(update={"learners": modern("").learners[:3]})
    yield "pool-of-three-classes", autoens.AutoEnsClassifier, pooled, X, three
    yield "ledger", autoens.AutoEnsClassifier, linear("soft-vote"), X, two.map({True: "high", False: "low"})
    folded = modern("pool").model_copy(update={"learners": modern("").learners[:3], "plan": PlanSpec(folds=3)})
    yield "fold-codes", autoens.AutoEnsRegressor, folded.model_copy(update={"objective": "absolute"}), X, y
    yield "ledger-of-three-classes", autoens.AutoEnsClassifier, linear("soft-vote"), X, three
    yield "ledger-of-a-number", autoens.AutoEnsRegressor, linear("soft-vote"), X, y
    yield (
        "later-dates",
        autoens.AutoEnsRegressor,
        folded.model_copy(update={"learners": modern("").learners[2:3]}),
        X,
        pd.to_datetime(X.day).astype("int64").rank(),
    )
    trended = 'learners = [{ name = "linear", params = { trend = true } }]\nplan = { folds = 2 }'
    yield "trend", autoens.AutoEnsRegressor, Recipe.model_validate(tomllib.loads(trended)), X, y
    searched = """
    learners = ["additive", { name = "network", params = { width = 8, epochs = 10, softness = 1.0 } }]
    search = { trials = 2, portfolio = false }
    plan = { folds = 2 }
    combiner = { method = "mean" }
    """
    titled = X.assign(shop=np.resize([f"{a} {b} shop" for a in "abcdefg" for b in "hijklm"], len(X)))
    yield "search", autoens.AutoEnsClassifier, Recipe.model_validate(tomllib.loads(searched)), titled, two
    yield "blending", autoens.AutoEnsRegressor, linear("blending"), X, y
    yield "subsemble", autoens.AutoEnsRegressor, linear("subsemble"), X, y
    yield "supervised", autoens.AutoEnsRegressor, linear("supervised-subsemble"), *table(1500, seed=0)
    yield (
        "bagging",
        autoens.AutoEnsRegressor,
        load_recipe("bagging").model_copy(update={"learners": modern("").learners[-1:]}),
        X,
        y,
    )
    yield "constant", autoens.AutoEnsRegressor, linear("soft-vote"), X[["same"]], y
    yield "sparse", autoens.AutoEnsRegressor, linear("soft-vote"), sparse.random(100, 3000, 0.01, "csr", rng=0), y


if __name__ == "__main__":
    if not (HERE / "rows.csv").exists():
        table(20, seed=1)[0].to_csv(HERE / "rows.csv", index=False)
    for name, kind, recipe, X, y in cases():
        if not (path := HERE / f"{name}.autoens").exists():
            model = (
                kind(None, recipe=recipe, tracking=False, n_jobs=1)
                .fit(X, y, time=X.day if name == "trend" else None)
                .predictor_
            )
            model.save(path)
            rows = sparse.eye(20, 3000, format="csr") if name == "sparse" else pd.read_csv(HERE / "rows.csv")
            np.savetxt(path.with_suffix(".txt"), model.output(rows), "%.9g")
