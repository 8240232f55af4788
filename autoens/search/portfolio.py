"""The configurations to try first, in an order learned offline by benchmarks/portfolio.py."""

from __future__ import annotations

import json
from importlib.resources import files
from typing import NamedTuple

from autoens.core.learner import Params
from autoens.recipe import PACKAGE

UNKNOWN_AFTER = 3


class Entry(NamedTuple):
    learner: str
    params: Params


def opening(wanted: list[Entry], rows: int, learned: bool) -> list[Entry]:
    """The portfolio's entries for the wanted learners, under their fixed parameters, and one for each other learner."""
    bands = json.loads(files(PACKAGE).joinpath("portfolio.json").read_text("utf-8")) if learned else []
    listed: list[Params] = next((band["entries"] for band in bands if rows <= (band["most_rows"] or rows)), [])
    entries = [
        Entry(learner, entry["params"] | fixed)
        for entry in listed
        for learner, fixed in wanted
        if learner == entry["learner"]
    ]
    known = {entry["learner"] for band in bands for entry in band["entries"]}
    unknown = [entry for entry in wanted if entry.learner not in known]
    passed_over = [entry for entry in wanted if entry.learner in known - {other.learner for other in entries}]
    return [*entries[:UNKNOWN_AFTER], *unknown, *entries[UNKNOWN_AFTER:], *passed_over]
