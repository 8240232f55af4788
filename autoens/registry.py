"""Finds plugins through the entry-point group `autoens`, and what they offer by name."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from autoens import hooks
from autoens.core.blend import Combiner
from autoens.core.errors import AutoEnsWarning, one_line, unknown
from autoens.core.learner import Learner

GROUP = "autoens"


def skipped(plugin: str, error: BaseException) -> None:
    warnings.warn(f"the plugin {plugin!r} was skipped: {one_line(error)}", AutoEnsWarning, stacklevel=2)


@dataclass(frozen=True)
class Registry:
    manager: pluggy.PluginManager
    learners: dict[str, Learner]
    combiners: dict[str, Combiner]
    packages: dict[str, str]  # by plugin name
    providers: dict[tuple[str, str], str]  # the plugin behind each ("learner" or "combiner", name)

    def learner(self, name: str) -> Learner:
        return _named("learner", name, self.learners)

    def combiner(self, name: str) -> Combiner:
        return _named("combiner", name, self.combiners)

    @property
    def third_party_learners(self) -> list[str]:
        return [name for name in self.learners if self.packages[self.providers["learner", name]] != GROUP]


def _named(what: str, name: str, offered: dict[str, Any]) -> Any:
    for spelling, item in offered.items():
        if _plain(spelling) == _plain(name):
            return item
    raise unknown(what, name, offered)


def _plain(name: str) -> str:
    return name.strip().casefold().replace("_", "-")


def _offers(hook: pluggy.HookCaller, kind: type) -> Iterator[tuple[str, Any]]:
    for implementation in hook.get_hookimpls():
        try:
            offered: Any = implementation.function() or []
            if not all(isinstance(item, kind) for item in offered):
                raise TypeError(f"{hook.name} must return a list of autoens.{kind.__name__}")
        except Exception as error:
            skipped(implementation.plugin_name, error)
        else:
            yield from ((implementation.plugin_name, item) for item in offered)


@cache
def registry() -> Registry:
    """Entry points load one at a time, the built-in ones first, so that a broken one cannot hide the rest."""
    found = Registry(pluggy.PluginManager(GROUP), {}, {}, {}, {})
    found.manager.add_hookspecs(hooks)
    points = [(point.dist.name if point.dist else "", point) for point in entry_points(group=GROUP)]
    for package, point in sorted(points, key=lambda pair: (pair[0] != GROUP, pair[0], pair[1].name)):
        name = point.name if point.name not in found.packages else f"{package}.{point.name}"
        try:
            found.manager.register(point.load(), name)
        except (Exception, SystemExit) as error:
            if found.manager.has_plugin(name):
                found.manager.unregister(name=name)
            skipped(name, error)
        else:
            found.packages[name] = package
    shelves: list[tuple[str, pluggy.HookCaller, type, dict[str, Any]]] = [
        ("learner", found.manager.hook.autoens_learners, Learner, found.learners),
        ("combiner", found.manager.hook.autoens_combiners, Combiner, found.combiners),
    ]
    for what, hook, kind, shelf in shelves:
        for plugin, item in _offers(hook, kind):
            if item.name in shelf:
                skipped(plugin, ValueError(f"there is already a {what} called {item.name!r}"))
            else:
                shelf[item.name], found.providers[what, item.name] = item, plugin
    return found
