"""Refuse a job that cannot fit in memory before it allocates."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Condition

import psutil

from somrbf.core.errors import InputError

_ALWAYS_FITS = 50e6
# psutil reports the host's memory, even inside a container that is limited to less.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")

_released = Condition()
_reserved = 0


def available_memory() -> int:
    free = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(free, int(limit) - psutil.Process().memory_info().rss) if limit.isdigit() else free


def require_memory(size: float, job: str, instead: str) -> None:
    # What other threads have reserved comes back when they finish.
    if size > _ALWAYS_FITS and size > (free := available_memory() + _reserved):
        raise InputError(
            f"{job} needs {size / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is free. {instead}"
        )


@contextmanager
def reserve_memory(size: float) -> Iterator[None]:
    """Wait until the allocation fits beside those of other threads."""
    global _reserved
    with _released:
        _released.wait_for(
            lambda: not _reserved or size <= _ALWAYS_FITS or size + _reserved <= available_memory()
        )
        _reserved += int(size)
    try:
        yield
    finally:
        with _released:
            _reserved -= int(size)
            _released.notify_all()
