"""The one fit loop: it takes candidates from a source and keeps every worker busy with their fits."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Container
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Protocol

from autoens.core.errors import one_line
from autoens.core.run import Status
from autoens.engine.attempt import Attempt
from autoens.engine.fit import Fit, Order, run_fit
from autoens.engine.workers import Usage, Workers

POLL_SECONDS = 0.1
LOADING_SECONDS = 15  # of a learner's first fit, which imports or compiles its libraries
LONGEST_OVERRUN = 120  # CPU seconds that the only candidate may take beyond its allowance
LATE_FIT_SECONDS = 5.0  # a first model that is late anyway is not worth having if it stops at its first step
LATE_GRACE = 2.0  # seconds after a late run's first fit, in which the candidate's other folds may follow


class Source(Protocol):
    def propose(self, open_attempts: list[Attempt]) -> Attempt | None:
        """The next candidate, or None if there is none for now."""

    def hopeless(self, attempt: Attempt) -> bool:
        """Whether to drop a candidate after its probation."""

    def ended(self, attempt: Attempt) -> None: ...

    @property
    def ensemble_score(self) -> float:
        """Of a blend of the candidates so far, or NaN."""

    @property
    def has_more(self) -> bool:
        """Whether other candidates could use the core of one that overruns."""


@dataclass(frozen=True)
class Timetable:
    """Moments by `time.time()`. The defaults set no limit."""

    end: float = math.inf  # fits are asked to stop
    cutoff: float = math.inf  # fits are abandoned, if any candidate has finished
    last_chance: float = math.inf  # fits are abandoned, if any fold has been fitted
    patience: float = math.inf  # the seconds before a fit that ignores its allowance counts as hung

    @property
    def left(self) -> float:
        return self.end - time.time()


@dataclass
class _Flight:
    attempt: Attempt
    order: Order
    began: float = math.inf


@dataclass
class Engine:
    workers: Workers
    source: Source
    timetable: Timetable
    on_fit: Callable[[Attempt, int], None] = lambda attempt, fit: None
    on_end: Callable[[Attempt], object] = lambda attempt: None
    fault_of: Callable[[Attempt], str] = lambda attempt: ""  # why a whole candidate cannot be used
    interrupted: Callable[[], bool] = lambda: False
    deferred: Container[str] = ()  # the learners that first load or compile their libraries
    attempts: list[Attempt] = field(default_factory=list)
    _open: list[Attempt] = field(default_factory=list)
    _flights: dict[Future[Fit], _Flight] = field(default_factory=dict)
    late: bool = False  # whether the last chance passed with nothing to show, so that the run had to go on
    _any_finished: bool = False
    _latest: float = -math.inf

    def run(self) -> None:
        while not self.interrupted() and self._launch() and not self._out_of_time():
            done, _ = wait(self._flights, POLL_SECONDS, FIRST_COMPLETED)
            for future in [future for future in self._flights if future in done]:
                self._land(future)
            self._abort_hung()
        for attempt in list(self._open):
            self._end(attempt, "unfinished", "interrupted" if self.interrupted() else "time ran out")

    def _out_of_time(self) -> bool:
        now = time.time()
        if self._any_finished:
            return now > self.timetable.cutoff
        if now <= self.timetable.last_chance:
            return False
        if not any(attempt.fits and not attempt.cause for attempt in self._open):
            self.late, self._latest = True, now + LATE_GRACE
        return now > self._latest

    def _launch(self) -> bool:
        """Fill every slot, with one more waiting so that no worker waits for the driver. Is any fit in flight?"""
        while len(self._flights) <= self.workers.slots:
            attempt = next((attempt for attempt in self._open if attempt.next_fit() is not None), None)
            if attempt is not None:
                order = self._order(attempt)
                attempt.ordered.add(order.fit)
                self._flights[self.workers.submit(run_fit, order)] = _Flight(attempt, order)
            elif (attempt := self.source.propose(self._open)) is not None:
                self.attempts.append(attempt)
                self._open.append(attempt)
                self._review(attempt)  # a resumed one may be whole already
            else:
                break
        return bool(self._flights)

    def _order(self, attempt: Attempt) -> Order:
        fit, plan, timetable = attempt.next_fit(), attempt.plan, self.timetable
        assert fit is not None
        # A candidate counts only with all its fits, so each leaves time for those after it.
        waves = math.ceil(max(plan.n_folds - fit, 0) / self.workers.slots) + plan.refit
        seconds = min(attempt.allowance, max(timetable.left / waves, 0.05))
        # Even the first model must be told to stop while there is still time to hand it in.
        until = timetable.end if self._any_finished else (timetable.end + timetable.last_chance) / 2
        chosen = attempt.chosen() if fit == plan.n_folds else {}
        return Order(attempt.candidate, fit, seconds, until, chosen, 0.0 if self._any_finished else LATE_FIT_SECONDS)

    def _land(self, future: Future[Fit]) -> None:
        if (flight := self._flights.pop(future, None)) is None:
            return
        try:
            flight.attempt.fits[flight.order.fit] = future.result()
        except Exception as error:
            # Its other fits will most likely raise too, and waiting for that is cheaper than new processes.
            flight.attempt.cause = flight.attempt.cause or one_line(error)
        else:
            self.on_fit(flight.attempt, flight.order.fit)
        self._review(flight.attempt)

    def _review(self, attempt: Attempt) -> None:
        if attempt.cause:
            if all(flight.attempt is not attempt for flight in self._flights.values()):
                self._end(attempt, "failed")
        elif len(attempt.fits) == attempt.plan.n_fits:
            attempt.cause = self.fault_of(attempt)
            self._any_finished |= not attempt.cause
            self._end(attempt, "finished")
        elif attempt.probation and len(attempt.fits) >= attempt.probation:
            attempt.probation = 0
            if self.source.hopeless(attempt):
                self._end(attempt, "pruned")

    def _abort_hung(self) -> None:
        for future, flight in list(self._flights.items()):
            attempt, usage = flight.attempt, self._usage(future, flight)
            loading = LOADING_SECONDS * (attempt.candidate.learner in self.deferred)
            allowed = max(self.timetable.patience, 1.5 * attempt.allowance + 1) + loading
            if self.source.has_more or len(self._open) > 1:
                hung = sum(usage) > allowed
            else:  # the only hope of a model is kept for as long as it works
                hung = self.late and (usage.idle_seconds > allowed or usage.cpu_seconds > allowed + LONGEST_OVERRUN)
            if hung and attempt.status is None:
                attempt.hung = True
                what = "was idle" if usage.idle_seconds > usage.cpu_seconds else "was still running"
                self._end(attempt, "failed", f"a fit {what} after {sum(usage):.0f} s")

    def _usage(self, future: Future[Fit], flight: _Flight) -> Usage:
        if hasattr(self.workers, "usage"):
            return self.workers.usage(future)
        flight.began = min(flight.began, time.time()) if future.running() else math.inf  # a lost fit starts over
        return Usage(max(time.time() - flight.began, 0), 0.0)

    def _end(self, attempt: Attempt, status: Status, cause: str = "") -> None:
        attempt.status, attempt.cause = ("failed", attempt.cause) if attempt.cause else (status, cause)
        self._open.remove(attempt)
        for future in [future for future, flight in reversed(self._flights.items()) if flight.attempt is attempt]:
            del self._flights[future]
            self.workers.abort(future)
        self.on_end(attempt)
