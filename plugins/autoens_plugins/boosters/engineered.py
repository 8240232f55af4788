"""Boosting on features that trees find hard to build: what is known about each category and each cross of
categories, arithmetic of columns that interact, and a linear model's opinion.

Whatever uses the target is computed for a training row from other parts of the training rows only.
"""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np

from autoens.plugin import Array, FeaturedTrees, Features, Job, Linear, SquaredError, Task, Trees
from autoens_plugins.boosters.lightgbm import boost
from autoens_plugins.linear.fit import ridge

PARTS = 16
SMOOTHING = 4.0  # rows' worth of the overall mean in each target mean
MANY_LEVELS = 60
PROBE_ROWS = 4000
MOST_MEANS = 8  # per key, for the commonest classes
MOST_KEYS = 100
CELLS_PER_SECOND = 4_000_000  # of effort: binning more would leave little time to boost
FEWEST_SAMPLED = 50_000


def fit(job: Job) -> FeaturedTrees:
    if job.effort is not None:  # the rows were allotted for a table without the features
        width = job.train.rows.values.shape[1] + 3 * job.params["pairs"] + job.params["crosses"]
        job.train = job.train.sample(max(int(CELLS_PER_SECOND * job.effort) // width, FEWEST_SAMPLED), job.seed)
    features, derived = engineer(job)
    valid = None if job.valid is None else features.derive(job.valid.rows)
    return FeaturedTrees(features, boost(job, derived, valid, share=0.75))


def engineer(job: Job) -> tuple[Features, Array]:
    """The features for new rows, and their values for the training rows."""
    train, rng = job.train, np.random.default_rng(job.seed)
    interactions = _interactions(job)
    pairs, factors = _arithmetic(train, interactions, job.params["pairs"] * 3 // max(train.n_scores, 3))
    keys = _keys(job, interactions, rng)
    features, slots = Features.for_rows(train.rows, pairs, factors, keys)
    facts, unseen_facts = _facts(train, slots, len(features.hashes), job.params["ordered"], rng)
    features = replace(features, facts=facts)
    derived = features.derive(train.rows)
    derived[:, derived.shape[1] - unseen_facts.shape[1] :] = unseen_facts
    if job.params["linear"] or train.rows.words is not None:
        linear, opinions = _linear(train, _parts(train, rng) % 4)
        features, derived = replace(features, linear=linear), np.hstack([derived, opinions], dtype=np.float32)
    return features, derived


def _parts(train: Task, rng: np.random.Generator) -> Array:
    return rng.integers(PARTS, size=train.units.max() + 1)[train.units]


def _interactions(job: Job) -> list[tuple[int, int]]:
    """Pairs of columns, led by those that a quick booster splits on one after the other, near its roots."""
    sample = job.train.sample(PROBE_ROWS, job.seed)
    if sample.n_scores > 1:  # one random contrast of the targets stands for them all
        contrast = np.random.default_rng(job.seed).normal(size=sample.width)
        sample = replace(sample, y=sample.targets @ contrast, objective=SquaredError())
    quick = {"rounds": 20, "learning_rate": 0.2, "num_leaves": 12, "feature_fraction": 0.6, "extra_trees": False}
    short = Job(sample, None, job.params | quick, job.seed, effort=0.1, chosen={"rounds": 20, "rate": 0.2})
    probe: Trees = boost(short, sample.rows.values, None)
    first = np.repeat(np.cumsum(probe.sizes) - probe.sizes, probe.sizes)
    rank = np.arange(len(first)) - first  # LightGBM numbers splits as it makes them, the best first
    strength = Counter[tuple[int, int]]()
    for parent, side in zip(*np.nonzero(probe.children > 0), strict=True):
        child = first[parent] + probe.children[parent, side]
        a, b = sorted((int(probe.feature[parent]), int(probe.feature[child])))
        if a != b:
            strength[a, b] += 100 // (2 + rank[child])
    return [pair for pair, _ in strength.most_common()]


def _arithmetic(train: Task, interactions: list[tuple[int, int]], count: int) -> tuple[Array, Array]:
    spread = train.rows.layout.spread
    rich = (np.diff(np.sort(train.rows.numbers[:2000], axis=0), axis=0) > 0).sum(axis=0) >= 4
    chosen = [(a, b) for a, b in interactions if b < len(spread) and rich[a] and rich[b]][:count]
    recipes = [(Features.SUM, 1), (Features.SUM, -1), (Features.RATIO, 0)]
    pairs = [(a, b, operation) for a, b in chosen for operation, _ in recipes]
    factors = [sign * spread[a] / spread[b] for a, b in chosen for _, sign in recipes]
    return np.array(pairs, np.int32).reshape(-1, 3), np.array(factors, np.float32)


def _keys(job: Job, interactions: list[tuple[int, int]], rng: np.random.Generator) -> Array:
    """Single categories, then crosses: of those with many levels, which no tree can search, or that interact."""
    rows, means = job.train.rows, min(job.train.n_scores, MOST_MEANS)
    levels = dict(enumerate(rows.layout.levels, rows.numbers.shape[1]))
    singles, identifiers = list(levels), [column for column in levels if levels[column] > MANY_LEVELS]
    if job.params["integers_as_categories"]:
        sample = rows.numbers[:20_000]
        for column in sorted({column for pair in interactions for column in pair if column not in levels}):
            values = sample[:, column][~np.isnan(sample[:, column])]
            # Numbers that recur a lot often name something, such as a place or a day.
            if (count := len(np.unique(values))) < len(sample) / (4 if (values == values.round()).all() else 8):
                levels[column] = count
                singles += [column] * (count > 8 and len(singles) < len(rows.layout.levels) + 24 // means**2)
    widest = sorted(singles, key=lambda column: -levels[column] * (column >= rows.numbers.shape[1]))[:9]
    crosses: list[tuple[int, ...]] = [pair for pair in interactions if pair[0] in levels and pair[1] in levels]
    count = job.params["crosses"] // means
    if len(identifiers) >= 2:
        triples = list(itertools.combinations(widest, 3))
        crosses = [*itertools.combinations(widest, 2), *(triples[at] for at in rng.permutation(len(triples)))]
    else:
        count //= 5
    keys = [*((column,) for column in singles[:MOST_KEYS]), *crosses[:count]]
    return np.array([(*key, -1, -1)[:3] for key in keys], np.int32).reshape(-1, 3)


def _facts(train: Task, slots: Array, size: int, ordered: bool, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each slot's count and shrunken target means; and the same for each training row, from the other parts.

    A mean that lacks only the row's own part still hints at that part's labels. `ordered` uses only the earlier parts,
    as CatBoost does (Prokhorenkova et al. 2018). Each key has its own parts, so that their noise averages out.
    """
    commonest = np.argsort(-train.base_rate)[: min(train.n_scores, MOST_MEANS)]
    targets = train.scaling.standardised(train.targets[:, commonest])
    weight = train.relative_weight
    weighted = (targets - np.average(targets, axis=0, weights=weight)) * weight[:, None]
    facts = np.zeros((size, 1 + targets.shape[1]), np.float16)
    unseen = np.empty((len(train), len(slots), facts.shape[1]), np.float32)
    for key, slot in enumerate(slots):
        low, span = slot.min(), np.ptp(slot) + 1
        local, cell = slot - low, (slot - low) * PARTS + _parts(train, rng)

        def sums(values: Array, local: Array = local, cell: Array = cell, span: int = span) -> tuple[Array, Array]:
            own = np.bincount(cell, values, span * PARTS).reshape(span, PARTS)
            total = np.bincount(local, values, span)
            return total, ((own.cumsum(axis=1) if ordered else total[:, None]) - own).ravel()[cell]

        count, (mass, other_mass) = np.bincount(local, minlength=span), sums(weight)
        facts[low : low + span, 0], unseen[:, key, 0] = np.log1p(count), np.log(count[local]).astype(np.float16)
        for column, values in enumerate(weighted.T, 1):
            total, others = sums(values)
            facts[low : low + span, column] = total / (mass + SMOOTHING)
            unseen[:, key, column] = others / (other_mass + SMOOTHING)
    return facts, unseen.reshape(len(train), -1)


def _linear(train: Task, part: Array) -> tuple[Linear, Array]:
    targets = train.targets[:, -train.n_scores :]
    alpha = 1.0 if train.rows.words is not None else 10.0
    opinions = np.zeros(targets.shape)
    for label in np.unique(part) if len(np.unique(part)) > 1 else ():
        model = ridge(train.take(part != label), targets[part != label], alpha)
        opinions[part == label] = model.predict(train.rows.take(np.flatnonzero(part == label)))
    return ridge(train, targets, alpha), opinions
