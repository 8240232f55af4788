"""Columns that name a patient, a customer or the like, whose rows share more of the target than chance gives."""

import math
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from autoens.core.rows import Array, Rows
from autoens.core.task import Task, some_of
from autoens.dependence.copies import joined
from autoens.dependence.suspect import Suspect, gaps, grouped, target_profile, use
from autoens.table.encoding.encoders import Category, Number
from autoens.table.encoding.schema import Schema
from autoens.table.inputs import Name
from autoens.table.kinds.identifiers import ID_NAME

ENTITY_NAME = re.compile(
    r"(?i)^(patient|customer|client|user|person|subject|participant|account|household|player|student|employee|card"
    r"|device|machine|store|shop|company|firm|hospital)([\W_]?(id|name|code|num))?$"
)
SCREENED_ROWS, SCREENED_CELLS = 50_000, 1_000_000
GLANCED_ROWS = 200
FEWEST_NAMED, FEWEST_UNNAMED = 8, 30  # entities, in a column that is or is not called an id
FEWEST_PAIRS = 15
MOST_ROWS_EACH = 15  # of an unnamed entity, unless its rows are also alike in the other columns
LEAST_LIKENESS = 0.3  # the share of the other columns' variance that lies between such entities
LEAST_SHARED, LEAST_Z = 0.05, 2.5  # the same share of the target's variance, and its standard errors above none
DECISIVE = 0.7  # or else the share of the target's variance
MEASURES_FROM = 0.3  # the correlation between a number's rank and the mean target at that number
MOST_UNEVEN = 8  # the rows of the commonest unnamed code, over those of the average one
SAME_PARTITION = 0.9
MOST_ENTITIES = 2


class _Pairs(NamedTuple):
    """Rows side by side, once they are sorted by a column."""

    before: Array
    after: Array
    same: Array


def entities(task: Task, schema: Schema) -> list[Suspect]:
    """Find the columns that name entities, the likeliest first."""
    sample = task.take(np.random.default_rng(0).permutation(len(task))[:SCREENED_ROWS])
    origins, values, profile = task.rows.layout.origins, sample.rows.values, target_profile(sample)
    found: list[tuple[int, _Pairs]] = []
    for column, is_named in _candidates(sample.rows, schema)[: SCREENED_CELLS // len(sample)]:
        order = np.argsort(values[:, column], kind="stable")[: np.isfinite(values[:, column]).sum()]
        pairs = _Pairs(order[:-1], order[1:], np.diff(values[order, column]) == 0)
        if not _names_entities(sample, len(task), column, pairs, is_named):
            continue
        is_id = _is_id(str(schema.names[origins[column]]))
        is_ordered = not is_id and column < sample.rows.numbers.shape[1]
        if is_ordered and _is_a_measurement(profile, pairs, is_named):
            continue
        known = any(_repeats(values[:, column], pairs, other, is_named) for _, other in found)
        if not known and (is_id or _shares_the_target(profile, pairs, is_ordered)):  # a trend can hide an id's share
            found.append((column, pairs))
    suspects = (_suspect(task, column, schema.names[origins[column]]) for column, _ in found[:MOST_ENTITIES])
    return [suspect for suspect in suspects if suspect]


def _is_id(name: str) -> bool:
    return bool(ID_NAME.search(name)) and name.lower() not in ("no", "nr")  # which recur only as counts or words


def _candidates(rows: Rows, schema: Schema) -> list[tuple[int, bool]]:
    """Categories and columns of whole numbers, each with whether its name is that of an id. Those come first."""
    origins, glance = rows.layout.origins, rows.values[:GLANCED_ROWS]
    is_plain = np.isin(origins, [encoder.position for encoder in schema.of(Number) + schema.of(Category)])
    variety = (np.diff(np.sort(glance, axis=0), axis=0) > 0).sum(axis=0) + 1
    columns = np.flatnonzero(is_plain & (np.nan_to_num(glance) % 1 == 0).all(axis=0) & (variety >= FEWEST_NAMED))
    names = (str(schema.names[origin]) for origin in origins[columns])
    named = [_is_id(name) or bool(ENTITY_NAME.search(name)) for name in names]
    pairs = zip(columns.tolist(), named, strict=True)
    return sorted(pairs, key=lambda pair: (not pair[1], pair[0] < rows.numbers.shape[1], -variety[pair[0]]))


def _names_entities(sample: Task, all_rows: int, column: int, pairs: _Pairs, is_named: bool) -> bool:
    """An ordinary category has few levels, or many rows in each that have little else in common."""
    count = (~pairs.same).sum() + 1
    if pairs.same.sum() < FEWEST_PAIRS or count < (FEWEST_NAMED if is_named else FEWEST_UNNAMED):
        return False
    if is_named or len(pairs.same) * all_rows / len(sample) <= MOST_ROWS_EACH * count:
        return True
    chosen, profile = np.flatnonzero(pairs.same)[some_of(pairs.same.sum(), GLANCED_ROWS)], target_profile(sample)
    if gaps(profile, pairs.before[chosen], pairs.after[chosen]).mean() < (1 - DECISIVE) * 2 * profile.var(axis=0).sum():
        return True
    one, other = (sample.rows.take(side[chosen]).scaled for side in (pairs.before, pairs.after))
    varied = (one.var(axis=0) > 0) & (np.arange(one.shape[1]) != column)
    unlike = np.square(one - other).mean(axis=0)[varied] / (2 * one.var(axis=0)[varied])
    return bool(varied.any() and 1 - unlike.mean() > LEAST_LIKENESS)


def _is_a_measurement(profile: Array, pairs: _Pairs, is_named: bool) -> bool:
    """A size or a price has values that are far commoner than others, or an order that bears on the target."""
    place = np.cumsum(~pairs.same)
    sizes = np.bincount(place)
    if not is_named and sizes.max() > MOST_UNEVEN * sizes.mean():
        return True
    means = np.array([np.bincount(place, one)[sizes > 0] for one in profile[pairs.after].T]) / sizes[sizes > 0]
    with np.errstate(all="ignore"):
        correlation = np.nan_to_num(np.abs(np.corrcoef(np.arange(means.shape[1]), means)[0, 1:])).max()
    return bool(correlation > max(MEASURES_FROM, LEAST_Z / math.sqrt(means.shape[1])))


def _repeats(values: Array, pairs: _Pairs, other: _Pairs, is_named: bool) -> bool:
    """Whether a column is only an attribute of another column's entities, or another name for them."""
    is_attribute = (values[other.before] == values[other.after])[other.same].mean() > SAME_PARTITION
    return bool(is_attribute and (not is_named or (~pairs.same).sum() > SAME_PARTITION * (~other.same).sum()))


def _shares_the_target(profile: Array, pairs: _Pairs, is_ordered: bool) -> bool:
    """Rows with one value must be more alike than any two rows; for a measurement, than rows with adjacent values."""
    apart = gaps(profile, pairs.before, pairs.after)
    everyone = np.arange(len(profile))
    within, between = apart[pairs.same], apart[~pairs.same] if is_ordered else gaps(profile, everyone, everyone - 1)
    doubt = math.sqrt(within.var() / len(within) + between.var() / len(between))
    return bool(between.mean() - within.mean() > max(LEAST_Z * doubt, LEAST_SHARED * between.mean()))


def _suspect(task: Task, column: int, name: Name) -> Suspect | None:
    values = task.rows.values[:, column].astype(np.float64)
    groups = pd.factorize(np.where(np.isnan(values), -0.5 - np.arange(len(task)), values))[0]
    groups = groups if task.groups is None else joined(groups, task.groups)
    if groups.max() + 1 < FEWEST_NAMED:
        return None
    parts = grouped(replace(task, time=None), groups)
    return Suspect(f"new {name}", f"more rows with the same {name}", use("--group", "groups", name), parts, groups)
