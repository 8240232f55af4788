"""LightGBM, read back into plain arrays."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import lightgbm
import numpy as np

from autoens.plugin import Array, Job, Rows, Trees, at_most
from autoens_plugins.boosters import LIGHTGBM
from autoens_plugins.boosters.rounds import Rounds

QUIET = {"verbose": -1, "num_threads": 1, "force_col_wise": True, "metric": "None"}
MOST_LEVELS = 128
FEWEST_SCREENED = 300
DECENT_ROUNDS = 80
BINNED_ROWS, ODD_ROWS = 10_000, 100
SECONDS_PER_COLUMN = 1e-4  # to bin and bundle it
# LightGBM's own objectives, by ours. Any other is given as derivatives.
CAPPED = {"max_delta_step": 4.0}  # a tiny curvature, such as a rare class has, would otherwise give huge steps
NATIVE: dict[str, dict[str, Any]] = {
    "binary": {"objective": "binary", **CAPPED},
    "multiclass": {"objective": "multiclass", **CAPPED},
    "regression": {"objective": "l2"},
    "absolute": {"objective": "l1"},
}
CATEGORY, DEFAULT_LEFT, NAN_IS_MISSING = 1, 2, 8  # bits of a split's decision_type


def fit(job: Job) -> Trees:
    first = job.train.rows.numbers.shape[1]

    def common(rows: Rows) -> Array:
        """Rare categories count as missing. Both go right at every split, so prediction needs no such step."""
        if rows.layout.levels.max(initial=0) <= MOST_LEVELS:
            return rows.values
        return np.hstack([rows.numbers, np.where(rows.codes < MOST_LEVELS, rows.values[:, first:], np.nan)])

    valid = None if job.valid is None else common(job.valid.rows)
    return boost(job, common(job.train.rows), valid, range(first, job.train.rows.values.shape[1]))


def seconds_per_round(job: Job, values: Array, bins: int, categories: Sequence[int]) -> float:
    """LightGBM skips a column's commonest value, and searches only the values that occur."""
    count, sample = len(values), np.sort(values[:: len(values) // 400 + 1], axis=0)
    density = (sample != sample[len(sample) // 2]).mean(axis=0)
    searched = np.minimum((np.diff(sample, axis=0) > 0).sum(axis=0), bins)
    searched[list(categories)] *= 5
    active = density * count >= job.params["min_data_in_leaf"]
    leaves, share = (
        min(job.params["num_leaves"], count / job.params["min_data_in_leaf"] / 2 + 2),
        job.params["feature_fraction"],
    )
    histograms = count * (32e-9 + share * np.minimum(4 * density, 1).sum() * 0.75e-9 * (1 + math.log2(leaves) / 2))
    splits = leaves * (3e-6 + share * (0.25e-6 + 7e-9 * searched[active]).sum())
    return 1.15 * (3e-5 + histograms + splits) * job.train.n_scores


def boost(job: Job, train: Array, valid: Array | None, categories: Sequence[int] = (), share: float = 0.9) -> Trees:
    """On a table too wide for the effort, only the columns that follow the target most closely are used."""
    width = affordable = train.shape[1]
    if width > FEWEST_SCREENED and job.effort is not None:
        seconds = DECENT_ROUNDS * seconds_per_round(job, train, 63, categories) + SECONDS_PER_COLUMN * width
        affordable = max(int(width * share * job.effort / seconds), FEWEST_SCREENED)
    if affordable >= width:
        return _boost(job, train, valid, categories, share)
    kept = np.union1d(np.argsort(-_closeness(job, train))[:affordable], categories).astype(np.int32)
    among = np.searchsorted(kept, categories).tolist()
    trees = _boost(job, train[:, kept], None if valid is None else valid[:, kept], among, share)
    return replace(trees, feature=kept[trees.feature])


def _closeness(job: Job, train: Array) -> Array:
    """Each column's strongest correlation with the target, by its value or by its distance from its mean."""
    stride = len(train) // 2000 + 1
    values, targets = np.nan_to_num(train[::stride]).astype(float), job.train.targets[::stride]
    views = (centered := values - values.mean(axis=0), np.abs(centered))
    follows = [np.abs((targets - targets.mean(axis=0)).T @ view).max(axis=0) / view.std(axis=0) for view in views]
    return np.nan_to_num(np.fmax(*follows), posinf=0)


def _binned_rows(train: Array, seed: int) -> Array:
    """A sample is quicker to find bins in. It also takes the odd rows of each column that is nearly constant."""
    drawn = np.random.default_rng(seed).choice(len(train), BINNED_ROWS, replace=False)
    usual = np.sort(train[drawn[:101]], axis=0)[50]

    def odd(values: Array, usual: Array) -> Array:
        return (values != usual) & ~(np.isnan(values) & np.isnan(usual))

    scarce = np.flatnonzero(odd(train[drawn], usual).sum(axis=0) < ODD_ROWS)
    found = odd(train[:, scarce], usual[scarce])
    return np.unique(np.concatenate([drawn, *(np.flatnonzero(column)[:ODD_ROWS] for column in found.T)]))


def _boost(job: Job, train: Array, valid: Array | None, categories: Sequence[int], share: float) -> Trees:
    bins = job.adapted("max_bin", job.params["max_bin"] if train.shape[1] < 60 else min(job.params["max_bin"], 63))
    rounds = Rounds(
        job, seconds_per_round(job, train, bins, categories), share, 3.5e-8 * train.size * (len(train) > 5000)
    )
    params: dict[str, Any] = {name: job.params[name] for name in LIGHTGBM if name != "rounds"} | QUIET
    params |= {
        "learning_rate": rounds.rising_rate(0),
        "seed": job.seed,
        "bagging_freq": 0 if len(train) < 20 else 1 if len(train) < 5000 else 3,
        "max_bin": bins,
        "min_data_in_bin": 1 if len(train) < 200 else 3,
        "min_data_in_leaf": job.adapted(
            "min_data_in_leaf", max(1, min(job.params["min_data_in_leaf"], len(train) // 8))
        ),
        "max_cat_to_onehot": 8,
        "min_data_per_group": 20,
        "boost_from_average": False,
        "num_class": rounds.outputs,
    }
    native = NATIVE.get(job.train.objective.name)
    params |= native or {"objective": "none", **CAPPED}
    weight = None if job.train.weight is None else job.train.relative_weight
    binning: dict[str, Any] = {"categorical_feature": list(categories), "params": params}  # a Booster passes none on
    sample = lightgbm.Dataset(train[_binned_rows(train, job.seed)], **binning) if len(train) > BINNED_ROWS else None
    data = lightgbm.Dataset(
        train, rounds.labels(job.train), sample, weight, init_score=rounds.start(len(train)), **binning
    )
    booster = lightgbm.Booster(params, data)
    if valid is not None:
        held = data.create_valid(valid, np.zeros(len(valid)), init_score=rounds.start(len(valid)), params=params)
        booster.add_valid(held, "valid")

    def observe(predictions: Array, _: object) -> list[Any]:
        rounds.observe(done, predictions, raw=native is None)
        return []

    done, grown = 0, [0]
    while not (done and rounds.enough(done)):
        split = not booster.update(fobj=None if native else rounds.derivatives)
        done += 1
        grown.append(booster.current_iteration())  # a round that finds no split adds no tree
        if rounds.due(done):
            booster.eval_valid(observe)
        if split and done % rounds.stride == 0 and rounds.rising_rate(done) != rounds.rising_rate(0):
            booster.reset_parameter({"learning_rate": rounds.rising_rate(done)})
    return to_trees(booster.model_to_string(num_iteration=max(grown[rounds.best], 1)), rounds)


def to_trees(text: str, rounds: Rounds) -> Trees:
    def field(name: str, dtype: Any) -> Array:
        return np.fromstring(" ".join(re.findall(f"\n{name}=(.*)", text)).strip(), dtype, sep=" ")

    sizes, decision, threshold = (
        field("num_leaves", np.int32) - 1,
        field("decision_type", np.int32),
        field("threshold", float),
    )
    is_category = decision & CATEGORY > 0
    threshold[(threshold < 0) & (threshold > -2e-35)] *= 1 + 1e-9  # LightGBM counts this bound itself as zero
    # Each tree numbers its own sets of categories from 0, and so do the bounds of their bits.
    sets = field("num_cat", np.int32)
    threshold[is_category] += np.repeat(np.cumsum(sets) - sets, sizes)[is_category]
    words = np.diff(field("cat_boundaries", np.int64))
    # Without NaN in training, LightGBM reads it as zero. A missing category goes right.
    missing_left = np.where(decision & NAN_IS_MISSING, decision & DEFAULT_LEFT > 0, threshold >= 0) & ~is_category
    return Trees(
        sizes=sizes,
        outputs=(np.arange(len(sizes)) % rounds.outputs).astype(np.int32),
        feature=field("split_feature", np.int32),
        threshold=at_most(threshold),
        children=np.column_stack([field("left_child", np.int32), field("right_child", np.int32)]),
        missing_left=missing_left,
        is_category=is_category,
        leaves=(field("leaf_value", float) * rounds.scale).astype(np.float32)[:, None],
        base=rounds.base,
        link=rounds.link,
        category_starts=np.append(0, np.cumsum(words[words > 0])).astype(np.int32),
        category_bits=field("cat_threshold", np.int64).astype(np.uint32),
    )
