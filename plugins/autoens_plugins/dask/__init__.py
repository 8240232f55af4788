"""Dask distributed as workers."""

from __future__ import annotations

import re
from importlib.util import find_spec
from typing import Any

import autoens

ADDRESS = re.compile(r"local|(tcp|tls|ucxx?|wss?|inproc)://.+|[^/]+:\d+")


def _is_dask(cluster: Any) -> bool:
    if isinstance(cluster, str):
        return bool(ADDRESS.fullmatch(cluster))
    return any(kind.__module__.startswith("distributed.") for kind in type(cluster).__mro__)


@autoens.hookimpl
def autoens_executor(cluster: Any, cores: int) -> autoens.Workers | None:
    if not _is_dask(cluster):
        return None
    if find_spec("distributed") is None:
        raise autoens.AutoEnsError("a cluster needs Dask: pip install 'autoens[dask]'")
    from autoens_plugins.dask.workers import DaskWorkers

    return DaskWorkers(cluster, cores)
