"""From a survey of the parts to a schema, a hold-out and shards."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from autoens.core.errors import AutoEnsError
from autoens.core.task import Task
from autoens.core.wording import quoted
from autoens.dependence.copies import copies
from autoens.engine.workers import Workers
from autoens.parts.holdout import Rules, by_copies, by_roles
from autoens.parts.plan import Encoding, ShardPlan
from autoens.parts.shards import deal, shards_needed
from autoens.parts.source import PartedTable
from autoens.parts.survey import Census, Draw, on_workers, sample, take_census
from autoens.pipeline.planning import check_plan
from autoens.pipeline.settings import Settings
from autoens.pipeline.sources import with_objective
from autoens.plans.plan import Plan
from autoens.plans.splits import Split
from autoens.recipe import Recipe
from autoens.table.encoding.encoders import Date, Number
from autoens.table.encoding.schema import Schema
from autoens.table.ledger import Ledger
from autoens.table.plain_text import with_plain_text
from autoens.table.prepare import Prepared
from autoens.table.target import Target
from autoens.table.values import is_text, plain
from autoens.table.wild import wild_rows

type Prepare = Callable[[pd.DataFrame, bool], Prepared]

FEWEST_ROWS = 500
HELD_SHARE = 0.1
FEWEST_SAMPLED, MOST_SAMPLED, MOST_HELD = 2000, 100_000, 50_000
SAMPLE_CELLS, LEVEL_ONE_CELLS = 3_000_000, 10_000_000


@dataclass(frozen=True)
class InParts:
    """A `Source` whose rows stay in their parts."""

    table: PartedTable
    prepare: Prepare  # given a sample of the rows, and whether any learner wants the caller's own values

    def load(self, settings: Settings, workers: Workers) -> tuple[Prepared, Plan]:
        """See `Source.load`."""
        return _load(self.table, self.prepare, settings, workers)


def _load(table: PartedTable, prepare: Prepare, settings: Settings, workers: Workers) -> tuple[Prepared, Plan]:
    source = settings.wants_source
    workers.share(table)
    census, spec, seed = take_census(table, workers), settings.recipe.plan, settings.seed
    if census.total < FEWEST_ROWS:
        raise AutoEnsError(f"{census.total} labelled rows are too few to fit in parts; give them as one file or frame")
    sampled = _share_for(SAMPLE_CELLS / table.width, census)
    held = min(spec.holdout or HELD_SHARE, sampled, MOST_HELD / census.total)

    n_shards, n_candidates = _count_shards(settings.recipe, census.total * table.width)
    specimen = sample(table, Draw(seed, max(held, 1 - sampled), 1), workers, Rules())
    first_look = prepare(_with_every_label(specimen, table, census), source)
    held = min(held, _share_for(LEVEL_ONE_CELLS / n_candidates / first_look.task.width, census))
    has_roles = table.group is not None or table.time is not None
    # Groups and periods are lumpy, so the whole share of them is set aside, and the hold-out is a sample of that.
    aside = spec.holdout or HELD_SHARE
    rules = by_roles(table, specimen, aside, seed) if has_roles else by_copies(first_look, held, seed)
    # Categories come from other rows than the hold-out's, so that it meets as many unknown ones as new rows will.
    specimen = rules.learned(specimen)
    prepared = with_objective(prepare(_with_every_label(specimen, table, census), source), settings)
    if settings.recipe.plan.plain_text:
        prepared = with_plain_text(prepared)
    encoding = Encoding(table, prepared.schema, prepared.target, source)
    held_draw = Draw(seed, 0, held / aside if has_roles else 1 if rules.rules else held)
    holdout = _holdout(encoding, sample(table, held_draw, workers, rules))
    ledger = _account(encoding, specimen, census, workers)
    shards = deal(census.counts(by_label=bool(holdout.n_classes)), n_shards, Draw(seed, 0 if rules.rules else held, 1))
    which = "of the latest " * (table.time is not None) + "rows" + " of whole groups" * (table.group is not None)
    plan = ShardPlan(
        task=holdout,
        first=[Split(train=np.empty(0, np.int64), valid=np.arange(len(holdout)))],
        description=f"a hold-out of {len(holdout):,} {which} beside {n_shards} shards",
        refit=False,
        subsets=np.full(len(holdout), -1),
        encoding=encoding,
        shards=shards,
        subsamples=[shard.subsample(spec.subsample) for shard in shards] if spec.subsample else [],
        rules=rules,
        is_given=table.time is not None,
        total_rows=ledger.rows_used,
    )
    check_plan(plan, settings)
    note = f"Fitting in parts: a hold-out stands in for folds, and {len(specimen):,} rows describe the columns."
    ledger.remarks = [note, *prepared.ledger.remarks]
    ledger.guesses = [*table.guesses, *prepared.ledger.guesses]
    if len(wild := wild_rows(prepared.task)):
        example = f"{prepared.task.y[wild[0]]:g}"
        ledger.guesses.append(
            f"A few targets, such as {example}, lie far from the rest. Remove them unless they are real."
        )
    prepared = replace(prepared, task=holdout, ledger=ledger, kept=None, rows_elsewhere=ledger.rows_used - len(holdout))
    return prepared, plan


def _holdout(encoding: Encoding, frame: pd.DataFrame) -> Task:
    """Copies within the hold-out are one group, so that they do not count as more evidence."""
    task = encoding.task(frame)
    if len(task) < 2:
        raise AutoEnsError("the parts have too few groups, periods or distinct rows to hold some out")
    groups = copies(task)
    return task if groups is None else replace(task, groups=groups)


def _account(encoding: Encoding, specimen: pd.DataFrame, census: Census, workers: Workers) -> Ledger:
    """That of every row and cell. It takes one more reading, unless the census has already shown all there is."""
    table, schema = encoding.table, encoding.schema
    parsed = [schema.names[one.position] for one in schema.of(Number) + schema.of(Date)] + [table.target]
    if table.weight is None and not any(is_text(plain(specimen[name].array[:1000])) for name in parsed):
        ledger = Ledger(census.total + census.unlabelled)
        ledger.leave_out(f"with no value for {quoted(encoding.target.name)}", census.unlabelled)
        return ledger
    account_of = partial(_account_of_part, schema, encoding.target)
    ledger, *others = on_workers(workers, account_of, range(len(table.parts)))
    for other in others:
        ledger.absorb(other)
    ledger.cells = {key: count for key, count in ledger.cells.items() if key[1] == "unreadable"}
    return ledger


def _account_of_part(schema: Schema, target: Target, table: PartedTable, part: int) -> Ledger:
    encoding, ledger = Encoding(table, schema, target, source=False), Ledger()
    for frame in table.parts[part].read(np.arange):
        if len(frame):
            encoding.task(frame, ledger)
    return ledger


def _share_for(rows: float, census: Census) -> float:
    return min(max(rows, FEWEST_SAMPLED), MOST_SAMPLED) / census.total


def _with_every_label(specimen: pd.DataFrame, table: PartedTable, census: Census) -> pd.DataFrame:
    """A class too rare to be sampled is lent a row, so that the model knows of it."""
    if census.labels is None or not (unseen := list(set(census.labels.columns) - set(specimen[table.target]))):
        return specimen
    lent = specimen.take(np.arange(len(unseen)) % len(specimen))
    lent[table.target] = sorted(unseen, key=str)
    return pd.concat([specimen, lent], ignore_index=True)


def _count_shards(recipe: Recipe, cells: int) -> tuple[int, int]:
    """At least the recipe's count of subsets, and the count of candidates that they make."""
    assert isinstance(recipe.plan.subsets, int)
    learners, needed = len(recipe.learners), shards_needed(cells)
    if recipe.plan.mode == "divisor":
        count = recipe.plan.subsets if needed <= recipe.plan.subsets else needed + -needed % learners
        return count, count
    count = max(recipe.plan.subsets, needed)
    return count, count * learners
