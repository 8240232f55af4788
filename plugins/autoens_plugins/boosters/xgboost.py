"""XGBoost, read back into plain arrays."""

import json
from types import SimpleNamespace
from typing import Any

import numpy as np
import xgboost

from autoens.plugin import Array, Job, Task, Trees
from autoens_plugins.boosters import XGBOOST
from autoens_plugins.boosters.rounds import Rounds

# XGBoost's objective for each of ours. Any other is passed as a gradient and a Hessian.
NATIVE = {
    "binary": "binary:logistic",
    "multiclass": "multi:softprob",
    "regression": "reg:squarederror",
    "absolute": "reg:absoluteerror",
}
MOST_LEVELS = 64  # rarer categories count as missing
# The cost model of one tree, in seconds of one typical core. A cell is visited once per level of the tree.
SECONDS_PER_TREE, SECONDS_PER_ROW, SECONDS_PER_VISIT, SECONDS_PER_HISTOGRAM = 1.5e-4, 40e-9, 0.35e-9, 0.7e-6
ROWS_PER_NODE = 20  # assumed, since a small table cannot fill a deep tree


def fit(job: Job) -> Trees:
    """Fit XGBoost, stopping early on the validation rows."""
    count, width = job.train.rows.values.shape
    depth, outputs = job.params["max_depth"], job.train.n_scores
    nodes = min(2**depth, count / ROWS_PER_NODE + 2)
    per_row = SECONDS_PER_ROW + width * depth * SECONDS_PER_VISIT
    rounds = Rounds(job, outputs * (SECONDS_PER_TREE + count * per_row + nodes * width * SECONDS_PER_HISTOGRAM))
    params: dict[str, Any] = {name: job.params[name] for name in XGBOOST if name != "rounds"}
    params |= {"learning_rate": rounds.rate, "seed": job.seed, "nthread": 1, "verbosity": 0, "max_bin": 128}
    native = NATIVE.get(job.train.objective.name)
    params |= {"objective": native or NATIVE[job.train.objective.kind], "max_cat_to_onehot": 8, "num_class": outputs}
    weight = None if job.train.weight is None else job.train.relative_weight
    train = matrix(job.train, rounds, label=rounds.labels(job.train), weight=weight)
    valid = None if job.valid is None else matrix(job.valid, rounds)
    booster = xgboost.Booster(params, [train] if valid is None else [train, valid])
    done = 0
    while not (done and rounds.enough(done)):
        booster.update(train, done, None if native else rounds.derivatives)
        done += 1
        if valid is not None and rounds.due(done):
            rounds.observe(done, booster.predict(valid, output_margin=True).astype(float), raw=True)
    return to_trees(booster[: rounds.best], rounds)


def matrix(task: Task, rounds: Rounds, **labelled: Any) -> xgboost.DMatrix:
    """The rows as XGBoost takes them, with their starting scores."""
    kinds = ["q"] * task.rows.numbers.shape[1] + ["c"] * len(task.rows.layout.levels)
    values = np.where((np.array(kinds) == "c") & (task.rows.values >= MOST_LEVELS), np.nan, task.rows.values)
    start = rounds.start(len(task))
    return xgboost.DMatrix(
        values, base_margin=start, feature_types=kinds, enable_categorical=True, nthread=1, **labelled
    )


def to_trees(booster: xgboost.Booster, rounds: Rounds) -> Trees:
    """Convert XGBoost's JSON dump to `Trees`."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees, values, categorical = [], [], []
    sets: list[Array] = []
    for tree in model["trees"]:
        left, right, missing_left = (
            np.array(tree[name]) for name in ("left_children", "right_children", "default_left")
        )
        conditions, is_category = np.array(tree["split_conditions"], np.float32), np.zeros(len(left), bool)
        threshold = np.nextafter(conditions, np.float32(-np.inf))  # XGBoost sends what is strictly less to the left
        for node, start, size in zip(
            *(tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes")), strict=True
        ):
            # XGBoost sends listed categories right. `Trees` sends them left, and all others and missing values right.
            # So list the categories that go the other way from missing values, swapping the children if need be.
            listed = np.isin(np.arange(MOST_LEVELS), tree["categories"][start : start + size])
            if missing_left[node]:
                left[node], right[node] = right[node], left[node]
            sets.append(np.packbits(listed if missing_left[node] else ~listed, bitorder="little").view(np.uint32))
            threshold[node], is_category[node], missing_left[node] = len(sets) - 1, True, False
        rules = {"feature": np.array(tree["split_indices"]), "threshold": threshold, "missing_go_to_left": missing_left}
        trees.append(SimpleNamespace(children_left=left, children_right=right, **rules))
        values.append(conditions[:, None] * rounds.scale)
        categorical.append(is_category[left >= 0])
    return Trees.from_nodes(
        trees,
        values,
        rounds.base,
        rounds.link,
        outputs=np.array(model["tree_info"], np.int32),
        is_category=np.concatenate(categorical),
        category_starts=np.arange(len(sets) + 1, dtype=np.int32) * (MOST_LEVELS // 32),
        category_bits=np.array(sets, np.uint32).ravel(),
    )
