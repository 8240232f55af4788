"""A cluster on this machine's loopback, kept by a process of its own for as long as its standard input is open.

Dask's workers import the main module of whoever starts them. Here that is this one, so the caller's script needs no
`__main__` guard, and the caller's Dask configuration is left alone.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from autoens.plugin import AutoEnsError

LOOPBACK = "127.0.0.1"
PROGRAM = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import keep; keep(int(sys.argv[1]), sys.argv[2])"


@contextmanager
def local_cluster(cores: int) -> Iterator[str]:
    """The address of a scheduler with one worker for each core."""
    with (
        tempfile.TemporaryDirectory(prefix="autoens-dask-", ignore_cleanup_errors=True) as folder,
        Path(folder, "log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-c", PROGRAM, str(cores), folder, *map(os.path.abspath, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,  # Ctrl-C is for the driver to handle
        ) as keeper,
    ):
        try:
            if not (address := keeper.stdout and keeper.stdout.readline().strip()):
                cause = Path(log.name).read_text().strip().rpartition("\n")[2]
                raise AutoEnsError(f"the local cluster did not start: {cause}")
            yield address
        finally:
            _kill_family(keeper.pid)


def _kill_family(pid: int) -> None:
    """A graceful end would wait for fits that nobody wants any more."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in (*parent.children(recursive=True), parent):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def keep(cores: int, folder: str) -> None:
    import dask
    from distributed import LocalCluster

    dask.config.set(
        {
            "temporary-directory": folder,
            "distributed.scheduler.http.routes": [],
            "distributed.worker.http.routes": [],
            "distributed.worker.profile.enabled": False,
        }
    )
    with os.fdopen(os.dup(1), "w") as driver:
        os.dup2(2, 1)  # whatever a learner prints goes to the log
        cluster = LocalCluster(
            n_workers=cores,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",  # Dask always opens this port; with no routes it serves nothing
            scheduler_kwargs={"dashboard": False},
        )
        print(cluster.scheduler_address, file=driver)
    sys.stdin.read()
    _kill_family(os.getpid())
