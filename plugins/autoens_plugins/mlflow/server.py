"""Running MLflow's server in the foreground, and leaving none of its processes behind."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable

import psutil

from autoens.plugin import AutoEnsError
from autoens_plugins.mlflow.destination import OFFLINE
from autoens_plugins.server.sockets import address, listen

LOOPBACK = "127.0.0.1"
QUIET = {
    "PYTHONWARNINGS": "ignore",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "UVICORN_LOG_LEVEL": "warning",
    "UVICORN_ACCESS_LOG": "false",
}
NO_GENAI = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
GRACE = 5.0  # seconds for requests in flight


def run_server(command: list[str], host: str, port: int, announce: Callable[[str], None]) -> None:
    """Run `mlflow COMMAND` until it is stopped. `announce` gets its address once it answers."""
    listen(host, port).close()
    stops: list[int] = []
    handlers = {number: signal.signal(number, lambda number, _: stops.append(number)) for number in STOP_SIGNALS}
    server = subprocess.Popen(
        [sys.executable, "-P", "-m", "autoens_plugins.mlflow.tethered", *command, "--host", host, "--port", str(port)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env=_environment(),
        start_new_session=True,  # signals come here first, so that it stops in order and without a traceback
    )
    announced = False
    try:
        while not stops and server.poll() is None:
            if not announced and _answers(host, port):
                announce(address(host, port))
                announced = True
            time.sleep(0.1)
    finally:
        _stop(server)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if not stops:
        raise AutoEnsError(f"MLflow's server ended by itself, with status {server.returncode}")


def _environment() -> dict[str, str]:
    # MLflow looks for uvicorn on PATH, where it is not unless the virtual environment is active.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    return {**QUIET, **os.environ, **OFFLINE, **NO_GENAI, "PATH": path}


def _answers(host: str, port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


def _stop(server: subprocess.Popen[bytes]) -> None:
    family: list[psutil.Process] = []
    if server.poll() is None:
        leader = psutil.Process(server.pid)
        family = [leader, *leader.children(recursive=True)]
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.terminate()
    for process in psutil.wait_procs(family, GRACE)[1]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    server.communicate()
