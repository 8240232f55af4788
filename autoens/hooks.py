"""Everything that a plugin can do. Hooks fire in the driver, never in a worker."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from pathlib import Path

    from autoens.core.combiner import Combiner
    from autoens.core.encoder import ColumnEncoder
    from autoens.core.learner import Learner
    from autoens.core.objective import Objective
    from autoens.core.run import Outcome, Run
    from autoens.engine.workers import Workers
    from autoens.predictor import Predictor

hookspec = pluggy.HookspecMarker("autoens")
hookimpl = pluggy.HookimplMarker("autoens")


@hookspec
def autoens_learners() -> list[Learner] | None:
    """Offer learners. Import heavy libraries inside their `fit`."""


@hookspec
def autoens_combiners() -> list[Combiner] | None:
    """Offer ways to turn the level-one matrix into one prediction."""


@hookspec
def autoens_objectives() -> list[type[Objective]] | None:
    """Offer objectives: classes, each marked `storable`."""


@hookspec
def autoens_encoders() -> list[type[ColumnEncoder]] | None:
    """Offer kinds of column: classes, each marked `storable`."""


@hookspec
def autoens_models() -> list[type] | None:
    """Import and list the plugin's `storable` models and blends. This fires only when a file holds an unknown kind."""


@hookspec(firstresult=True)
def autoens_executor(cluster: Any, cores: int) -> Workers | None:
    """Return workers for the user's `cluster`, or None if it is not of this plugin's kind. `cores` are local."""


@hookspec(firstresult=True)
def autoens_ui(port: int) -> bool | None:
    """Show the tracked runs on loopback until interrupted, then return True."""


@hookspec(firstresult=True)
def autoens_serve(model: Path, host: str, port: int, trust: bool) -> bool | None:
    """Serve a saved model until interrupted, then return True."""


@hookspec
def autoens_run_started(run: Run) -> None:
    """A run began. This fires on the caller's thread, and must return at once."""


@hookspec
def autoens_fit_finished(run: Run, outcome: Outcome) -> None:
    """A candidate finished, failed or was dropped. This fires on a thread that nothing waits for."""


@hookspec
def autoens_run_finished(run: Run, predictor: Predictor | None) -> None:
    """A run ended, with no predictor if it failed. The caller waits for this until `run.deadline`."""
