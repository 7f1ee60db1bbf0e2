"""Input tables, known by their content."""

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

from somrbf.errors import InputError
from somrbf.settings import TableSettings
from somrbf.storage.folder import S3, Folder
from somrbf.tables.reading import source_files

READING_LIBRARIES = ("chardet", "python-calamine")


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


@contextmanager
def on_disk(place: str) -> Iterator[str]:
    """A local path for a file, folder or pattern, which may be in S3. The copy lasts as long as the block."""
    if not place.startswith(S3):
        yield place
        return
    parent, _, name = place.rstrip("/").rpartition("/")
    inside = Folder.at(place).entries() if place.endswith("/") or not Path(name).suffix else []
    matches = inside or [each for each in Folder.at(parent).entries() if fnmatchcase(each.base_name, name)]
    files = [each for each in matches if each.is_file]
    if not files:
        raise InputError(f"There is no file {place}. Check its name and bucket.")
    with TemporaryDirectory(prefix="somrbf-") as scratch:
        folder = Path(scratch, name if inside else "")
        folder.mkdir(exist_ok=True)
        for file in files:
            fs.copy_files(file.path, str(folder / file.base_name), source_filesystem=Folder.at(place).system)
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
