"""Estimates a trend from a fit's training rows, allowing for the seasons, the entities and the other columns."""

import math

import numpy as np

from autoens.core.rows import Array, Rows
from autoens.core.task import Task
from autoens.models.trend import Trend, annual_waves

MOST_ROWS = 30_000
MOST_VALUES, FEWEST_ROWS_EACH = 2000, 5  # of a column of whole numbers or levels, that gets an effect for each value
MOST_KEYS, MOST_NUMBERS = 12, 100
RIDGE = 3.0  # on all but the time, so that the time takes whatever both could explain
HARMONICS, SEASONS_FROM = 3, 350  # days
SOLVER_STEPS = 300


def learn_trend(train: Task, column: int) -> Trend:
    """Fit one ridge regression for the common slope, then each key's own slopes to what that leaves."""
    from scipy import sparse
    from scipy.sparse.linalg import lsqr

    train = train.sample(MOST_ROWS)
    rows, root = train.rows, np.sqrt(train.relative_weight)
    origin, unit = (float(of(rows.values[:, column], dtype=np.float64)) for of in (np.nanmean, np.nanstd))
    if not unit > 0:
        return Trend(column, 0.0, 0.0, np.empty(0))
    time, keys = np.nan_to_num(rows.values[:, column].astype(np.float64) - origin), _keys(rows, column)
    of_the_date = rows.layout.origins == rows.layout.origins[column]
    has_seasons = of_the_date.sum() > 1 and np.ptp(time) > SEASONS_FROM
    waves = annual_waves(time, HARMONICS * int(has_seasons))
    shared = np.column_stack([time / unit, waves, np.ones(len(rows))])
    numbers = np.setdiff1d(np.arange(rows.numbers.shape[1]), [column, *keys])[:MOST_NUMBERS]
    one_hot = [sparse.csr_array((np.ones(len(rows)), (np.arange(len(rows)), codes))) for _, codes in keys.values()]
    stretch = math.sqrt(len(rows))  # makes the shared columns so long that the ridge does not hold them
    design = sparse.hstack([*one_hot, sparse.csr_array(np.hstack([stretch * shared, rows.scaled[:, numbers]]))], "csr")
    y = train.y - train.base_rate[0]
    found = lsqr(design * root[:, None], y * root, math.sqrt(RIDGE), 1e-10, 1e-10, iter_lim=SOLVER_STEPS)[0]
    residuals, effects = y - design @ found, []
    *each_key, rest = np.split(found, np.cumsum([len(values) for values, _ in keys.values()], dtype=int))
    for (key, (values, codes)), levels in zip(keys.items(), each_key, strict=True):
        own_time = _centred(time, codes, train.relative_weight)
        slopes = _shrunken_slopes(own_time, residuals, codes, train.relative_weight) * (not of_the_date[key])
        residuals = residuals - slopes[codes] * own_time
        effects.append((key, values, levels, slopes))
    return Trend(
        column, origin, float(stretch * rest[0] / unit), stretch * rest[1 : 1 + waves.shape[1]], tuple(effects)
    )


def _keys(rows: Rows, time_column: int) -> dict[int, tuple[Array, Array]]:
    """The columns that have few values, each with those values and each row's position among them."""
    keys: dict[int, tuple[Array, Array]] = {}
    whole = np.flatnonzero((np.nan_to_num(rows.values) % 1 == 0).all(axis=0))
    # Categories come last among the columns, and first here.
    for column in [int(column) for column in whole[::-1] if column != time_column]:
        values, codes = np.unique(rows.values[:, column], return_inverse=True)
        if 1 < len(values) <= min(MOST_VALUES, len(rows) / FEWEST_ROWS_EACH) and len(keys) < MOST_KEYS:
            keys[column] = values, codes
    return keys


def _centred(values: Array, codes: Array, weight: Array) -> Array:
    return values - (np.bincount(codes, weight * values) / np.bincount(codes, weight))[codes]


def _shrunken_slopes(time: Array, residuals: Array, codes: Array, weight: Array) -> Array:
    """Each value's slope, shrunk by how much of the slopes' spread is noise (DerSimonian and Laird 1986)."""
    information = np.bincount(codes, weight * time**2) + 1e-12
    slopes = np.bincount(codes, weight * time * residuals) / information
    noise = np.average(np.square(residuals - slopes[codes] * time), weights=weight)
    spread = max(information @ slopes**2 - len(slopes) * noise, 0) / information.sum()
    return slopes * spread / (spread + noise / information + 1e-300)
