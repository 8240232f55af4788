"""MLflow: a record of every fit, and the UI that shows it.

MLflow itself is imported only in other processes, so its start-up, retries and settings stay out of the caller's.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from autoens.plugin import hookimpl

if TYPE_CHECKING:
    from autoens.plugin import Outcome, Predictor, Run
    from autoens_plugins.mlflow.tracker import Tracker

_trackers: dict[Run, Tracker] = {}


@hookimpl
def autoens_run_started(run: Run) -> None:
    if run.tracking:
        from autoens_plugins.mlflow.tracker import Tracker

        _trackers[run] = Tracker(run)


@hookimpl
def autoens_fit_finished(run: Run, outcome: Outcome) -> None:
    if tracker := _trackers.get(run):
        tracker.add(outcome)


@hookimpl
def autoens_run_finished(run: Run, predictor: Predictor | None) -> None:
    if tracker := _trackers.pop(run, None):
        tracker.finish(predictor)


@hookimpl
def autoens_ui(port: int) -> bool:
    from autoens_plugins.mlflow.ui import show_runs

    show_runs(port)
    return True
