"""Stage results, found again by what they were computed from."""

import inspect
import math
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from somrbf.core.cancellation import checkpoint
from somrbf.core.code_digests import code_digest
from somrbf.core.workspace import workspace
from somrbf.storage.bundle import Bundle, DamagedError, digest_of, open_bundle, read_manifest, write_bundle
from somrbf.storage.folder import Folder
from somrbf.storage.leases import lease, list_leases, remove_lease
from somrbf.storage.tree import Tree, branch, nodes_of, to_parquet, to_tree

MANIFEST = "manifest.json"
LOCK = ".lock"
KEY_LENGTH = 32
_LEASES = ".running"
_SECONDS_IN_A_DAY = 86_400


class Stored:
    """A result in the cache, or a part of one. It stands in for the value until that is needed."""

    def __init__(self, bundle: Bundle, was_cached: bool = False) -> None:
        self.bundle, self.was_cached = bundle, was_cached

    def part(self, path: tuple[str | int, ...]) -> "Stored":
        return Stored(Bundle(self.bundle.folder, reduce(branch, path, self.bundle.tree)))


def key_of(function: Callable[..., Any], arguments: Any) -> str:
    """Digest a function's code and libraries, its arguments' content, and their classes and functions."""

    def describe(leaf: Any, _: str) -> Tree:
        if isinstance(leaf, Stored):
            return leaf.bundle.tree
        if inspect.isfunction(leaf):
            return {"object": f"{leaf.__module__}:{leaf.__name__}", "fields": {}}
        if isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biuf":
            return [leaf.dtype.str, leaf.shape, digest_of(leaf.tobytes())]
        return digest_of(to_parquet(leaf)[0])

    tree = to_tree(arguments, describe)
    modules = {node["object"].partition(":")[0] for node in nodes_of(tree) if "object" in node}
    code = [code_digest(module) for module in sorted({function.__module__, *modules})]
    return digest_of([function.__name__, code, tree])[:KEY_LENGTH]


@dataclass(frozen=True)
class Cache:
    root: Folder

    @classmethod
    def at(cls, place: str | None) -> "Cache":
        root = Folder.at(place or workspace() / "cache")
        root.check_bucket()
        return cls(root)

    def fetch(self, stage: str, key: str, compute: Callable[[], Any]) -> Stored:
        """The stored result if it is whole; else compute and store it."""
        folder = self.root / stage / key
        with _waiting_for_lock(folder):
            return _find(folder, key) or Stored(write_bundle(folder, MANIFEST, compute(), {"key": key}))

    def in_use(self) -> AbstractContextManager[None]:
        """While this lasts, pruning spares every result that is fetched."""
        return lease(Path(self.root.path, _LEASES), uuid.uuid4().hex) if self.root.is_local else nullcontext()

    def in_use_since(self) -> float:
        """When the oldest live run started. In S3 that is unknown, so any of the last day's may be live."""
        if not self.root.is_local:
            return time.time() - _SECONDS_IN_A_DAY
        live, dead = list_leases(folder := Path(self.root.path, _LEASES))
        for name in dead:
            remove_lease(folder, name)
        return min(live.values(), default=math.inf)


def _find(folder: Folder, key: str) -> Stored | None:
    try:
        manifest = read_manifest(folder, MANIFEST)
        bundle = open_bundle(folder, manifest)
        bundle.verify()
    except DamagedError:
        return None
    # Pruning goes by the last use.
    folder.touch(MANIFEST)
    return Stored(bundle, was_cached=True) if manifest["key"] == key else None


def lock_of(folder: Folder) -> FileLock:
    """An operating-system lock, which dies with its process. No result depends on it: S3 has none."""
    return FileLock(Path(folder.path, LOCK))


@contextmanager
def _waiting_for_lock(folder: Folder) -> Iterator[None]:
    checkpoint()
    with ExitStack() as held:
        while folder.is_local:
            with suppress(Timeout):
                held.enter_context(lock_of(folder).acquire(timeout=1))
                break
            checkpoint()
        yield
