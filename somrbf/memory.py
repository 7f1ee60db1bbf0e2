"""Refuse a job that cannot fit in memory before it allocates."""

from pathlib import Path

import psutil

from somrbf.errors import InputError

_ALWAYS_FITS = 50e6
# psutil reports the host's memory, even inside a container that is limited to less.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_memory() -> int:
    free = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(free, int(limit) - psutil.Process().memory_info().rss) if limit.isdigit() else free


def require_memory(size: float, job: str, instead: str) -> None:
    if size > _ALWAYS_FITS and size > (free := available_memory()):
        raise InputError(
            f"{job} needs {size / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free. {instead}"
        )
