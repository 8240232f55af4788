"""The commands that list plugins, or that a plugin carries out."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from autoens.cli.output import print_table
from autoens.core.errors import AutoEnsError
from autoens.core.task import TASK_KINDS
from autoens.registry import registry


def plugins(arguments: Namespace) -> None:
    found = registry()
    shelves: dict[str, dict[str, Any]] = {"learner": found.learners, "combiner": found.combiners}
    for what, offered in shelves.items():
        rows = [
            (
                name,
                found.packages[found.providers[what, name]],
                "all" if item.tasks == TASK_KINDS else ", ".join(item.tasks),
                item.description,
            )
            for name, item in sorted(offered.items())
        ]
        print_table((what, "package", "tasks", ""), rows)
        print()
    hooks = {
        name: [caller.name.removeprefix("autoens_") for caller in found.manager.get_hookcallers(plugin) or ()]
        for name, plugin in found.manager.list_name_plugin()
    }
    print_table(
        ("plugin", "package", "hooks"), ((name, found.packages[name], ", ".join(own)) for name, own in hooks.items())
    )


def ui(arguments: Namespace) -> None:
    if not registry().manager.hook.autoens_ui(port=arguments.port):
        raise AutoEnsError("no installed plugin shows tracked runs")


def serve(arguments: Namespace) -> None:
    given = {name: getattr(arguments, name) for name in ("model", "host", "port", "trust")}
    if not registry().manager.hook.autoens_serve(**given):
        raise AutoEnsError("no installed plugin serves models")
