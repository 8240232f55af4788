"""Chooses where a run's fits happen."""

from contextlib import closing

from autoens.core.errors import AutoEnsError
from autoens.engine.local import InlineFirst, LocalWorkers
from autoens.engine.workers import Workers
from autoens.pipeline.settings import Settings
from autoens.registry import registry


def open_workers(settings: Settings) -> closing[Workers]:
    """Start the user's cluster, or else this machine's cores. Leaving the context closes them."""
    if settings.cluster is not None:
        if workers := registry().manager.hook.autoens_executor(cluster=settings.cluster, cores=settings.cores):
            return closing(workers)
        raise AutoEnsError(f"no installed plugin can use the cluster {settings.cluster!r}")
    if settings.budget is None and settings.recipe.search is None:
        return closing(InlineFirst(settings.cores))
    return closing(LocalWorkers(settings.cores))
