"""`autoens serve`: a model behind HTTP, with the routes and bodies of MLflow's scoring server."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autoens.plugin import hookimpl

if TYPE_CHECKING:
    from pathlib import Path


@hookimpl
def autoens_serve(model: Path, host: str, port: int, trust: bool) -> bool:
    from autoens_plugins.server.app import serve

    serve(model, host, port, trust)
    return True
