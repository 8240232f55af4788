"""Shares a budget among the shards, so that the last has as much time as the first."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from autoens.engine.attempt import Attempt
from autoens.search.menu import Menu

SPARE_SECONDS = 3.0  # workers import their libraries off the clock
BLEND_SECONDS_PER_CELL = 1.5e-6
AIM = 0.85  # of its allowance, what a fit is sized to use
SLOWER_IF_STOPPED = 1.4
SHORTEST_FIT = 0.05


@dataclass
class PacedMenu(Menu):
    """A booster that plans for few rounds beats one that is cut short, so each fit is given an effort to plan by."""

    pace: float = 2.0  # seconds of a worker, reading included, per second of effort

    def __post_init__(self) -> None:
        task = self.waiting[0].plan.task
        reserve = SPARE_SECONDS + BLEND_SECONDS_PER_CELL * len(self.waiting) * len(task) * task.width
        seconds = self.timetable.left - min(reserve, 0.3 * self.timetable.left)
        self._allowance = max(seconds / math.ceil(len(self.waiting) / self.slots), SHORTEST_FIT)

    def propose(self, open_attempts: list[Attempt]) -> Attempt | None:
        if not self.waiting:
            return None
        attempt = self.waiting.popleft()
        effort = attempt.candidate.effort or AIM * self._allowance / self.pace
        attempt.candidate, attempt.allowance = replace(attempt.candidate, effort=effort), self._allowance
        return attempt

    def ended(self, attempt: Attempt) -> None:
        if attempt.fits and attempt.candidate.effort:
            pace = attempt.seconds / attempt.candidate.effort * (SLOWER_IF_STOPPED if attempt.fits[0].stop else 1)
            self.pace = max((self.pace + pace) / 2, 1)
