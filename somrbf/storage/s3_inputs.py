"""Local copies of the tables that an s3:// URL names. Nothing above the URL's own prefix is asked for."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from somrbf.core.errors import InputError
from somrbf.storage.folder import S3, Folder
from somrbf.tables.sources import is_table


class NoFileError(InputError):
    """Nothing in a bucket has the name."""


def download(remote: Folder, scratch: Path) -> Path:
    """Copy a file, a folder's tables or a pattern's files, and return the same name within `scratch`."""
    if not {".", ".."}.isdisjoint(remote.path.split("/")):
        raise InputError(f"{remote} has . or .. for a folder. Give the key as it is in the bucket.")
    if not (files := _files(remote)):
        remote.check_bucket()
        raise NoFileError(f"There is no file {remote}. Check its name and folder.")
    for file in files:
        (copy := scratch / file.path).parent.mkdir(parents=True, exist_ok=True)
        file.parent.download(file.name, copy)
    return scratch / remote.path


def _files(remote: Folder) -> list[Folder]:
    """As on a disk, a name that exists is taken literally, although it may hold brackets."""
    bucket, *parts = remote.path.split("/")
    # A key that may read a folder may still be refused the folder's own name.
    with suppress(PermissionError):
        if parts and remote.parent.has(remote.name):
            return [remote]
    if not glob.has_magic(remote.path) or _is_folder(remote):
        return [file for file in _children(remote, are_files=True) if is_table(file.name)]
    return list(dict.fromkeys(_matches(Folder(S3 + bucket), parts)))


def _matches(folder: Folder, parts: list[str]) -> Iterator[Folder]:
    part, *rest = parts
    if rest and (not glob.has_magic(part) or _is_folder(folder / part)):
        yield from _matches(folder / part, rest)
    elif part == "**":
        yield from _matches(folder, rest or ["*"])
        for child in _children(folder, are_files=False):
            yield from _matches(child, parts)
    else:
        for child in _children(folder, are_files=not rest):
            if fnmatchcase(child.name, part):
                yield from _matches(child, rest) if rest else [child]


def _is_folder(folder: Folder) -> bool:
    with suppress(PermissionError):
        return bool(folder.entries())
    return False


def _children(folder: Folder, are_files: bool) -> list[Folder]:
    """Hidden names are left out, as on a disk. So no key can lead out of the copy, as .. would."""
    names = (each.base_name for each in folder.entries() if each.is_file == are_files)
    return [folder / name for name in names if name and not name.startswith(".")]
