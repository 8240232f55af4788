"""CatBoost on our own target means of categories, since its internal ones could not be saved as plain arrays."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import catboost
import numpy as np

from autoens.plugin import Array, Constant, FeaturedTrees, Job, Model, Trees
from autoens_plugins.boosters import ENGINEERED
from autoens_plugins.boosters.engineered import engineer
from autoens_plugins.boosters.rounds import Rounds

# CatBoost's loss for each of our objectives. Any other objective gets the usual loss of its kind.
NATIVE = {"binary": "Logloss", "multiclass": "MultiClass", "regression": "RMSE", "absolute": "MAE"}
# The cost model of one round, in seconds of one typical core. A cell is visited once per level of the tree.
SECONDS_PER_ROUND, SECONDS_PER_ROW, SECONDS_PER_VISIT, SECONDS_PER_HISTOGRAM = 3e-4, 5e-8, 0.25e-9, 2.5e-7
BOOSTING_SHARE = 0.7  # of the effort; the rest is for the features and for choosing the best round
PATIENCE = 2  # as rounds x learning rate


def fit(job: Job) -> Model:
    """Fit CatBoost, and keep its trees up to the best round."""
    train, params = job.train, job.params
    own = {name: params[name] for name in ("crosses", "words_share")}
    features, values = engineer(replace(job, params=ENGINEERED | {"pairs": 0} | own))
    if (train.y == train.y[0]).all() or (values == values[0]).all():
        return Constant(train.base_rate)
    outputs, loss = train.n_scores, NATIVE.get(train.objective.name) or NATIVE[train.objective.kind]
    per_column = len(values) * params["depth"] * SECONDS_PER_VISIT + 2 ** params["depth"] * SECONDS_PER_HISTOGRAM
    per_output = len(values) * SECONDS_PER_ROW + values.shape[1] * per_column
    rounds = Rounds(job, SECONDS_PER_ROUND + outputs * per_output, BOOSTING_SHARE)
    settings = {name: params[name] for name in ("depth", "l2_leaf_reg", "rsm")}
    settings |= {"loss_function": loss, "iterations": rounds.most, "learning_rate": rounds.rate}
    settings |= {"random_seed": job.seed, "thread_count": 1, "border_count": 128, "leaf_estimation_iterations": 1}
    settings |= {"allow_writing_files": False, "logging_level": "Silent"}
    valid = None if job.valid is None else features.derive(job.valid.rows)
    eval_set = None
    if job.valid is not None:  # CatBoost decides only when to stop; the best round is chosen below
        labels = rounds.labels(job.valid)
        eval_set = catboost.Pool(valid, labels, baseline=rounds.start(len(labels)), thread_count=1)
        settings |= {"early_stopping_rounds": int(PATIENCE / rounds.rate), "use_best_model": False}
    model = catboost.CatBoost(settings)
    absent = np.setdiff1d(np.arange(train.n_classes), train.y)  # CatBoost needs every class: add rows of weight 0
    values, labels = np.vstack([values, values[np.zeros_like(absent)]]), np.append(rounds.labels(train), absent)
    weight = np.append(train.relative_weight, np.zeros(len(absent)))
    pool = catboost.Pool(values, labels, weight=weight, baseline=rounds.start(len(values)), thread_count=1)
    model.fit(pool, eval_set=eval_set, callbacks=[SimpleNamespace(after_iteration=lambda _: not job.clock.expired())])
    rounds.best = model.tree_count_
    if valid is not None:
        stages = model.staged_predict(valid, "RawFormulaVal", eval_period=rounds.stride, thread_count=1)
        for stage, scores in enumerate(stages, 1):
            done = min(stage * rounds.stride, model.tree_count_)
            rounds.observe(done, scores.reshape(len(valid), -1) + rounds.start(1), raw=True)
    job.used["rounds"] = rounds.best
    return FeaturedTrees(features, to_trees(model, rounds))


def to_trees(model: Any, rounds: Rounds) -> Trees:
    """Convert CatBoost's symmetric trees to `Trees`."""
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(str(Path(folder, "model.json")), format="json")
        saved = json.loads(Path(folder, "model.json").read_text())
    trees, values = [], []
    for tree in saved["oblivious_trees"][: rounds.best]:
        # One split serves a whole level, and the last split is the highest bit of a leaf's number.
        splits = (tree["splits"] or [])[::-1]
        inner = np.arange(2 ** len(splits) - 1)
        level, none = np.log2(inner + 1).astype(int), np.full(len(inner) + 1, -1)

        def by_node(name: str, splits: Any = splits, level: Array = level, none: Array = none) -> Array:
            return np.append(np.array([split[name] for split in splits])[level], none)

        left, right = np.append(2 * inner + 1, none), np.append(2 * inner + 2, none)
        rules = {
            "feature": by_node("float_feature_index"),
            "threshold": by_node("border"),
            "missing_go_to_left": left != 0,
        }
        trees.append(SimpleNamespace(children_left=left, children_right=right, **rules))
        leaves = np.reshape(tree["leaf_values"], (len(none), -1)) * rounds.scale
        values.append(np.vstack([np.zeros((len(inner), leaves.shape[1])), leaves]))
    return Trees.from_nodes(
        trees, values, rounds.base + rounds.scale * np.array(saved["scale_and_bias"][1]), rounds.link
    )
