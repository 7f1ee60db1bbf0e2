"""A value in a folder: Parquet files named by their digests, and a manifest that is written last.

A writer that dies leaves the previous manifest and all of its files whole. So do two writers at once.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any

from somrbf.core.errors import RunFailedError
from somrbf.storage.folder import Folder
from somrbf.storage.tree import (
    CURRENT_NAMES,
    Naming,
    Tree,
    from_parquet,
    from_tree,
    nodes_of,
    to_parquet,
    to_tree,
)

FILE_NAME = re.compile(r"\w+-[0-9a-f]{16}\.parquet")


class DamagedError(RunFailedError):
    """A stored file is missing, or is not what was written."""


def digest_of(content: Any) -> str:
    data = content if isinstance(content, bytes) else json.dumps(content, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Bundle:
    folder: Folder
    tree: Tree

    def load(self, naming: Naming = CURRENT_NAMES) -> Any:
        uses, repeated = Counter(map(str, self.leaves())), {}

        def read(leaf: Tree) -> Any:
            if uses[key := str(leaf)] == 1:
                return from_parquet(self.content(leaf), leaf)
            if key not in repeated:
                repeated[key] = from_parquet(self.content(leaf), leaf)
            return copy(repeated[key])

        return from_tree(self.tree, read, naming)

    def content(self, leaf: Tree) -> bytes:
        """A leaf's Parquet file, checked against its digest."""
        if not FILE_NAME.fullmatch(leaf["file"]):
            raise DamagedError(f"{self.folder} names a file that is not its own")
        content = _read(self.folder, leaf["file"])
        if digest_of(content) != leaf["sha256"]:
            raise DamagedError(f"{self.folder / leaf['file']} has been changed")
        return content

    def leaves(self) -> list[Tree]:
        return [node for node in nodes_of(self.tree) if "sha256" in node]

    def verify(self) -> None:
        for leaf in self.leaves():
            self.content(leaf)


def write_bundle(
    folder: Folder,
    manifest_name: str,
    value: Any,
    header: dict[str, Any],
    naming: Naming = CURRENT_NAMES,
    durable: bool = False,
) -> Bundle:
    added: list[str] = []
    # Thousands of targets may share one array. It is kept here, so that no other takes its identity.
    written: dict[tuple[int, str], tuple[Any, Tree]] = {}

    def write_leaf(leaf: Any, name: str) -> Tree:
        if (id(leaf), name) in written:
            return written[id(leaf), name][1]
        content, about = to_parquet(leaf)
        digest = digest_of(content)
        file = f"{name.strip('_')}-{digest[:16]}.parquet"
        if not folder.has(file):
            added.append(file)
        folder.write(file, content, durable)
        written[id(leaf), name] = leaf, {**about, "file": file, "sha256": digest}
        return written[id(leaf), name][1]

    try:
        manifest = {**header, "value": to_tree(value, write_leaf, naming)}
        folder.write(manifest_name, json.dumps({**manifest, "digest": digest_of(manifest)}).encode(), durable)
    except Exception:
        for file in added:
            folder.remove(file)
        raise
    return Bundle(folder, manifest["value"])


def replace_bundle(
    folder: Folder, manifest_name: str, value: Any, header: dict[str, Any], naming: Naming
) -> None:
    """Write a bundle to last, and only then remove the files that its predecessor alone used."""
    previous = read_manifest(folder, manifest_name).get("value") if folder.has(manifest_name) else None
    current = write_bundle(folder, manifest_name, value, header, naming, durable=True)
    old, new = ({leaf["file"] for leaf in bundle.leaves()} for bundle in (Bundle(folder, previous), current))
    for file in filter(FILE_NAME.fullmatch, old - new):
        folder.remove(file)


def read_manifest(folder: Folder, name: str) -> dict[str, Any]:
    """The manifest as it stands, unchecked."""
    try:
        manifest = json.loads(_read(folder, name))
    except (ValueError, RecursionError) as error:
        raise DamagedError(f"{folder / name} is not valid JSON") from error
    return manifest if isinstance(manifest, dict) else {}


def open_bundle(folder: Folder, manifest: dict[str, Any]) -> Bundle:
    body = {key: value for key, value in manifest.items() if key != "digest"}
    if digest_of(body) != manifest.get("digest"):
        raise DamagedError(f"the manifest in {folder} has been changed")
    return Bundle(folder, body["value"])


def load_bundle(folder: Folder, name: str, load: Callable[[dict[str, Any]], Any]) -> Any:
    """What `load` makes of a manifest whose bundle may be replaced meanwhile."""
    while True:
        manifest = read_manifest(folder, name)
        try:
            return load(manifest)
        except DamagedError:
            if read_manifest(folder, name) == manifest:
                raise


def _read(folder: Folder, name: str) -> bytes:
    try:
        return folder.read(name)
    except FileNotFoundError as error:
        raise DamagedError(f"{folder / name} is missing") from error
