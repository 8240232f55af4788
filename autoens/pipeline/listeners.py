"""Tells the plugins about a run, in a way that none of them can break or delay."""

import contextlib
import math
import queue
import threading
import time
import warnings
from collections.abc import Iterable
from typing import Any, Self

import pluggy

from autoens import hooks
from autoens.core.errors import AutoEnsWarning, one_line
from autoens.core.run import Outcome, Run
from autoens.predictor import Predictor
from autoens.registry import registry

GRACE_SECONDS = 0.1
HOOKS = ("autoens_run_started", "autoens_fit_finished", "autoens_run_finished")


class _Listener(threading.Thread):
    """One plugin's events, in order, on a thread of its own."""

    def __init__(self, name: str, implementations: dict[str, pluggy.HookImpl]) -> None:
        super().__init__(name=name, daemon=True)
        self.implementations = implementations
        self.events: queue.SimpleQueue[tuple[str, dict[str, Any]]] = queue.SimpleQueue()

    def fire(self, hook: str, arguments: dict[str, Any]) -> None:
        try:
            if implementation := self.implementations.get(hook):
                implementation.function(*(arguments[name] for name in implementation.argnames))
        except Exception as error:
            self.implementations = {}
            with contextlib.suppress(AutoEnsWarning):  # where warnings are errors
                warnings.warn(f"the plugin {self.name!r} stopped listening: {one_line(error)}", AutoEnsWarning, 1)

    def run(self) -> None:
        hook = ""
        while hook != "autoens_run_finished":
            hook, arguments = self.events.get()
            self.fire(hook, arguments)


class Listeners:
    """The plugins that listen to a run. Leaving the context tells them that it ended, with `predictor` if set."""

    def __init__(self, run: Run, extra: Iterable[Any]) -> None:
        self.run = run
        self.predictor: Predictor | None = None
        own = pluggy.PluginManager("autoens")
        own.add_hookspecs(hooks)
        for listener in extra:
            own.register(listener, type(listener).__name__)
        by_plugin: dict[str, dict[str, pluggy.HookImpl]] = {}
        for manager in (own, registry().manager):
            for hook in HOOKS:
                for implementation in getattr(manager.hook, hook).get_hookimpls():
                    by_plugin.setdefault(implementation.plugin_name, {})[hook] = implementation
        self._listeners = [_Listener(name, implementations) for name, implementations in by_plugin.items()]
        for listener in self._listeners:
            listener.fire("autoens_run_started", {"run": run})
            listener.start()

    def _tell(self, hook: str, **arguments: Any) -> None:
        for listener in self._listeners:
            listener.events.put((hook, {"run": self.run, **arguments}))

    def fit_finished(self, outcome: Outcome) -> None:
        self._tell("autoens_fit_finished", outcome=outcome)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tell("autoens_run_finished", predictor=self.predictor)
        for listener in self._listeners:
            left = self.run.deadline + GRACE_SECONDS - time.time()
            listener.join(None if math.isinf(left) else max(left, 0.01))
