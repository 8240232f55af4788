"""Dask distributed as workers."""

import re
from importlib.util import find_spec
from typing import Any

from autoens.plugin import AutoEnsError, Workers, hookimpl

ADDRESS = re.compile(r"local|(tcp|tls|ucxx?|wss?|inproc)://.+|[^/]+:\d+")


def _is_dask(cluster: Any) -> bool:
    if isinstance(cluster, str):
        return bool(ADDRESS.fullmatch(cluster))
    return any(kind.__module__.startswith("distributed.") for kind in type(cluster).__mro__)


@hookimpl
def autoens_executor(cluster: Any, cores: int) -> Workers | None:
    if not _is_dask(cluster):
        return None
    if find_spec("distributed") is None:
        raise AutoEnsError("a cluster needs Dask: pip install 'autoens[dask]'")
    from autoens_plugins.dask.workers import DaskWorkers

    return DaskWorkers(cluster, cores)
