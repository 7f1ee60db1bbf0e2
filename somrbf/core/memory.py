"""Refuse a job that cannot fit in memory before it allocates."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Condition

import psutil

from somrbf.core.errors import InputError

_ALWAYS_FITS = 50e6
_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")

_released = Condition()
_reserved = 0


def available_memory() -> int:
    """psutil reports the host's memory, even where a container, systemd or Slurm allows less."""
    used = psutil.Process().memory_info().rss
    return min([int(psutil.virtual_memory().available), *(max(limit - used, 0) for limit in _limits())])


def _limits() -> Iterator[int]:
    """The memory limits of this process's control groups, and of every group above them."""
    for line in _text_of(_OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # cgroup v2
            root, file = _CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            root, file = _CGROUP_ROOT / controllers, "memory.limit_in_bytes"
        else:
            continue
        # A container may be told the host's path, while its own group is mounted as the root.
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            limit = _text_of(root / folder / file).strip()
            if limit.isdigit():
                yield int(limit)


def _text_of(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""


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
