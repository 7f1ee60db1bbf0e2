"""Input tables, known by their content."""

import glob
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pyarrow import fs

from somrbf.core.errors import InputError
from somrbf.settings import TableSettings
from somrbf.storage.folder import Folder
from somrbf.tables.sources import source_files

READING_LIBRARIES = ("chardet", "liac-arff", "python-calamine", "xlrd")


class NoFileError(InputError):
    """Nothing in a bucket has the name."""


def file_digest(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except PermissionError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from error


def file_digests(path: str) -> dict[str, str]:
    files = source_files(path)
    names = [file.name for file in files]
    unique = len(set(names)) == len(names)
    return {file.name if unique else str(file): file_digest(file) for file in files}


def arrived_in(path: str) -> list[Path]:
    """The tables in a folder or pattern. An empty folder is normal, and a missing one is a mistake."""
    try:
        return source_files(path)
    except InputError:
        absent = [each for each in (Path(path), *Path(path).parents) if not each.exists()]
        if not absent or glob.has_magic(absent[-1].name):
            return []
        raise InputError(f"There is no folder {absent[-1]}. Create it, or correct the job.") from None


@contextmanager
def on_disk(place: str) -> Iterator[str]:
    """A local path for a file, folder or pattern, which may be in S3. A copy lasts as long as the block."""
    remote = Folder.at(place)
    if remote.is_local:
        yield place
        return
    remote.check_bucket()
    parent, _, name = remote.url.rpartition("/")
    is_folder = remote.system.get_file_info(remote.path).type == fs.FileType.Directory
    entries = (remote if is_folder else Folder(parent)).entries()
    files = [each for each in entries if each.is_file and (is_folder or fnmatchcase(each.base_name, name))]
    if not files:
        raise NoFileError(f"There is no file {place}. Check its name and folder.")
    with TemporaryDirectory(prefix="somrbf-") as scratch:
        folder = Path(scratch, name if is_folder else "")
        folder.mkdir(exist_ok=True)
        for file in files:
            fs.copy_files(file.path, str(folder / file.base_name), source_filesystem=remote.system)
        yield str(Path(scratch, name))


@dataclass(frozen=True)
class Source:
    """A table's content and how to read it. Where it lies is no part of a cache key."""

    name: str
    digests: dict[str, str]
    options: dict[str, Any]
    libraries: list[str]
    _path: str = ""

    @classmethod
    def of(cls, settings: TableSettings, path: str) -> "Source":
        options = settings.model_dump(include=set(TableSettings.model_fields) - {"table"})
        libraries = [metadata.version(name) for name in READING_LIBRARIES]
        return cls(Path(path).name, file_digests(path), options, libraries, path)

    def settings(self) -> TableSettings:
        return TableSettings(table=self._path, **self.options)

    @contextmanager
    def unchanged(self) -> Iterator[str]:
        """The path. What is read there is known to be the content that was digested."""
        yield self._path
        if file_digests(self._path) != self.digests:
            raise InputError(f"{self.name} changed while it was being read. Run again when it is complete.")
