"""From the user's `cluster` to a client, and whether its workers have what a run needs."""

import pkgutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client

import autoens
from autoens.plugin import AutoEnsError
from autoens_plugins.dask.agent import first_missing
from autoens_plugins.dask.local import local_cluster

CONNECT_SECONDS = 4


@contextmanager
def connected(cluster: Any, cores: int) -> Iterator[Client]:
    """A client that the caller gave is left open."""
    with ExitStack() as stack:
        if not isinstance(cluster, Client):
            address = stack.enter_context(local_cluster(cores)) if cluster == "local" else cluster
            try:
                cluster = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError, TypeError, RuntimeError) as error:
                raise AutoEnsError(f"cannot reach a Dask scheduler at {address}: {error}") from error
            stack.callback(cluster.close)
        if cluster.asynchronous or cluster.status != "running":
            raise AutoEnsError("the Dask client must be open, and not asynchronous")
        yield cluster


def faults(client: Client, addresses: Collection[str], modules: Collection[str]) -> dict[str, str]:
    """What is wrong with each worker that cannot take part. One that is not reached has left, which is no fault."""
    found, wanted = {}, autoens.__version__
    versions = client.run(pkgutil.resolve_name, "autoens:__version__", workers=list(addresses), on_error="return")
    for address, version in versions.items():
        if isinstance(version, ImportError | AttributeError):
            found[address] = f"the worker {address} lacks autoens; install autoens[dask]=={wanted} on every worker"
        elif isinstance(version, str) and version != wanted:
            found[address] = f"the worker {address} has autoens {version}, but this machine has {wanted}"
    if modules and (able := [address for address, version in versions.items() if version == wanted]):
        for address, module in client.run(first_missing, modules, workers=able, on_error="ignore").items():
            if module:
                found[address] = f"the worker {address} cannot import {module}; install it on every worker"
    return found
