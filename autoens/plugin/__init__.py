"""All that a plugin needs. The names are listed in `__init__.pyi`, and each loads on first use."""

import ast
import pkgutil
from pathlib import Path
from typing import Any

# lazy_loader reads stubs only for a package's own modules, and these names come from all over autoens.
_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_text("utf-8"))
_HOMES = {one.name: line.module for line in _STUB.body if isinstance(line, ast.ImportFrom) for one in line.names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{_HOMES[name]}:{name}")


def __dir__() -> list[str]:
    return __all__
