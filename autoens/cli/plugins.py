"""The commands that list plugins, or that a plugin carries out."""

from argparse import Namespace
from typing import Any

from autoens.cli.output import print_table
from autoens.core.errors import AutoEnsError
from autoens.core.learner import ANY_TASK, USUAL_TASKS
from autoens.registry import registry


def plugins(arguments: Namespace) -> None:
    found = registry()
    by_kind: dict[str, dict[str, Any]] = {"learner": found.learners, "combiner": found.combiners}
    for what, offered in by_kind.items():
        rows = [
            (
                name,
                found.providers[what, name],
                "all" if item.tasks in (USUAL_TASKS, ANY_TASK) else ", ".join(item.tasks),
                item.description,
            )
            for name, item in sorted(offered.items())
        ]
        print_table((what, "package", "tasks", ""), rows)
        print()
    objectives = [
        (name, found.providers["objective", name], one.kind, one.loss_name) for name, one in found.objectives.items()
    ]
    print_table(("objective", "package", "task", "loss"), objectives)
    print()
    if found.encoders:
        print_table(("column kind", "package"), ((name, found.providers["encoder", name]) for name in found.encoders))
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
