"""The trials' part of a `Budget`, and how it is shared among their fits.

A fit gets two figures. Its *effort* is the work that it plans for, in seconds of a typical core. Its *allowance* is
the time after which it is asked to stop. A booster that plans for few rounds beats one that is cut short, so the effort
is the smaller. The *pace*, which is measured, is the real seconds that a second of effort takes.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from autoens.core.clock import Clock

LEAST_EFFORT, LEAST_ALLOWANCE = 0.02, 0.05

# A search of REFERENCE_CORE_SECONDS plans for REFERENCE_TRIALS trials. A longer one has both more and longer trials.
REFERENCE_CORE_SECONDS, REFERENCE_TRIALS, TRIALS_POWER = 30, 5, 0.25
LAST_POWER = 0.9  # its first trials are as small as a reference one, and its last have this power of that growth
FIRST_FIT_SHARE, LAST_FIT_SHARE = 0.07, 0.3  # of the time; more would leave many cores no results to learn from
LAST_TRIAL_STRETCH = 1.4  # a trial takes the rest of the time if that is less than this many usual ones
SIDE_BY_SIDE_SHARE = 0.9  # of the time left, for a trial that can start at once
SEARCH_SLACK, SEARCH_SLACK_SECONDS = 1.6, 0.1  # from the seconds planned to the allowance
LAST_MINUTE, LAST_MINUTE_FIT = 0.5, 0.1  # seconds; with nothing to show by then, one quick trial is still made

# A recipe's own list: most fits leave their even share unused, so each is allowed more.
LISTED_SHARES, LISTED_EFFORT_SHARE, PINNED_EFFORT_SLACK = 2, 0.4, 4

# Shards: workers first import their libraries, and the blend has a candidate for each shard.
SHARD_SPARE_SECONDS, LARGEST_SHARD_RESERVE = 3.0, 0.3
SECONDS_PER_BLENDED_CELL = 1.5e-6
SHARD_EFFORT_SHARE = 0.85

LABELLING_SHARE, LONGEST_LABELLING = 0.2, 120  # of the time left, and in seconds, for a teacher's predictions
STUDENT_SHARE = 0.75
CHECK_SHARE = 0.6  # of the time left, since short fits overrun most

LOADING_SECONDS = 15  # of a learner's first fit, which imports or compiles its libraries
HUNG_FACTOR, HUNG_SECONDS = 1.5, 1  # past its allowance
LONGEST_OVERRUN = 120  # CPU seconds that the only trial may take beyond that
LATE_FIT_SECONDS = 5.0  # a first model that is late anyway is not worth having if it stops at its first step
LATE_GRACE = 2.0  # seconds after a late run's first fit, in which the trial's other folds may follow


class FitLimit(NamedTuple):
    """When one fit is asked to stop."""

    seconds: float = math.inf  # counted from when the learner starts
    until: float = math.inf
    if_late: float = 0.0  # the seconds that it gets if it starts after `until`


class Allotment(NamedTuple):
    """What each fit of a trial is given."""

    effort: float | None
    allowance: float


def _rounded(effort: float) -> float:
    """Efforts are written into the recipe that retrains a model."""
    return float(f"{effort:.3g}")


@dataclass(frozen=True)
class Schedule:
    """Moments by `clock`. The defaults set no limit."""

    clock: Clock = field(default_factory=Clock)
    end: float = math.inf  # fits are asked to stop
    cutoff: float = math.inf  # fits are abandoned, if any trial has finished
    last_chance: float = math.inf  # fits are abandoned, if any fold has been fitted
    patience: float = math.inf  # the seconds before a fit that ignores its allowance counts as hung

    @property
    def is_timed(self) -> bool:
        """Whether there is a limit."""
        return math.isfinite(self.end)

    @property
    def left(self) -> float:
        """The seconds until the end."""
        return self.end - self.clock.now()

    def limit(self, allowance: float, waves: int, have_model: bool) -> FitLimit:
        """Limit a fit. A trial counts only with all its fits, so time is left for `waves` of them in a row."""
        seconds = min(allowance, max(self.left / waves, LEAST_ALLOWANCE))
        if have_model:
            return FitLimit(seconds, self.end)
        # Even the first model must be told to stop while there is still time to hand it in.
        return FitLimit(seconds, (self.end + self.last_chance) / 2, LATE_FIT_SECONDS)

    def hung_after(self, allowance: float, loads_libraries: bool) -> float:
        """Give the seconds of its own after which a fit counts as hung."""
        return max(self.patience, HUNG_FACTOR * allowance + HUNG_SECONDS) + LOADING_SECONDS * loads_libraries

    def ramp(self, slots: int, fits: int, decent_fit: float, spent: float) -> Ramp:
        """Size the trials of a search that starts now.

        Parameters
        ----------
        slots, fits : int
            The fits that run at once, and those of one trial.
        decent_fit : float
            The seconds below which a fit says little about this table.
        spent : float
            The core seconds of an earlier search that this one goes on with.
        """
        return Ramp(self, slots, fits, decent_fit, max(self.left, LAST_MINUTE_FIT) * slots + spent)

    def next_in_search(
        self, each: float, still_needed: float, folds: int, refit: bool, slots: int, idle: bool
    ) -> float:
        """Give the seconds to plan for each fit of a search's next trial. Below `LEAST_EFFORT`, there is none.

        Parameters
        ----------
        each : float
            From `Ramp.seconds_per_fit`.
        still_needed : float
            The core seconds that the open trials still need.
        folds, refit, slots : int, bool, int
        idle : bool
            Whether no trial is finished or open.
        """
        if idle and self.left < LAST_MINUTE:
            return LAST_MINUTE_FIT
        left = SIDE_BY_SIDE_SHARE * self.left if folds < slots else self.left - still_needed / slots
        longest = left / (math.ceil(folds / slots) + refit)
        return longest if longest < LAST_TRIAL_STRETCH * each else each

    def for_search(self, seconds: float, pace: float) -> Allotment:
        """Allot the seconds from `next_in_search` to a learner of this pace."""
        effort = _rounded(seconds / pace) if self.is_timed else None
        return Allotment(effort, SEARCH_SLACK * seconds + SEARCH_SLACK_SECONDS)

    def for_listed(self, fits_left: int, slots: int, pinned: float | None) -> Allotment:
        """Allot time to the next of a recipe's own candidates, which may have a `pinned` effort."""
        if not self.is_timed:
            return Allotment(pinned, math.inf)
        share = LISTED_SHARES * max(self.left, 0) * slots / (fits_left + slots)
        effort = pinned or _rounded(max(LISTED_EFFORT_SHARE * share, LEAST_EFFORT))
        return Allotment(effort, max(share, PINNED_EFFORT_SLACK * (pinned or 0)))

    def for_shards(self, count: int, cells: int, slots: int) -> Allotment:
        """Allot the same to each shard, at a pace of 1. `cells` is the size of one shard's held-out predictions."""
        reserve = SHARD_SPARE_SECONDS + SECONDS_PER_BLENDED_CELL * count * cells
        seconds = self.left - min(reserve, LARGEST_SHARD_RESERVE * self.left)
        allowance = max(seconds / math.ceil(count / slots), LEAST_ALLOWANCE)
        return Allotment(SHARD_EFFORT_SHARE * allowance, allowance)

    def per_check(self, fits: int, slots: int) -> float:
        """Give the seconds of each fit that measures a harder case."""
        return CHECK_SHARE * max(self.left, 0) * min(slots / fits, 1)

    def for_labelling(self, slots: int) -> float:
        """Give the core seconds in which a teacher labels rows for its students."""
        return min(LABELLING_SHARE * self.left, LONGEST_LABELLING) * slots

    def for_students(self, fits: int, slots: int) -> float | None:
        """Give the effort of each fit of the students."""
        return max(STUDENT_SHARE * self.left * min(slots / fits, 1), LEAST_ALLOWANCE) if self.is_timed else None


@dataclass(frozen=True)
class Ramp:
    """The size of a search's fits. Cheap early trials show which configurations deserve the dear later ones."""

    schedule: Schedule
    slots: int
    fits: int
    decent_fit: float
    core_seconds: float  # of the whole search

    @property
    def spent(self) -> float:
        """The core seconds so far; 0 with no limit."""
        return max(self.core_seconds - self.schedule.left * self.slots, 0) if self.schedule.is_timed else 0

    def seconds_per_fit(self, size: float = 1.0) -> float:
        """For a trial that starts now, and is this many times as large as a usual one."""
        progress, seconds = self.spent / self.core_seconds, self.core_seconds / self.slots
        reference = REFERENCE_CORE_SECONDS / REFERENCE_TRIALS / self.fits
        growth = (self.core_seconds / REFERENCE_CORE_SECONDS) ** (1 - TRIALS_POWER)
        # Even the first fits must say something about the table, unless the budget is too small for that.
        floor = min(max(self.decent_fit, reference), reference * growth, LAST_FIT_SHARE * seconds)
        target = size * max(reference * growth ** (LAST_POWER * progress if growth > 1 else 1), floor)
        cap = seconds * (FIRST_FIT_SHARE + progress * (LAST_FIT_SHARE - FIRST_FIT_SHARE))
        return max(min(target, cap), floor)
