"""The one fit loop: it takes trials from a proposer, keeps every worker busy with their fits, and reports events."""

import math
from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

from autoens.core.errors import describe_failure
from autoens.core.run import Status
from autoens.core.schedule import LATE_GRACE, LONGEST_OVERRUN, Schedule
from autoens.engine.fit import Fit, FitRequest, run_fit
from autoens.engine.trial import Trial
from autoens.engine.workers import Usage, Workers

POLL_SECONDS = 0.1


class Proposer:
    """Decides which trial is next. It reads trials, and never changes one that it has proposed."""

    def propose(self, open_trials: Sequence[Trial]) -> Trial | None:
        """Give the next trial, or None if there is none for now."""
        raise NotImplementedError

    @property
    def has_more(self) -> bool:
        """Whether other trials could use the core of one that overruns."""
        return False

    def should_prune(self, trial: Trial) -> bool:
        """Say whether to end a trial after its warm-up folds."""
        return False

    def tell(self, trial: Trial) -> None:
        """Take note of a trial that has ended."""

    def take_unwanted(self) -> list[Trial]:
        """Give, once each, the ended trials whose models will not be needed."""
        return []

    @property
    def ensemble_score(self) -> float:
        """The score of a blend of the trials so far, or NaN."""
        return math.nan


class FitEnded(NamedTuple):
    """One fit gave a model."""

    trial: Trial
    fit: int


class TrialEnded(NamedTuple):
    """A trial has its status."""

    trial: Trial
    ensemble_score: float


class TrialReleased(NamedTuple):
    """An ended trial's models were freed."""

    trial: Trial


type Event = FitEnded | TrialEnded | TrialReleased


@dataclass
class _Submitted:
    trial: Trial
    fit: int
    began: float = math.inf


@dataclass
class Engine:
    """Owns the trials from their proposal on."""

    workers: Workers
    proposer: Proposer
    schedule: Schedule
    fault_of: Callable[[Trial], str] = lambda trial: ""  # why a trial with all its fits cannot be used
    interrupted: Callable[[], bool] = lambda: False
    slow_to_load: Container[str] = ()  # the learners that first load or compile their libraries
    trials: list[Trial] = field(default_factory=list)  # in the order proposed
    late: bool = False  # whether the last chance passed with nothing to show, so that the run had to go on
    _open: list[Trial] = field(default_factory=list)
    _submitted: dict[Future[Fit], _Submitted] = field(default_factory=dict)
    _events: deque[Event] = field(default_factory=deque)
    _have_model: bool = False
    _end_of_grace: float = -math.inf

    def run(self) -> Iterator[Event]:
        """Run until the trials or the time are used up."""
        while not self.interrupted() and self._submit() and not self._out_of_time():
            done = self.schedule.clock.wait(self._submitted, POLL_SECONDS)
            for future in [future for future in self._submitted if future in done]:
                self._collect(future)
            self._abort_hung()
            yield from self._report()
        for trial in list(self._open):
            self._end(trial, "unfinished", "interrupted" if self.interrupted() else "time ran out")
        yield from self._report()

    def _report(self) -> Iterator[Event]:
        while self._events:
            yield self._events.popleft()
        for trial in self.proposer.take_unwanted():
            trial.release()
            yield TrialReleased(trial)

    def _out_of_time(self) -> bool:
        now = self.schedule.clock.now()
        if self._have_model:
            return now > self.schedule.cutoff
        if now <= self.schedule.last_chance:
            return False
        if not any(trial.fits and not trial.cause for trial in self._open):
            self.late, self._end_of_grace = True, now + LATE_GRACE
        return now > self._end_of_grace

    def _submit(self) -> bool:
        """Fill every slot, with one more fit waiting so that no worker waits for the driver. Is any fit under way?"""
        while len(self._submitted) <= self.workers.slots:
            ready = ((trial, fit) for trial in self._open if (fit := trial.next_fit()) is not None)
            if found := next(ready, None):
                self._submit_fit(*found)
            elif trial := self.proposer.propose(self._open):
                self.trials.append(trial)
                self._open.append(trial)
                self._review(trial)  # a resumed one may be whole already
            else:
                break
        return bool(self._submitted)

    def _submit_fit(self, trial: Trial, fit: int) -> None:
        plan = trial.plan
        waves = math.ceil(max(plan.n_folds - fit, 0) / self.workers.slots) + plan.refit
        limit = self.schedule.limit(trial.allowance, waves, self._have_model)
        request = FitRequest(trial.candidate, fit, *limit, chosen=trial.chosen() if fit == plan.n_folds else {})
        trial.requested.add(fit)
        self._submitted[self.workers.submit(run_fit, request)] = _Submitted(trial, fit)

    def _collect(self, future: Future[Fit]) -> None:
        if (submitted := self._submitted.pop(future, None)) is None:
            return
        trial = submitted.trial
        try:
            trial.fits[submitted.fit] = future.result()
        except Exception as error:
            # Its other fits will most likely raise too, and waiting for that is cheaper than new processes.
            if not trial.cause:
                trial.cause, trial.traceback = describe_failure(error)
        else:
            self._events.append(FitEnded(trial, submitted.fit))
        self._review(trial)

    def _review(self, trial: Trial) -> None:
        if trial.cause:
            if all(submitted.trial is not trial for submitted in self._submitted.values()):
                self._end(trial, "failed")
        elif len(trial.fits) == trial.plan.n_fits:
            trial.cause = self.fault_of(trial)
            self._have_model |= not trial.cause
            self._end(trial, "finished")
        elif trial.warmup_folds and len(trial.fits) >= trial.warmup_folds:
            trial.warmup_folds = 0
            if self.proposer.should_prune(trial):
                self._end(trial, "pruned")

    def _abort_hung(self) -> None:
        for future, submitted in list(self._submitted.items()):
            trial, usage = submitted.trial, self._usage(future, submitted)
            allowed = self.schedule.hung_after(trial.allowance, trial.candidate.learner in self.slow_to_load)
            if self.proposer.has_more or len(self._open) > 1:
                hung = sum(usage) > allowed
            else:  # the only hope of a model is kept for as long as it works
                hung = self.late and (usage.idle_seconds > allowed or usage.cpu_seconds > allowed + LONGEST_OVERRUN)
            if hung and trial.status is None:
                trial.hung = True
                what = "was idle" if usage.idle_seconds > usage.cpu_seconds else "was still running"
                self._end(trial, "failed", f"a fit {what} after {sum(usage):.0f} s")

    def _usage(self, future: Future[Fit], submitted: _Submitted) -> Usage:
        if hasattr(self.workers, "usage"):
            return self.workers.usage(future)
        now = self.schedule.clock.now()
        submitted.began = min(submitted.began, now) if future.running() else math.inf  # a lost fit starts over
        return Usage(max(now - submitted.began, 0), 0.0)

    def _end(self, trial: Trial, status: Status, cause: str = "") -> None:
        trial.status, trial.cause = ("failed", trial.cause) if trial.cause else (status, cause)
        self._open.remove(trial)
        for future in [future for future, own in reversed(self._submitted.items()) if own.trial is trial]:
            del self._submitted[future]
            self.workers.abort(future)
        self.proposer.tell(trial)
        self._events.append(TrialEnded(trial, self.proposer.ensemble_score))
