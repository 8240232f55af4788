"""The configurations to try first, in an order learned offline by benchmarks/portfolio.py."""

import json
from collections.abc import Mapping
from importlib.resources import files
from itertools import chain, zip_longest
from typing import NamedTuple

from autoens.core.learner import Learner, Params
from autoens.recipe import PACKAGE

UNKNOWN_AFTER = 3  # entries, after which the learners that the portfolio lacks have their turn


class Entry(NamedTuple):
    learner: str
    params: Params


def opening(wanted: list[Entry], learners: Mapping[str, Learner], rows: int, learned: bool) -> list[Entry]:
    """List the first configurations of the wanted learners, under their fixed parameters.

    A learner that the portfolio lacks opens with its own `Learner.portfolio`, or else with its defaults.
    """
    bands = json.loads(files(PACKAGE).joinpath("portfolio.json").read_text("utf-8")) if learned else []
    listed: list[Params] = next((band["entries"] for band in bands if rows <= (band["most_rows"] or rows)), [])
    entries = [
        Entry(learner, entry["params"] | fixed)
        for entry in listed
        for learner, fixed in wanted
        if learner == entry["learner"]
    ]
    known = {entry["learner"] for band in bands for entry in band["entries"]}
    own = [
        [Entry(name, params | fixed) for params in (learned and learners[name].portfolio) or [{}]]
        for name, fixed in wanted
        if name not in known
    ]
    later = zip_longest(entries[UNKNOWN_AFTER:], *(offered[1:] for offered in own))
    passed_over = [entry for entry in wanted if entry.learner in known - {other.learner for other in entries}]
    return [*entries[:UNKNOWN_AFTER], *(offered[0] for offered in own), *filter(None, chain(*later)), *passed_over]
