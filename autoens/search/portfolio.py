"""The configurations to try first, in an order learned offline by benchmarks/portfolio.py."""

import json
from collections.abc import Mapping
from importlib.resources import files
from itertools import chain, zip_longest
from typing import NamedTuple

from autoens.core.learner import Learner, Params
from autoens.core.rows import ONE_HOT_LEVELS
from autoens.core.task import Task
from autoens.recipe import PACKAGE

UNKNOWN_AFTER = 3  # entries, after which the learners that the portfolio lacks have their turn
COLUMNS = ("plain columns", "words or many levels")
SMALL_ROWS, MEDIUM_ROWS = 2500, 50_000


class Entry(NamedTuple):
    """A learner with some of its parameters."""

    learner: str
    params: Params


def traits(task: Task) -> tuple[str, str, str]:
    """Give what a table's order of configurations depends on: its size, its kind of task and its columns."""
    size = "small" if len(task) <= SMALL_ROWS else "medium" if len(task) <= MEDIUM_ROWS else "large"
    is_plain = task.rows.words is None and task.rows.layout.levels.max(initial=0) <= ONE_HOT_LEVELS
    return size, task.objective.kind, COLUMNS[not is_plain]


def _learned_order(task: Task) -> tuple[list[Entry], set[str]]:
    """The order for the most similar tables, and all the learners that the portfolio knows."""
    portfolio = json.loads(files(PACKAGE).joinpath("portfolio.json").read_text("utf-8"))
    entries, orders = [Entry(**entry) for entry in portfolio["configurations"]], portfolio["orders"]
    nearest = max(orders, key=lambda key: len({*key.split(", ")} & {*traits(task)}))
    return [entries[at] for at in orders[nearest]], {entry.learner for entry in entries}


def opening(wanted: list[Entry], learners: Mapping[str, Learner], task: Task, learned: bool) -> list[Entry]:
    """List the first configurations of the wanted learners, under their fixed parameters.

    A learner that the portfolio lacks opens with its own `Learner.portfolio`, or else with its defaults.
    """
    listed, known = _learned_order(task) if learned else ([], set[str]())
    entries = [Entry(name, entry.params | fixed) for entry in listed for name, fixed in wanted if name == entry.learner]
    own = [
        [Entry(name, params | fixed) for params in (learned and learners[name].portfolio) or [{}]]
        for name, fixed in wanted
        if name not in known
    ]
    later = zip_longest(entries[UNKNOWN_AFTER:], *(offered[1:] for offered in own))
    passed_over = [entry for entry in wanted if entry.learner in known - {other.learner for other in entries}]
    return [*entries[:UNKNOWN_AFTER], *(offered[0] for offered in own), *filter(None, chain(*later)), *passed_over]
