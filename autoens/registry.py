"""Finds plugins through the entry-point group `autoens`, and what they offer by name."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from inspect import isabstract
from typing import Any

import pluggy

from autoens import hooks
from autoens.core.combiner import Combiner
from autoens.core.encoder import ColumnEncoder
from autoens.core.errors import AutoEnsWarning, one_line, unknown
from autoens.core.learner import Learner
from autoens.core.model import STORABLE
from autoens.core.objective import Objective

GROUP = "autoens"


def skipped(plugin: str, error: BaseException, part: str = "") -> None:
    """Warn that a plugin, or one part of it, is left out."""
    warnings.warn(
        f"{part and f'{part} of '}the plugin {plugin!r} was skipped: {one_line(error)}", AutoEnsWarning, stacklevel=2
    )


@dataclass(frozen=True)
class Registry:
    """What the installed plugins offer, by name."""

    manager: pluggy.PluginManager
    learners: dict[str, Learner] = field(default_factory=dict)
    combiners: dict[str, Combiner] = field(default_factory=dict)
    objectives: dict[str, type[Objective]] = field(default_factory=dict)
    encoders: dict[str, type[ColumnEncoder]] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)  # by plugin name
    providers: dict[tuple[str, str], str] = field(default_factory=dict)  # the package behind ("learner", name) etc.

    def learner(self, name: str) -> Learner:
        """Find a learner, whatever the letter case."""
        return _named("learner", name, self.learners)

    def combiner(self, name: str) -> Combiner:
        """Find a combiner in the same way."""
        return _named("combiner", name, self.combiners)

    def objective(self, name: str) -> type[Objective]:
        """Find an objective in the same way."""
        return _named("objective", str(name), self.objectives)

    @property
    def third_party_learners(self) -> list[Learner]:
        """Those of other packages."""
        return [learner for name, learner in self.learners.items() if self.providers["learner", name] != GROUP]

    def load_model_kinds(self) -> None:
        """Have the plugins import their plain kinds of model, which registers them."""
        list(
            _offers(
                self.manager.hook.autoens_models, "classes marked `storable`", lambda item: item in STORABLE.values()
            )
        )


def _named(what: str, name: str, offered: dict[str, Any]) -> Any:
    for spelling, item in offered.items():
        if _plain(spelling) == _plain(name):
            return item
    raise unknown(what, name, offered)


def _plain(name: str) -> str:
    return name.strip().casefold().replace("_", "-")


def _offers(hook: pluggy.HookCaller, wanted: str, suits: Callable[[Any], bool]) -> Iterator[tuple[str, Any]]:
    for implementation in hook.get_hookimpls():
        try:
            offered: Any = implementation.function() or []
            if wrong := [item for item in offered if not suits(item)]:
                raise TypeError(f"it must return a list of {wanted}, unlike {wrong[0]!r}")
        except Exception as error:
            skipped(implementation.plugin_name, error, hook.name)
        else:
            yield from ((implementation.plugin_name, item) for item in offered)


def _instances(hook: pluggy.HookCaller, kind: type) -> Iterator[tuple[str, str, Any]]:
    offers = _offers(hook, f"autoens.{kind.__name__}", lambda item: isinstance(item, kind))
    return ((plugin, item.name, item) for plugin, item in offers)


def _classes(hook: pluggy.HookCaller, base: type, key: str) -> Iterator[tuple[str, str, Any]]:
    def suits(item: Any) -> bool:
        return item in STORABLE.values() and issubclass(item, base) and hasattr(item, key) and not isabstract(item)

    wanted = f"subclasses of {base.__name__}, each marked `storable`, with a `{key}` and no abstract method"
    return ((plugin, getattr(item, key), item) for plugin, item in _offers(hook, wanted, suits))


@cache
def registry() -> Registry:
    """Entry points load one at a time, the built-in ones first, so that a broken one cannot hide the rest."""
    found = Registry(pluggy.PluginManager(GROUP))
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
    hook = found.manager.hook
    kinds: list[tuple[str, dict[str, Any], Iterator[tuple[str, str, Any]]]] = [
        ("learner", found.learners, _instances(hook.autoens_learners, Learner)),
        ("combiner", found.combiners, _instances(hook.autoens_combiners, Combiner)),
        ("objective", found.objectives, _classes(hook.autoens_objectives, Objective, "name")),
        ("encoder", found.encoders, _classes(hook.autoens_encoders, ColumnEncoder, "kind")),
    ]
    for what, by_name, offers in kinds:
        for plugin, name, item in offers:
            if name in by_name:
                skipped(plugin, ValueError(f"there is already a {what} called {name!r}"), f"one {what}")
            else:
                by_name[name], found.providers[what, name] = item, found.packages[plugin]
    return found
