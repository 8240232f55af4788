"""The one policy for time: how a run's seconds are parted among its steps.

`Budget` gives each step its end. The `Schedule` that it makes for the trials shares their part among the fits.
The figures were tuned on the benchmark tables, on two cores.
"""

import math
from dataclasses import dataclass, field

from autoens.core.clock import Clock
from autoens.core.schedule import SECONDS_PER_BLENDED_CELL, Schedule

STRICT_FROM_SECONDS = 5  # a shorter budget is stretched until there is a model
LONGEST_STRETCH = 60  # seconds
DEADLINE_FACTOR, DEADLINE_SECONDS = 1.05, 0.8  # `fit` promises to return within factor x budget + seconds
UNNOTICED_DELAY = 0.2  # seconds past the deadline that are not worth a warning

# What the blend and its assessment need, after the trials.
FINISHING_SECONDS, FINISHING_SHARE, LARGEST_FINISHING_SHARE = 0.15, 0.012, 0.3
MOST_BLENDED_CELLS = 400_000
SAVING_SECONDS = 0.35  # for the summary, the listeners and the file
LEAST_BLEND_SECONDS = 0.3
LATE_BLEND_SECONDS = 1.5  # of CPU, once the deadline is lost anyway
BUSY_SLOWDOWN, MOST_SLOWDOWN = 2.5, 20  # the fits' seconds for each second of CPU
IMPORTANCE_SECONDS, LONGEST_IMPORTANCE = 0.2, 30

# A fit that was asked to stop has this long to hand in its model.
HAND_IN_SECONDS, HAND_IN_SHARE = 0.1, 0.01
PATIENCE_SHARE, LEAST_PATIENCE = 0.2, 3.5  # before a fit that ignores its allowance counts as hung
CHECKS_SHARE = 0.08  # of the budget, where rows are suspected of depending on each other
LONGEST_CHECK_OVERRUN = 1.0  # seconds
MEASURING_SECONDS = 0.4  # to predict and score the harder rows, after the checks' last fit
TEACHER_SHARE = 0.6  # of the budget, where an ensemble is distilled afterwards


@dataclass(frozen=True)
class Budget:
    """A run's time.

    Parameters
    ----------
    seconds : float or None
        None sets no limit.
    started : float
        By `clock`.
    clock : Clock
    """

    seconds: float | None
    started: float
    clock: Clock = field(default_factory=Clock)

    @property
    def elapsed(self) -> float:
        """The seconds since the start."""
        return self.clock.now() - self.started

    @property
    def deadline(self) -> float:
        """When `fit` must have returned."""
        return math.inf if self.seconds is None else self.started + DEADLINE_FACTOR * self.seconds + DEADLINE_SECONDS

    @property
    def is_strict(self) -> bool:
        """Whether the deadline is a promise."""
        return self.seconds is not None and self.seconds >= STRICT_FROM_SECONDS

    @property
    def is_overrun(self) -> bool:
        """Whether that promise has been broken."""
        return self.is_strict and self.until(self.deadline) < -UNNOTICED_DELAY

    def until(self, moment: float) -> float:
        """Give the seconds from now to a moment."""
        return moment - self.clock.now()

    def for_trials(self, cells: int, before_distilling: bool = False, before_checks: bool = False) -> Schedule:
        """Schedule the trials to end in time for the blend and its assessment.

        Parameters
        ----------
        cells : int
            The size of one trial's held-out predictions.
        before_distilling, before_checks : bool, default=False
            Whether to leave time for distilling, and for measuring the scores of harder cases.
        """
        if (seconds := self.seconds) is None:
            return Schedule(self.clock)
        finishing = FINISHING_SECONDS + FINISHING_SHARE * seconds
        finishing += SECONDS_PER_BLENDED_CELL * min(cells, MOST_BLENDED_CELLS)
        share = (TEACHER_SHARE if before_distilling else 1) - CHECKS_SHARE * before_checks
        end = self.started + share * seconds - min(finishing, LARGEST_FINISHING_SHARE * seconds)
        return Schedule(
            self.clock,
            end=end,
            # A worker that is stopped takes a second to start again, which the checks could not spare.
            cutoff=end + HAND_IN_SECONDS + (HAND_IN_SHARE + CHECKS_SHARE * before_checks) * seconds,
            last_chance=self.deadline - finishing - UNNOTICED_DELAY if self.is_strict else end + LONGEST_STRETCH,
            patience=max(PATIENCE_SHARE * seconds, LEAST_PATIENCE),
        )

    def for_checks(self, trials: Schedule) -> Schedule:
        """Schedule the checks that follow these trials. They keep their share even if the trials overran."""
        if self.seconds is None:
            return trials
        latest = trials.last_chance - MEASURING_SECONDS
        end = min(self.clock.now() + CHECKS_SHARE * self.seconds, latest)
        cutoff = min(end + LONGEST_CHECK_OVERRUN, latest)
        return Schedule(self.clock, end, cutoff, cutoff, trials.patience)

    def end_of_blending(self, slowdown: float, late: bool) -> float:
        """Give the moment by which the blend and its assessment must end. They always get the least that they need.

        Parameters
        ----------
        slowdown : float
            The seconds that the fits took for each second of CPU. Above 1, the machine is busy.
        late : bool
            Whether the first model came after its last chance.
        """
        if not self.is_strict:
            return math.inf
        least = LEAST_BLEND_SECONDS
        if late or slowdown > BUSY_SLOWDOWN:
            least = LATE_BLEND_SECONDS * min(max(slowdown, 1), MOST_SLOWDOWN)
        return max(self.deadline - SAVING_SECONDS, self.clock.now() + least)

    def end_of_importances(self, end_of_blending: float) -> float:
        """Give the moment after which no more columns are shuffled."""
        seconds = min(IMPORTANCE_SECONDS + FINISHING_SHARE * (self.seconds or math.inf), LONGEST_IMPORTANCE)
        return min(self.clock.now() + seconds, end_of_blending - HAND_IN_SECONDS)
