"""A recipe's own list of candidates, each given a fair share of the time."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, replace

from autoens.engine.attempt import Attempt
from autoens.engine.engine import Timetable


@dataclass
class Menu:
    waiting: deque[Attempt]
    timetable: Timetable
    slots: int
    ensemble_score = math.nan

    @property
    def has_more(self) -> bool:
        return bool(self.waiting)

    def propose(self, open_attempts: list[Attempt]) -> Attempt | None:
        if not self.waiting:
            return None
        fits_left = len(self.waiting) * self.waiting[0].plan.n_fits + self.slots
        attempt = self.waiting.popleft()
        # Twice the even share, because most fits leave theirs unused.
        share = 2 * max(self.timetable.left, 0) * self.slots / fits_left
        attempt.allowance = max(share, 4 * (attempt.candidate.effort or 0))
        if math.isfinite(share) and not (attempt.candidate.effort or attempt.fits):
            # A booster that plans for few rounds beats one that is cut short.
            attempt.candidate = replace(attempt.candidate, effort=float(f"{max(0.4 * share, 0.02):.3g}"))
        return attempt

    def hopeless(self, attempt: Attempt) -> bool:
        return False

    def ended(self, attempt: Attempt) -> None:
        pass
