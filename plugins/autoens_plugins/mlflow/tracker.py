"""The caller's side of tracking: it hands a run's record to a writer, and never waits past the deadline."""

from __future__ import annotations

import shutil
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoens.plugin import AutoEnsWarning
from autoens_plugins.mlflow import entries
from autoens_plugins.mlflow.destination import callers_destination
from autoens_plugins.mlflow.messages import End, Files, Progress
from autoens_plugins.mlflow.model_folder import ARCHIVE, inputs_of, outputs_of
from autoens_plugins.mlflow.writer_process import WriterProcess

if TYPE_CHECKING:
    from autoens.plugin import Outcome, Predictor, Run

LONGEST_WAIT = 30.0
MARGIN = 0.1  # before the deadline, so that a warning still reaches the caller
SLOW = 0.5  # a store that has not answered for this long is worth a warning


class Tracker:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._recorded: set[str] = set()
        self._progress = Progress()
        self._mishap = ""
        self._may_warn_late = False  # the fit has returned, with no trouble known
        self._settled = threading.Event()
        self._writer: WriterProcess | None = None
        # One thread keeps the messages in order, and Python lets it finish before it exits.
        self._feeder = ThreadPoolExecutor(1, thread_name_prefix="autoens-tracking")
        self._later(self._open, callers_destination())

    def add(self, outcome: Outcome) -> None:
        self._later(self._send_candidate, outcome)

    def finish(self, predictor: Predictor | None) -> None:
        if predictor is None:
            self._later(self._send, entries.failure())
        else:
            self._later(self._send_result, predictor)
            self._later(self._send_files, predictor)
        self._later(self._send, End())
        self._feeder.shutdown(wait=False)
        self._settled.wait(min(LONGEST_WAIT, self._run.deadline - MARGIN - time.time()))
        self._run.tracking_id = self._progress.run_id
        self._may_warn_late = not self._warn()

    def _warn(self) -> bool:
        if trouble := self._trouble():
            warnings.warn(f"MLflow tracking: {trouble}", AutoEnsWarning, stacklevel=2)
        return bool(trouble)

    def _trouble(self) -> str:
        progress = self._progress
        if progress.trouble or self._mishap:
            return progress.trouble or self._mishap
        if progress.waiting_since and time.time() - progress.waiting_since > SLOW:
            return f"{progress.store} is slow or locked; the record is being finished in the background"
        return ""

    def _later(self, step: Callable[[Any], None], argument: object) -> None:
        def attempt() -> None:
            try:
                step(argument)
            except Exception as error:
                self._mishap = self._mishap or f"the record is incomplete ({type(error).__name__}: {error})"
                if self._writer is None:
                    self._settled.set()

        try:
            self._feeder.submit(attempt)
        except RuntimeError:  # news of a candidate that comes after the result, which has it already
            return

    def _open(self, destination: object) -> None:
        self._writer = WriterProcess.idle_or_new()
        threading.Thread(target=self._listen, args=[self._writer], name="autoens-tracking", daemon=True).start()
        self._send(destination, entries.opening(self._run))

    def _listen(self, writer: WriterProcess) -> None:
        for progress in writer.replies():
            self._progress = progress
            if progress.done:
                break
        else:
            self._mishap = "the process that writes the record ended early"
        writer.release(keep=self._progress.done)
        if self._may_warn_late:
            self._warn()
        self._settled.set()

    def _send(self, *messages: object) -> None:
        if self._writer:
            for message in messages:
                self._writer.send(message)

    def _send_candidate(self, outcome: Outcome) -> None:
        if outcome.name not in self._recorded:
            self._recorded.add(outcome.name)
            self._send(*entries.candidate(self._run, outcome))

    def _send_result(self, predictor: Predictor) -> None:
        for outcome in predictor.summary.outcomes:
            self._send_candidate(outcome)
        self._send(entries.curve_of_the_best(self._run, predictor), *entries.result(predictor))

    def _send_files(self, predictor: Predictor) -> None:
        folder = Path(tempfile.mkdtemp(prefix="autoens-record-"))
        try:
            (folder / "model").mkdir()
            predictor.save(folder / "model" / ARCHIVE)
            (folder / "recipe.toml").write_text(self._run.recipe, "utf-8")
            (folder / "retrain.toml").write_text(predictor.summary.recipe, "utf-8")
            (folder / "notes.txt").write_text("".join(f"{note}\n" for note in predictor.notes_), "utf-8")
            (folder / "report.html").write_text(predictor.report(), "utf-8")
            predictor.leaderboard_.to_csv(folder / "leaderboard.csv", index=False)
            self._send(Files(folder, inputs_of(predictor), outputs_of(predictor), predictor.needs_trust))
        except Exception:
            shutil.rmtree(folder)
            raise
