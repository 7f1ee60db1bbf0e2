"""Measuring the cache, and making it smaller."""

import re
import time
from collections import defaultdict
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from filelock import Timeout
from pyarrow import fs

from somrbf.core.atomic_files import PARTIAL
from somrbf.storage.bundle import FILE_NAME
from somrbf.storage.cache import KEY_LENGTH, LOCK, MANIFEST, Cache, lock_of

_OWN_NAME = "|".join(
    [FILE_NAME.pattern, re.escape(MANIFEST), re.escape(LOCK), rf"\.[0-9a-f]{{32}}\{PARTIAL}"]
)
_OWN_FILE = re.compile(rf"([a-z_-]+)/([0-9a-f]{{{KEY_LENGTH}}})/({_OWN_NAME})")
# File times are coarser than the clock.
_SECONDS_OF_SLACK = 2


@dataclass(frozen=True)
class Entry:
    stage: str
    key: str
    files: list[str]
    size: int
    last_used: float


def entries_of(cache: Cache) -> list[Entry]:
    """Only files with the names and places that the cache gives them. The longest unused come first."""
    found: dict[tuple[str, str], list[fs.FileInfo]] = defaultdict(list)
    for file in cache.root.entries(recursive=True):
        if file.is_file and (match := _OWN_FILE.fullmatch(file.path.removeprefix(f"{cache.root.path}/"))):
            found[match[1], match[2]].append(file)
    entries = [
        Entry(
            *place,
            [file.base_name for file in files if file.base_name != LOCK],
            sum(file.size for file in files),
            max(file.mtime_ns for file in files) / 1e9,
        )
        for place, files in found.items()
    ]
    return sorted(entries, key=lambda entry: entry.last_used)


def prune(cache: Cache, older_than: float | None, max_size: int | None) -> tuple[list[Entry], list[Entry]]:
    """The entries that were removed, and those that were spared because a running flow may need them."""
    removed, spared = [], []
    entries, now = entries_of(cache), time.time()
    size = sum(entry.size for entry in entries)
    for entry in entries:
        too_old = older_than is not None and now - entry.last_used >= older_than
        too_large = max_size is not None and size > max_size
        if too_old or too_large:
            if _remove(cache, entry):
                removed.append(entry)
                size -= entry.size
            else:
                spared.append(entry)
    return removed, spared


def _remove(cache: Cache, entry: Entry) -> bool:
    folder = cache.root / entry.stage / entry.key
    # A run uses an entry under its lock, so the last use cannot change between this look and the removal.
    with suppress(Timeout), lock_of(folder).acquire(blocking=False) if folder.is_local else nullcontext():
        touched = folder.system.get_file_info(f"{folder.path}/{MANIFEST}").mtime_ns
        last_used = touched / 1e9 if touched else entry.last_used
        if last_used >= cache.in_use_since() - _SECONDS_OF_SLACK:
            return False
        for name in (MANIFEST, *entry.files, LOCK):
            with suppress(PermissionError if name == LOCK else FileNotFoundError):
                folder.remove(name)
        folder.remove_if_empty()
        return True
    return False
