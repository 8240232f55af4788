"""How much of the machine this process may use: the container's share, not the host's."""

import math
import os
from functools import cache
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")


def _limit(*names: str) -> list[float]:
    """The numbers in the first of these control-group files that holds a limit."""
    for name in names:
        try:
            numbers = [float(word) for word in (CGROUP / name).read_text().split()]
        except OSError, ValueError:  # absent, or "max"
            continue
        if numbers and numbers[0] > 0:
            return numbers
    return []


@cache
def _container_cores() -> float:
    quota = _limit("cpu.max") or _limit("cpu/cpu.cfs_quota_us") + _limit("cpu/cpu.cfs_period_us")
    return math.ceil(quota[0] / quota[1]) if len(quota) == 2 else math.inf


def usable_cores() -> int:
    """Also obeys OMP_NUM_THREADS, which is how joblib and Dask tell a nested job its share."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = os.environ.get("OMP_NUM_THREADS", "")
    return int(max(1, min(allowed, _container_cores(), int(share) if share.isdigit() else math.inf)))


def usable_memory() -> float:
    """The bytes that this process and its children may hold in all."""
    import psutil

    on_host = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    return min([on_host, *_limit("memory.max", "memory/memory.limit_in_bytes")])
