"""The trials that a recipe lists, each given a fair share of the time."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from autoens.core.schedule import Allotment, Schedule
from autoens.engine.engine import Proposer
from autoens.engine.trial import Trial

FIRST_SHARD_PACE = 2.0  # until it is measured; it includes reading the shard
SLOWER_IF_STOPPED = 1.4  # a fit that was cut short would have taken about this much longer


@dataclass
class Listed(Proposer):
    """Proposes the trials in order."""

    waiting: deque[Trial]
    schedule: Schedule
    slots: int

    @property
    def has_more(self) -> bool:
        return bool(self.waiting)

    def propose(self, open_trials: Sequence[Trial]) -> Trial | None:
        if not self.waiting:
            return None
        effort, allowance = self._allot(self.waiting[0])
        trial = self.waiting.popleft()
        candidate = trial.candidate if trial.fits else replace(trial.candidate, effort=effort)  # resumed, or new
        return replace(trial, candidate=candidate, allowance=allowance)

    def _allot(self, trial: Trial) -> Allotment:
        return self.schedule.for_listed(len(self.waiting) * trial.plan.n_fits, self.slots, trial.candidate.effort)


@dataclass
class ListedShards(Listed):
    """The same for a table in parts, where the last shard must have as much time as the first."""

    pace: float = FIRST_SHARD_PACE

    def __post_init__(self) -> None:
        self._each = self.schedule.for_shards(len(self.waiting), self.waiting[0].plan.held_out_cells, self.slots)

    def _allot(self, trial: Trial) -> Allotment:
        assert self._each.effort
        return Allotment(trial.candidate.effort or self._each.effort / self.pace, self._each.allowance)

    def tell(self, trial: Trial) -> None:
        if trial.fits and trial.candidate.effort:
            pace = trial.seconds / trial.candidate.effort * (SLOWER_IF_STOPPED if trial.fits[0].stop else 1)
            self.pace = max((self.pace + pace) / 2, 1)
