"""Finds the class behind each kind of object that an archive can hold."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from autoens.core.errors import AutoEnsError
from autoens.core.model import STORABLE
from autoens.core.wording import quoted
from autoens.registry import registry

PACKAGES = ("autoens.models", "autoens.objectives")
MODULES = ("autoens.combine.blends", "autoens.combine.weighted")


@cache
def load_built_in_kinds() -> None:
    """Import the modules that define models, blends and objectives, which registers them."""
    within = (pkgutil.iter_modules(import_module(package).__path__, f"{package}.") for package in PACKAGES)
    for module in (*MODULES, *(found.name for modules in within for found in modules)):
        import_module(module)


def kind_named(name: str) -> Any:
    """Give a built-in class, or one of an installed plugin. No name in a file ever causes an import of its own."""
    if name not in STORABLE:
        load_built_in_kinds()
    if name not in STORABLE:
        registry().load_model_kinds()
    if name not in STORABLE:
        raise AutoEnsError(
            f"the file holds a part of the kind {quoted(name)}; install the plugin that it was made with"
        )
    return STORABLE[name]
