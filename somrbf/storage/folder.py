"""A folder on disk or in S3, whose files appear whole or not at all."""

import os
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pyarrow import fs

S3 = "s3://"
PARTIAL = ".partial"


@cache
def _s3() -> fs.FileSystem:
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    return fs.S3FileSystem(region=region, endpoint_override=os.environ.get("AWS_ENDPOINT_URL"))


@dataclass(frozen=True)
class Folder:
    url: str

    @classmethod
    def at(cls, place: str | os.PathLike[str]) -> "Folder":
        text = os.fspath(place)
        return cls(text.rstrip("/") if text.startswith(S3) else Path(text).expanduser().absolute().as_posix())

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.url}/{name}")

    def __str__(self) -> str:
        return self.url

    @property
    def is_local(self) -> bool:
        return not self.url.startswith(S3)

    @property
    def system(self) -> fs.FileSystem:
        return fs.LocalFileSystem() if self.is_local else _s3()

    @property
    def path(self) -> str:
        return self.url.removeprefix(S3)

    def read(self, name: str) -> bytes:
        with self.system.open_input_stream(f"{self.path}/{name}", compression=None) as stream:
            return stream.read()

    def has(self, name: str) -> bool:
        return self.system.get_file_info(f"{self.path}/{name}").type != fs.FileType.NotFound

    def write(self, name: str, content: bytes, durable: bool = False) -> None:
        """`durable` waits for the disk, so that a power cut cannot replace a good file by an empty one."""
        if not self.is_local:
            with self.system.open_output_stream(f"{self.path}/{name}", compression=None) as stream:
                stream.write(content)
            return
        partial = Path(self.path, f".{uuid.uuid4().hex}{PARTIAL}")
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(partial.with_name(name))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(partial.with_name(name))) from error
        finally:
            partial.unlink(missing_ok=True)

    def touch(self, name: str) -> None:
        if self.is_local:
            os.utime(Path(self.path, name))
        else:
            self.write(name, self.read(name))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.system.delete_file(f"{self.path}/{name}")

    def entries(self, recursive: bool = False) -> list[fs.FileInfo]:
        return self.system.get_file_info(
            fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        )
