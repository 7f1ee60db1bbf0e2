"""Input tables, known by their content."""

import glob
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from somrbf.core.errors import InputError, without_password
from somrbf.core.passwords import is_database
from somrbf.settings import TableSettings
from somrbf.storage.folder import Folder
from somrbf.storage.s3_inputs import download
from somrbf.tables.sources import NoTableError, is_table, source_files

READING_LIBRARIES = ("chardet", "liac-arff", "python-calamine", "xlrd")


def file_digest(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except PermissionError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from error


def file_digests(path: str) -> dict[str, str]:
    """By name. Namesakes go by their paths within their common folder, which may be a temporary copy."""
    files = source_files(path)
    unique, root = len({file.name for file in files}) == len(files), os.path.commonpath(files)
    return {file.name if unique else file.relative_to(root).as_posix(): file_digest(file) for file in files}


def arrived_in(path: str) -> list[Path]:
    """The tables in a folder or pattern. An empty folder is normal, and a missing one is a mistake."""
    try:
        return source_files(path)
    except NoTableError:
        absent = [each for each in (Path(path), *Path(path).parents) if not each.exists()]
        if not absent or (glob.has_magic(absent[-1].name) and absent[-1].parent.is_dir()):
            return []
        raise InputError(f"There is no folder {absent[-1]}. Create it, or correct the job.") from None


def passed_over(place: str) -> list[str]:
    """The names in a folder that are no tables, and so are not read."""
    folder = Folder.at(place)
    is_folder = (
        Path(folder.path).is_dir() if folder.is_local else not (glob.has_magic(place) or is_table(place))
    )
    if not is_folder:
        return []
    names = (each.base_name + "/" * (not each.is_file) for each in folder.entries())
    return sorted(
        name for name in names if not name.startswith(".") and (name[-1] == "/" or not is_table(name))
    )


@contextmanager
def on_disk(place: str, query: str | None = None) -> Iterator[str]:
    """A local path for files, perhaps in S3, or for a query's rows. A copy lasts as long as the block."""
    if is_database(place):
        from somrbf.storage.databases import export

        with TemporaryDirectory(prefix="somrbf-") as scratch:
            yield str(export(place, query, Path(scratch)))
        return
    if query:
        raise InputError(
            f"--query needs a database's URL, such as sqlite:///plant.db, and not {without_password(place)}."
        )
    remote = Folder.at(place)
    if remote.is_local:
        yield place
        return
    with TemporaryDirectory(prefix="somrbf-") as scratch:
        yield str(download(remote, Path(scratch)))


@dataclass(frozen=True)
class Source:
    """A table's content and how to read it. Where it lies is no part of a cache key."""

    name: str
    digests: dict[str, str]
    options: dict[str, Any]
    libraries: list[str]
    inputs: list[str]  # If any, the only columns that may be inputs.
    _path: str = ""

    @classmethod
    def of(cls, settings: TableSettings, path: str, inputs: Sequence[str] = ()) -> "Source":
        options = settings.model_dump(include=set(TableSettings.model_fields) - {"table"})
        libraries = [metadata.version(name) for name in READING_LIBRARIES]
        return cls(Path(path).name, file_digests(path), options, libraries, list(inputs), path)

    def settings(self) -> TableSettings:
        return TableSettings(table=self._path, **self.options)

    @contextmanager
    def unchanged(self) -> Iterator[str]:
        """The path. What is read there is known to be the content that was digested."""
        yield self._path
        if file_digests(self._path) != self.digests:
            raise InputError(f"{self.name} changed while it was being read. Run again when it is complete.")
