"""Boosting on features that trees find hard to build: counts and target means of each category and each cross of
categories, arithmetic of columns that interact, and a linear model's predictions.

Features that use the target are computed out of fold for the training rows, so that no row sees its own label.
A *key* is a column, or a cross of two or three, to group by. A *slot* is one of a key's values in its hash table.
"""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np

from autoens.plugin import Array, FeaturedTrees, Features, Job, Linear, SquaredError, Task, Trees
from autoens_plugins.boosters.lightgbm import boost
from autoens_plugins.linear.fit import ridge

FOLDS, LINEAR_FOLDS = 16, 4  # for the target means, and for the linear model, which is refitted for each
ALPHA, TEXT_ALPHA = 10.0, 1.0  # the linear model's penalty, without and with text columns
SMOOTHING = 4.0  # rows' worth of the overall mean in each target mean
MANY_LEVELS = 60  # a category with more is treated as an identifier
PROBE_ROWS, PROBE_EFFORT = 4000, 0.1  # of the quick booster that looks for interactions
TOP_SCORE, RANK_OFFSET = 100, 2  # an interaction scores TOP_SCORE // (RANK_OFFSET + the rank of its split)
VARIETY_ROWS, FEWEST_VALUES = 2000, 5  # arithmetic takes only numbers with this many values in this many rows
FULL_PAIRS_UP_TO = 3  # outputs; with more, each round costs more, so there are fewer pairs
# A number counts as a category if its values recur more often than this, on average, in the first rows.
REPEAT_ROWS, INTEGER_REPEATS, FLOAT_REPEATS = 20_000, 4, 8
FEW_LEVELS, MOST_NUMBER_KEYS = 8, 24  # at most 24 such numbers, with over 8 values, get target means of their own
MOST_CROSSED, CROSS_DIVISOR = 9, 5  # columns to cross; without two identifiers, a fifth of the crosses are built
MOST_MEANS = 8  # per key, for the commonest classes
MOST_KEYS = 100  # of single columns
CELLS_PER_SECOND, FEWEST_SAMPLED = 4_000_000, 50_000  # cells per second of effort, to leave time to boost; and rows
SECONDS_PER_WORD = 5e-7  # of one typical core, for all the linear models, for each n-gram of each row
BOOSTING_SHARE = 0.75  # of the effort; the rest is for the features


def fit(job: Job) -> FeaturedTrees:
    """Build the features, and fit LightGBM on them."""
    if job.effort is not None:  # the search sized the rows for the original columns, and the features add more
        width = job.train.rows.values.shape[1] + 3 * job.params["pairs"] + job.params["crosses"]
        job.train = job.train.sample(max(int(CELLS_PER_SECOND * job.effort) // width, FEWEST_SAMPLED), job.seed)
    features, derived = engineer(job)
    valid = None if job.valid is None else features.derive(job.valid.rows)
    return FeaturedTrees(features, boost(job, derived, valid, share=BOOSTING_SHARE))


def engineer(job: Job) -> tuple[Features, Array]:
    """The features for new rows, and their values for the training rows."""
    train, rng = job.train, np.random.default_rng(job.seed)
    interactions = _interactions(job)
    n_pairs = job.params["pairs"] * FULL_PAIRS_UP_TO // max(train.n_scores, FULL_PAIRS_UP_TO)
    pairs, factors = _arithmetic(train, interactions, n_pairs)
    keys = _keys(job, interactions, rng)
    features, slots = Features.for_rows(train.rows, pairs, factors, keys)
    statistics, out_of_fold = _target_statistics(train, slots, len(features.hashes), job.params["ordered"], rng)
    features = replace(features, facts=statistics)
    derived = features.derive(train.rows)
    derived[:, derived.shape[1] - out_of_fold.shape[1] :] = out_of_fold
    if _wants_linear(job):
        linear, out_of_fold = _linear(train, _folds(train, rng) % LINEAR_FOLDS, job.params["evidence"])
        features, derived = replace(features, linear=linear), np.hstack([derived, out_of_fold], dtype=np.float32)
    return features, derived


def _wants_linear(job: Job) -> bool:
    """Trees see n-grams only through the linear model, so it is fitted to them wherever there is time."""
    if (words := job.train.rows.words) is None:
        return job.params["linear"]
    return job.effort is None or SECONDS_PER_WORD * words.nnz <= job.params["words_share"] * job.effort


def _folds(train: Task, rng: np.random.Generator) -> Array:
    return rng.integers(FOLDS, size=train.units.max() + 1)[train.units]


def _interactions(job: Job) -> list[tuple[int, int]]:
    """Pairs of columns that a quick booster splits on one after the other, the strongest first."""
    sample = job.train.sample(PROBE_ROWS, job.seed)
    if sample.n_scores > 1:  # regress on one random mixture of the targets, which needs only one tree per round
        contrast = np.random.default_rng(job.seed).normal(size=sample.width)
        sample = replace(sample, y=sample.targets @ contrast, objective=SquaredError())
    quick = {"rounds": 20, "learning_rate": 0.2, "num_leaves": 12, "feature_fraction": 0.6, "extra_trees": False}
    short = Job(sample, None, job.params | quick, job.seed, effort=PROBE_EFFORT, chosen={"rounds": 20, "rate": 0.2})
    probe: Trees = boost(short, sample.rows.values, None)
    first = np.repeat(np.cumsum(probe.sizes) - probe.sizes, probe.sizes)
    rank = np.arange(len(first)) - first  # LightGBM numbers splits as it makes them, the best first
    strength = Counter[tuple[int, int]]()
    for parent, side in zip(*np.nonzero(probe.children > 0), strict=True):
        child = first[parent] + probe.children[parent, side]
        a, b = sorted((int(probe.feature[parent]), int(probe.feature[child])))
        if a != b:
            strength[a, b] += TOP_SCORE // (RANK_OFFSET + rank[child])
    return [pair for pair, _ in strength.most_common()]


def _arithmetic(train: Task, interactions: list[tuple[int, int]], count: int) -> tuple[Array, Array]:
    spread = train.rows.layout.spread
    varied = (np.diff(np.sort(train.rows.numbers[:VARIETY_ROWS], axis=0), axis=0) > 0).sum(axis=0) + 1 >= FEWEST_VALUES
    chosen = [(a, b) for a, b in interactions if b < len(spread) and varied[a] and varied[b]][:count]
    operations = [(Features.SUM, 1), (Features.SUM, -1), (Features.RATIO, 0)]
    pairs = [(a, b, operation) for a, b in chosen for operation, _ in operations]
    factors = [sign * spread[a] / spread[b] for a, b in chosen for _, sign in operations]
    return np.array(pairs, np.int32).reshape(-1, 3), np.array(factors, np.float32)


def _keys(job: Job, interactions: list[tuple[int, int]], rng: np.random.Generator) -> Array:
    """The single categories, then crosses: of the widest ones if two are identifiers, else of those that interact."""
    rows, means = job.train.rows, min(job.train.n_scores, MOST_MEANS)
    levels = dict(enumerate(rows.layout.levels, rows.numbers.shape[1]))
    singles, identifiers = list(levels), [column for column in levels if levels[column] > MANY_LEVELS]
    if job.params["integers_as_categories"]:
        sample = rows.numbers[:REPEAT_ROWS]
        # The length of a category's text is no key, since the category itself says more.
        origins, interacting = rows.layout.origins, {column for pair in interactions for column in pair}
        for column in sorted(column for column in interacting if origins[column] not in origins[sample.shape[1] :]):
            values = sample[:, column][~np.isnan(sample[:, column])]
            # Numbers that recur a lot often name something, such as a place or a day.
            repeats = INTEGER_REPEATS if (values == values.round()).all() else FLOAT_REPEATS
            if (count := len(np.unique(values))) < len(sample) / repeats:
                levels[column] = count
                if count > FEW_LEVELS and len(singles) < len(rows.layout.levels) + MOST_NUMBER_KEYS // means**2:
                    singles.append(column)
    widest = sorted(singles, key=lambda column: -levels[column] * (column >= rows.numbers.shape[1]))[:MOST_CROSSED]
    crosses: list[tuple[int, ...]] = [pair for pair in interactions if pair[0] in levels and pair[1] in levels]
    count = job.params["crosses"] // means
    if len(identifiers) >= 2:
        triples = list(itertools.combinations(widest, 3))
        crosses = [*itertools.combinations(widest, 2), *(triples[at] for at in rng.permutation(len(triples)))]
    else:
        count //= CROSS_DIVISOR
    keys = [*((column,) for column in singles[:MOST_KEYS]), *crosses[:count]]
    return np.array([(*key, -1, -1)[:3] for key in keys], np.int32).reshape(-1, 3)


def _target_statistics(
    train: Task, slots: Array, size: int, ordered: bool, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Each slot's log count and smoothed target means; and the same for each training row, out of fold.

    A mean that leaves out only the row's own fold still leaks that fold's labels. `ordered` uses only earlier folds,
    as CatBoost does (Prokhorenkova et al. 2018). Each key has its own folds, so that their noise averages out.
    """
    commonest = np.argsort(-train.base_rate)[: min(train.n_scores, MOST_MEANS)]
    targets = train.scaling.standardised(train.targets[:, commonest])
    weight = train.relative_weight
    weighted = (targets - np.average(targets, axis=0, weights=weight)) * weight[:, None]
    statistics = np.zeros((size, 1 + targets.shape[1]), np.float16)
    out_of_fold = np.empty((len(train), len(slots), statistics.shape[1]), np.float32)
    for key, slot in enumerate(slots):
        low, span = slot.min(), np.ptp(slot) + 1
        local, cell = slot - low, (slot - low) * FOLDS + _folds(train, rng)

        def sums(values: Array, local: Array = local, cell: Array = cell, span: int = span) -> tuple[Array, Array]:
            own = np.bincount(cell, values, span * FOLDS).reshape(span, FOLDS)
            total = np.bincount(local, values, span)
            return total, ((own.cumsum(axis=1) if ordered else total[:, None]) - own).ravel()[cell]

        count, (mass, other_mass) = np.bincount(local, minlength=span), sums(weight)
        statistics[low : low + span, 0] = np.log1p(count)
        out_of_fold[:, key, 0] = np.log(count[local]).astype(np.float16)
        for column, values in enumerate(weighted.T, 1):
            total, others = sums(values)
            statistics[low : low + span, column] = total / (mass + SMOOTHING)
            out_of_fold[:, key, column] = others / (other_mass + SMOOTHING)
    return statistics, out_of_fold.reshape(len(train), -1)


def _linear(train: Task, fold: Array, evidence: float) -> tuple[Linear, Array]:
    targets = train.targets[:, -train.n_scores :]
    alpha = TEXT_ALPHA if train.rows.words is not None else ALPHA
    out_of_fold = np.zeros(targets.shape)
    for label in np.unique(fold) if len(np.unique(fold)) > 1 else ():
        model = ridge(train.take(fold != label), targets[fold != label], alpha, evidence=evidence)
        out_of_fold[fold == label] = model.predict(train.rows.take(np.flatnonzero(fold == label)))
    return ridge(train, targets, alpha, evidence=evidence), out_of_fold
