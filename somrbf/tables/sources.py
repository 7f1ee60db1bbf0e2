"""The files that a path stands for, and their bytes."""

import glob
import lzma
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

import pyarrow as pa

from somrbf.core.errors import InputError
from somrbf.tables.limits import check_limit, unpacked_limit
from somrbf.tables.names import listed

PathLike: TypeAlias = str | os.PathLike[str]

PARQUET = {".parquet", ".pq"}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TEXT = {".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".lvm"}
_TYPED = {*PARQUET, ".arff", ".jsonl", ".ndjson", ".arrow", ".feather", ".ipc"}
_ARROW_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
PACKED = {*_ARROW_CODECS, ".xz", ".zip"}


class NoTableError(InputError):
    """A name, folder or pattern stands for no file."""


def source_files(path: PathLike) -> list[Path]:
    """The file itself, the tables in a folder, or the files that match a pattern, in order of name."""
    place = Path(path).expanduser()
    if os.path.isfile(place):  # noqa: PTH113 - unlike Path.is_file, it never raises
        return [place]
    if os.path.isdir(place):  # noqa: PTH112
        found = [file for file in _listing(place) if is_table(file.name)]
        nothing = f"The folder {path} holds no tables. Name a file, or a pattern such as {place / '*/*.csv'}."
    else:
        # A folder that exists is taken literally, although its name may hold brackets.
        root = next(filter(os.path.isdir, place.parents), Path())
        pattern = Path(glob.escape(str(root))) / (place.relative_to(root) if root.parts else place)
        # glob takes a folder that it may not list for an empty one.
        for above in (pattern, *pattern.parents)[: len(place.parts) - len(root.parts)]:
            folders = f"{above if above.name == '**' else above.parent}{os.sep}"
            for folder in glob.glob(folders, recursive=True):  # noqa: PTH207
                _listing(Path(folder))
        found = [Path(name) for name in glob.glob(str(pattern), recursive=True)]  # noqa: PTH207
        nothing = f"There is no file {path}. Check its name and folder."
    files = sorted(file for file in found if file.is_file() and not _is_hidden(file.name))
    if not files:
        raise NoTableError(nothing)
    return files


def _listing(folder: Path) -> list[Path]:
    try:
        entries = list(folder.iterdir())
        for entry in entries[:1]:
            entry.lstat()
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be listed: {error.strerror}.") from error
    return entries


def is_table(name: str) -> bool:
    """Whether a file in a folder counts as one of its tables."""
    return Path(name).suffix.lower() in _TEXT | _TYPED | WORKBOOKS | PACKED


def _is_hidden(name: str) -> bool:
    """Also the lock file that Excel keeps beside an open workbook."""
    return name.startswith((".", "~$", "__MACOSX"))


def open_bytes(file: Path) -> IO[bytes]:
    suffix = file.suffix.lower()
    if suffix == ".xz":
        return lzma.open(file)
    if suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and not _is_hidden(name)]
            if len(names) != 1:
                raise InputError(f"{file.name} holds {listed(names) or 'nothing'}, not one table. Unpack it.")
            return archive.open(names[0])
    return pa.input_stream(file, compression=_ARROW_CODECS.get(suffix))


def byte_blocks(file: Path) -> Iterator[bytes]:
    room, size = unpacked_limit(file.stat().st_size), 0
    with open_bytes(file) as stream:
        while block := stream.read(2**17):
            check_limit(file.name, size := size + len(block), room, "bytes unpacked")
            yield block


@contextmanager
def unchanged(files: list[Path]) -> Iterator[None]:
    """Refuse what was read, and explain any failure to read it, if a file changed in the meantime."""

    def state(file: Path) -> tuple[int, int] | None:
        try:
            return (about := file.stat()).st_size, about.st_mtime_ns
        except OSError:
            return None

    def check() -> None:
        for file in (file for file, then in before.items() if state(file) != then):
            raise InputError(f"{file.name} changed while it was being read. Run again when it is complete.")

    before = {file: state(file) for file in files}
    try:
        yield
    except Exception:
        check()
        raise
    check()
