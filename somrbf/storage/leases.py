"""Marks of the runs that are alive. Each is locked by its process, so a killed run's mark shows as free."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from somrbf.core.errors import InputError


def exclusive_lock(file: Path, busy: str) -> AbstractContextManager[object]:
    """Take a lock, or refuse with `busy`. The short wait outlasts a look by `is_locked`."""
    try:
        return FileLock(file).acquire(timeout=1)
    except Timeout:
        raise InputError(busy) from None


def is_locked(file: Path) -> bool:
    try:
        with FileLock(file).acquire(blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def lease(folder: Path, name: str) -> Iterator[None]:
    with FileLock(folder / f"{name}.lock"):
        (folder / f"{name}.started").touch()
        try:
            yield
        finally:
            (folder / f"{name}.started").unlink(missing_ok=True)
    with suppress(OSError):
        (folder / f"{name}.lock").unlink()


def list_leases(folder: Path) -> tuple[dict[str, float], list[str]]:
    """The live runs with the times at which they started, and the names of those that were killed."""
    live, dead = {}, []
    for mark in folder.glob("*.started"):
        with suppress(FileNotFoundError):
            if is_locked(mark.with_suffix(".lock")):
                live[mark.stem] = mark.stat().st_mtime
            elif mark.exists():
                dead.append(mark.stem)
    return live, dead


def remove_lease(folder: Path, name: str) -> None:
    for suffix in (".started", ".lock"):
        (folder / f"{name}{suffix}").unlink(missing_ok=True)
