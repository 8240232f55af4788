"""A listener that shows a run's progress: a live line on a terminal, plain lines otherwise."""

import math
import sys
import time

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from autoens.cli.output import figure, printable, tell
from autoens.core.run import Outcome, Run
from autoens.hooks import hookimpl
from autoens.registry import registry

SECONDS_BETWEEN_LINES = 2.0


class Progress:
    def __init__(self) -> None:
        self._status = "starting"
        self._count = 0
        self._last_line = -math.inf
        self._failed: set[str] = set()
        self._live: Live | None = None

    @hookimpl
    def autoens_run_started(self, run: Run) -> None:
        if sys.stderr.isatty():
            console = Console(stderr=True)
            self._live = Live(console=console, get_renderable=lambda: self._line(run), transient=True)
            self._live.start()

    def _line(self, run: Run) -> Table:
        elapsed, line = time.time() - run.started, Table.grid(padding=(0, 1))
        clock = f"{elapsed:.0f} s" + (f" of {run.budget:g}" if run.budget else "")
        line.add_row(ProgressBar(run.budget, elapsed, width=24), clock, Text(printable(self._status), no_wrap=True))
        return line

    @hookimpl
    def autoens_fit_finished(self, outcome: Outcome) -> None:
        self._count += 1
        if outcome.status == "failed" and outcome.learner not in self._failed:
            self._failed.add(outcome.learner)
            tell(f"warning: {outcome.name} failed: {outcome.cause}")
            if any(learner.name == outcome.learner for learner in registry().third_party_learners):
                for line in outcome.traceback.splitlines():
                    tell(line)
        if outcome.status != "finished":
            return
        self._status = f"candidate {self._count}: {outcome.name}, {outcome.metric} {figure(outcome.score)}"
        if math.isfinite(outcome.ensemble_score):
            self._status += f"; blend so far {figure(outcome.ensemble_score)}"
        if not self._live and outcome.elapsed - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = outcome.elapsed
            tell(f"{outcome.elapsed:5.1f} s  {self._status}")

    @hookimpl
    def autoens_run_finished(self) -> None:
        if self._live:
            self._live.stop()
