"""Permutation importance of the user's columns for the whole ensemble, on rows that each fold model never saw."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from autoens.assess.score import decided
from autoens.core.blend import Blend
from autoens.core.ensemble import cost_of
from autoens.core.insights import Columns
from autoens.core.metric import Metric
from autoens.core.rows import Array, Rows
from autoens.core.task import Task
from autoens.engine.trial import Trial
from autoens.table.encoding.schema import Schema

FEWEST_ROWS, MOST_ROWS = 200, 3000
BATCH_ROWS = 2000
NANOSECONDS_PER_ROW, NANOSECONDS_PER_CELL = 500, 20  # to shuffle and score, besides the models' own cost
USEFUL_NANOSECONDS = 0.3e9  # in each second of a core, since small batches are slower than the stated costs
LEADING_COLUMNS = 12  # as many as the report shows
JACKKNIFE_BLOCKS = 6


def importances(
    members: Sequence[Trial],
    blend: Blend,
    schema: Schema,
    metric: Metric,
    factors: Array | None,
    seconds_left: Callable[[], float],
    cores: int,
) -> Columns:
    """As many rows as there is time for. Columns go in order of promise, and those not reached are left out."""
    plan = members[0].plan
    layout = plan.task.rows.layout
    columns = np.unique(np.concatenate([layout.origins, layout.word_origins]))
    if not len(columns):
        return {}
    nanoseconds: float = NANOSECONDS_PER_ROW + NANOSECONDS_PER_CELL * layout.dense_width
    nanoseconds += sum(cost_of([member.fits[0].model]) for member in members)
    affordable = min(seconds_left(), 1.0) * cores * USEFUL_NANOSECONDS / nanoseconds / len(columns)
    rng = np.random.default_rng(0)
    among = rng.permutation(len(plan.predicted))[: int(np.clip(affordable, FEWEST_ROWS, MOST_ROWS))]
    sample = plan.task.take(plan.predicted[among])
    folds = [[np.isin(plan.predicted[among], member.valid_rows(fold)) for fold in member.folds] for member in members]
    donors = sample.rows.take(rng.permutation(len(sample)))

    def shuffled(batch: Array) -> list[Array]:
        """The blend's predictions with each of these columns shuffled. The column -1 shuffles nothing."""
        if seconds_left() < 0 and batch[0] not in order[:2]:
            return []
        rows = _shuffled(sample.rows, donors, batch)
        level_one = np.empty((len(members), len(rows), sample.width))
        for predictions, member, masks in zip(level_one, members, folds, strict=True):
            for fold, mask in zip(member.folds, masks, strict=True):
                if (index := np.flatnonzero(np.tile(mask, len(batch)))).size:
                    predictions[index] = member.fits[fold].model.predict(rows.take(index))
        return np.split(blend.combine(level_one, rows), len(batch))

    held_out = blend.combine(np.array([member.held_out[among] for member in members]), sample.rows)
    order = np.append(-1, _by_promise(columns, sample.rows, held_out))
    size = (
        1 if sample.rows.source is not None else max(1, min(BATCH_ROWS // len(sample), math.ceil(len(order) / cores)))
    )
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    losses: dict[int, Array] = {}
    leading: dict[int, Array] = {}  # the predictions for the columns that matter most, and for none
    with ThreadPoolExecutor(cores) as pool:
        for batch, found in zip(batches, pool.map(shuffled, batches), strict=True):
            for column, predictions in zip(batch.tolist(), found, strict=False):
                losses[column], leading[column] = sample.losses(predictions), predictions
            kept = sorted(leading, key=lambda column: (column >= 0, -losses[column].mean()))[: 1 + LEADING_COLUMNS]
            leading = {column: leading[column] for column in kept}
    usual = losses.pop(-1)
    rises = (np.array(list(losses.values())) - usual) / max(abs(usual.mean()), 1e-12)
    ranked = np.argsort(-rises.mean(axis=1), kind="stable")
    measured = np.array(list(losses))[ranked].tolist()
    harms = _harms(sample, metric, {column: decided(one, factors) for column, one in leading.items()})
    harm, harm_error = np.array([harms.get(column, (np.nan, np.nan)) for column in measured]).T
    return {
        "column": [schema.names[column] for column in measured],
        "importance": rises.mean(axis=1)[ranked],
        "std_error": rises.std(axis=1)[ranked] / math.sqrt(len(np.unique(sample.units))),
        "harm": harm,
        "harm_error": harm_error,
    }


def _harms(task: Task, metric: Metric, predictions: dict[int, Array]) -> dict[int, tuple[float, float]]:
    """How much worse each column's shuffling makes the run's own metric, with a jackknife's standard error."""
    bare, block = task.without_columns(), np.unique(task.units, return_inverse=True)[1] % JACKKNIFE_BLOCKS
    parts = [np.arange(len(task)), *(np.flatnonzero(block != left) for left in range(JACKKNIFE_BLOCKS))]
    tasks = [bare.take(part) for part in parts]
    risks = {
        column: np.array([metric.risk(own, one[part]) for own, part in zip(tasks, parts, strict=True)])
        for column, one in predictions.items()
    }
    usual = risks.pop(-1)
    with np.errstate(all="ignore"):
        harms = {column: (risk - usual) / (usual if metric.is_error else 1) for column, risk in risks.items()}
        return {column: (harm[0], math.sqrt(JACKKNIFE_BLOCKS - 1) * harm[1:].std()) for column, harm in harms.items()}


def _by_promise(columns: Array, rows: Rows, predictions: Array) -> Array:
    """Ordered by how closely any of a column's dense features follows the predictions. Text comes first."""
    layout, count = rows.layout, rows.numbers.shape[1]
    follows = np.abs(rows.dense.T @ (predictions - predictions.mean(axis=0)).astype(np.float32)).max(axis=1)
    owners = [
        layout.origins[:count],
        layout.origins[layout.gappy],
        np.repeat(layout.origins[count:], layout.one_hot_widths),
    ]
    promise = np.zeros(columns.max() + 1)
    np.maximum.at(promise, np.concatenate(owners), follows / (rows.dense.std(axis=0) + 1e-6))
    promise[np.intersect1d(layout.origins, layout.word_origins)] += promise.max()
    return columns[np.argsort(-promise[columns], kind="stable")]


def _shuffled(rows: Rows, donors: Rows, columns: Array) -> Rows:
    """One copy of the rows per column, in which all that came from that column is the donors'."""
    layout = rows.layout
    values = np.concatenate([np.where(layout.origins == column, donors.values, rows.values) for column in columns])
    words, source = rows.words, rows.source
    if words is not None:
        from scipy import sparse

        swapped = [layout.word_origins == column for column in columns]
        words = sparse.vstack([words.multiply(~mask) + donors.words.multiply(mask) for mask in swapped], "csr")
    if source is not None and columns[0] >= 0:
        source = _with_column(source, donors.source, int(columns[0]))
    return replace(rows, values=values, words=words, source=source)


def _with_column(table: Any, donor: Any, position: int) -> Any:
    if hasattr(table, "isetitem"):
        table = table.copy()
        table.isetitem(position, donor.iloc[:, position].array)
        return table
    mask = np.arange(table.shape[1]) == position
    if hasattr(table, "tocsr"):
        return (table.multiply(~mask) + donor.multiply(mask)).tocsr()
    return np.where(mask, donor, table)
