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
from autoens_plugins.boosters.rounds import USUAL_SHARE, Rounds

QUIET = {"verbose": -1, "num_threads": 1, "force_col_wise": True, "metric": "None"}
MOST_LEVELS = 128  # rarer categories count as missing
FEWEST_SCREENED, DECENT_ROUNDS = 300, 80  # keep at least this many columns, and drop others to afford these rounds
WIDE_FROM, WIDE_BINS = 60, 63  # from this many columns, fewer bins save time
# The rows sampled to estimate the cost, to rank the columns, and to find each column's median.
COST_ROWS, RELEVANCE_ROWS, MEDIAN_ROWS = 400, 2000, 101
BINNED_ROWS, RARE_ROWS = 10_000, 100  # see `_binned_rows`
TINY_ROWS, SMALL_ROWS, LARGE_ROWS = 20, 200, 5000  # tiny tables are not bagged, and small ones may have one row a bin
LARGE_BAGGING_FREQ, ROWS_PER_BIN = 3, 3  # large tables redraw their rows less often, to save time
FEWEST_LEAVES = 8  # `min_data_in_leaf` is lowered to leave room for this many
ZERO_BOUND, ZERO_NUDGE = 2e-35, 1e-9  # LightGBM's threshold just below zero lies within this bound; see `to_trees`
# The cost model, in seconds of one typical core. The search measures the machine's real pace and corrects for it.
SECONDS_PER_COLUMN, SECONDS_PER_BINNED_CELL = 1e-4, 3.5e-8  # before the first round
SECONDS_PER_TREE, SECONDS_PER_ROW, SECONDS_PER_CELL = 3e-5, 32e-9, 0.75e-9  # to build a tree's histograms
SECONDS_PER_LEAF, SECONDS_PER_HISTOGRAM, SECONDS_PER_BIN = 3e-6, 0.25e-6, 7e-9  # to search them for splits
CATEGORY_COST, SPARSE_COST, COST_MARGIN = 5, 4, 1.15  # factors on a category's bin, a sparse column's cell, and all
CAPPED = {"max_delta_step": 4.0}  # a tiny Hessian, such as a rare class has, would otherwise give huge steps
# LightGBM's objective for each of ours. Any other is passed as a gradient and a Hessian.
NATIVE: dict[str, dict[str, Any]] = {
    "binary": {"objective": "binary", **CAPPED},
    "multiclass": {"objective": "multiclass", **CAPPED},
    "regression": {"objective": "l2"},
    "absolute": {"objective": "l1"},
}
CATEGORY, DEFAULT_LEFT, NAN_IS_MISSING = 1, 2, 8  # bits of a split's decision_type


def fit(job: Job) -> Trees:
    """Fit LightGBM on the table's own columns."""
    first = job.train.rows.numbers.shape[1]

    def common(rows: Rows) -> Array:
        """Rare categories count as missing. Both go right at every split, so prediction needs no such step."""
        if rows.layout.levels.max(initial=0) <= MOST_LEVELS:
            return rows.values
        return np.hstack([rows.numbers, np.where(rows.codes < MOST_LEVELS, rows.values[:, first:], np.nan)])

    valid = None if job.valid is None else common(job.valid.rows)
    return boost(job, common(job.train.rows), valid, range(first, job.train.rows.values.shape[1]))


def seconds_per_round(job: Job, values: Array, bins: int, categories: Sequence[int]) -> float:
    """Estimate a round's cost. LightGBM skips a column's commonest value, and searches only the values that occur."""
    count, sample = len(values), np.sort(values[:: len(values) // COST_ROWS + 1], axis=0)
    density = (sample != sample[len(sample) // 2]).mean(axis=0)
    searched = np.minimum((np.diff(sample, axis=0) > 0).sum(axis=0), bins)
    searched[list(categories)] *= CATEGORY_COST
    active = density * count >= job.params["min_data_in_leaf"]
    leaves = min(job.params["num_leaves"], count / job.params["min_data_in_leaf"] / 2 + 2)
    share, columns = job.params["feature_fraction"], np.minimum(SPARSE_COST * density, 1).sum()
    histograms = count * (SECONDS_PER_ROW + share * columns * SECONDS_PER_CELL * (1 + math.log2(leaves) / 2))
    splits = leaves * (SECONDS_PER_LEAF + share * (SECONDS_PER_HISTOGRAM + SECONDS_PER_BIN * searched[active]).sum())
    return COST_MARGIN * (SECONDS_PER_TREE + histograms + splits) * job.train.n_scores


def boost(
    job: Job, train: Array, valid: Array | None, categories: Sequence[int] = (), share: float = USUAL_SHARE
) -> Trees:
    """Boost with this share of the effort. A table too wide for it keeps only its most relevant columns."""
    width = affordable = train.shape[1]
    if width > FEWEST_SCREENED and job.effort is not None:
        seconds = DECENT_ROUNDS * seconds_per_round(job, train, WIDE_BINS, categories) + SECONDS_PER_COLUMN * width
        affordable = max(int(width * share * job.effort / seconds), FEWEST_SCREENED)
    if affordable >= width:
        return _boost(job, train, valid, categories, share)
    kept = np.union1d(np.argsort(-_relevance(job, train))[:affordable], categories).astype(np.int32)
    among = np.searchsorted(kept, categories).tolist()
    trees = _boost(job, train[:, kept], None if valid is None else valid[:, kept], among, share)
    return replace(trees, feature=kept[trees.feature])


def _relevance(job: Job, train: Array) -> Array:
    """Each column's strongest correlation with the target, by its value or by its distance from its mean."""
    stride = len(train) // RELEVANCE_ROWS + 1
    values, targets = np.nan_to_num(train[::stride]).astype(float), job.train.targets[::stride]
    views = (centered := values - values.mean(axis=0), np.abs(centered))
    correlations = [np.abs((targets - targets.mean(axis=0)).T @ view).max(axis=0) / view.std(axis=0) for view in views]
    return np.nan_to_num(np.fmax(*correlations), posinf=0)


def _binned_rows(train: Array, seed: int) -> Array:
    """Sample rows to find the bins in, plus those where a nearly constant column differs, which a sample may miss."""
    drawn = np.random.default_rng(seed).choice(len(train), BINNED_ROWS, replace=False)
    usual = np.sort(train[drawn[:MEDIAN_ROWS]], axis=0)[MEDIAN_ROWS // 2]

    def differs(values: Array, usual: Array) -> Array:
        return (values != usual) & ~(np.isnan(values) & np.isnan(usual))

    scarce = np.flatnonzero(differs(train[drawn], usual).sum(axis=0) < RARE_ROWS)
    found = differs(train[:, scarce], usual[scarce])
    return np.unique(np.concatenate([drawn, *(np.flatnonzero(column)[:RARE_ROWS] for column in found.T)]))


def _boost(job: Job, train: Array, valid: Array | None, categories: Sequence[int], share: float) -> Trees:
    bins = job.params["max_bin"]
    bins = job.adapted("max_bin", bins if train.shape[1] < WIDE_FROM else min(bins, WIDE_BINS))
    seconds_to_bin = SECONDS_PER_BINNED_CELL * train.size * (len(train) > LARGE_ROWS)
    rounds = Rounds(job, seconds_per_round(job, train, bins, categories), share, seconds_to_bin)
    params: dict[str, Any] = {name: job.params[name] for name in LIGHTGBM if name != "rounds"} | QUIET
    params |= {
        "learning_rate": rounds.rising_rate(0),
        "seed": job.seed,
        "bagging_freq": 0 if len(train) < TINY_ROWS else 1 if len(train) < LARGE_ROWS else LARGE_BAGGING_FREQ,
        "max_bin": bins,
        "min_data_in_bin": 1 if len(train) < SMALL_ROWS else ROWS_PER_BIN,
        "min_data_in_leaf": job.adapted(
            "min_data_in_leaf", max(1, min(job.params["min_data_in_leaf"], len(train) // FEWEST_LEAVES))
        ),
        "max_cat_to_onehot": 8,
        "min_data_per_group": 20,
        "boost_from_average": False,
        "num_class": rounds.outputs,
    }
    native = NATIVE.get(job.train.objective.name)
    params |= native or {"objective": "none", **CAPPED}
    weight = None if job.train.weight is None else job.train.relative_weight
    # Each Dataset needs the parameters itself, because a Booster does not hand them down.
    binning: dict[str, Any] = {"categorical_feature": list(categories), "params": params}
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
    """Convert LightGBM's text dump to `Trees`."""

    def field(name: str, dtype: Any) -> Array:
        return np.fromstring(" ".join(re.findall(f"\n{name}=(.*)", text)).strip(), dtype, sep=" ")

    sizes, decision, threshold = (
        field("num_leaves", np.int32) - 1,
        field("decision_type", np.int32),
        field("threshold", float),
    )
    is_category = decision & CATEGORY > 0
    # LightGBM reads a value equal to its threshold just below zero as zero, so that value must go right.
    threshold[(threshold < 0) & (threshold > -ZERO_BOUND)] *= 1 + ZERO_NUDGE
    # A categorical split's threshold is the index of its bit set within its tree. Make it an index over all trees.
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
