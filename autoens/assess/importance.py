"""Permutation importance of the user's columns for the whole ensemble, on rows that each fold model never saw."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from autoens.core.blend import Blend
from autoens.core.ensemble import cost_of
from autoens.core.insights import Table
from autoens.core.rows import Array, Rows
from autoens.core.stopping import Loss, row_losses
from autoens.engine.attempt import Attempt
from autoens.table.schema import Schema

FEWEST_ROWS, MOST_ROWS = 200, 3000
BATCH_ROWS = 2000


def importances(
    members: Sequence[Attempt], blend: Blend, schema: Schema, loss: Loss, deadline: float, cores: int
) -> Table:
    """As many rows as there is time for. Columns go in order of promise, and those not reached are left out."""
    plan = members[0].plan
    layout = plan.task.rows.layout
    columns = np.unique(np.concatenate([layout.origins, layout.word_origins]))
    if not len(columns):
        return {}
    nanoseconds = 500 + 20 * layout.dense_width + sum(cost_of([member.fits[0].model]) for member in members)
    affordable = min(deadline - time.time(), 1.0) * cores * 0.3e9 / nanoseconds / len(columns)
    rng = np.random.default_rng(0)
    among = rng.permutation(len(plan.predicted))[: int(np.clip(affordable, FEWEST_ROWS, MOST_ROWS))]
    sample = plan.task.take(plan.predicted[among])
    folds = [[np.isin(plan.predicted[among], member.valid_rows(fold)) for fold in member.folds] for member in members]
    donors = sample.rows.take(rng.permutation(len(sample)))

    def losses(batch: Array) -> Array | None:
        """Columns x rows. The column -1 shuffles nothing."""
        if time.time() > deadline:
            return None
        rows = _shuffled(sample.rows, donors, batch)
        level = np.empty((len(members), len(rows), sample.width))
        for predictions, member, masks in zip(level, members, folds, strict=True):
            for fold, mask in zip(member.folds, masks, strict=True):
                if (index := np.flatnonzero(np.tile(mask, len(batch)))).size:
                    predictions[index] = member.fits[fold].model.predict(rows.take(index))
        return np.array([row_losses(sample, part, loss) for part in np.split(blend.combine(level, rows), len(batch))])

    held_out = blend.combine(np.array([member.held_out[among] for member in members]), sample.rows)
    order = np.append(-1, _by_promise(columns, sample.rows, held_out))
    size = (
        1 if sample.rows.source is not None else max(1, min(BATCH_ROWS // len(sample), math.ceil(len(order) / cores)))
    )
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    with ThreadPoolExecutor(cores) as pool:
        done = [
            (batch, found) for batch, found in zip(batches, pool.map(losses, batches), strict=True) if found is not None
        ]
    if not done or done[0][0][0] != -1:
        return {}
    measured, table = (np.concatenate(parts) for parts in zip(*done, strict=True))
    rises = (table[1:] - table[0]) / max(table[0].mean(), 1e-12)
    ranked = np.argsort(-rises.mean(axis=1), kind="stable")
    return {
        "column": [schema.names[column] for column in measured[1:][ranked]],
        "importance": rises.mean(axis=1)[ranked],
        "std_error": rises.std(axis=1)[ranked] / math.sqrt(len(np.unique(sample.units))),
    }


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
