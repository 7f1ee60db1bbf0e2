"""A folder on disk or in S3, whose files appear whole or not at all."""

import errno
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from pyarrow import fs

from somrbf.core.atomic_files import replacing
from somrbf.core.errors import InputError, without_password

S3 = "s3://"
_REFUSAL = re.compile(
    r"AWS Error (?:ACCESS_DENIED|INVALID_ACCESS_KEY_ID|SIGNATURE_DOES_NOT_MATCH|\w*Token)\b"
)


@cache
def _s3() -> fs.FileSystem:
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    endpoint = os.environ.get("AWS_ENDPOINT_URL")
    # A delayed open writes a small file in one request, not three.
    return fs.S3FileSystem(region=region, endpoint_override=endpoint, allow_delayed_open=True)


@dataclass(frozen=True)
class Folder:
    url: str

    @classmethod
    def at(cls, place: str | os.PathLike[str]) -> "Folder":
        text = os.fspath(place)
        if re.match(r"\w\w+://", text) and not re.match(rf"{S3}[\w.-]+(/|$)", text):
            raise InputError(
                f"{without_password(text)} is neither a path nor like s3://bucket/name. "
                "Keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
            )
        return cls(text.rstrip("/") if text.startswith(S3) else Path(text).expanduser().absolute().as_posix())

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.url}/{name}")

    def __str__(self) -> str:
        return self.url

    @property
    def parent(self) -> "Folder":
        return Folder(self.url.rpartition("/")[0])

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def is_local(self) -> bool:
        return not self.url.startswith(S3)

    @property
    def system(self) -> fs.FileSystem:
        return fs.LocalFileSystem() if self.is_local else _s3()

    @property
    def path(self) -> str:
        return self.url.removeprefix(S3)

    @contextmanager
    def _access(self, name: str) -> Iterator[str]:
        """A file's path. Arrow gives S3's refusals no error number, which would pass for a passing fault."""
        try:
            yield f"{self.path}/{name}"
        except OSError as error:
            if not _REFUSAL.search(str(error)):
                raise
            cause = "Access denied; check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the key's rights"
            raise PermissionError(errno.EACCES, cause, f"{self}/{name}") from error

    def check_bucket(self) -> None:
        """A key that is limited to a prefix may not ask, and passes."""
        bucket = self.path.partition("/")[0]
        with suppress(PermissionError), self._access(""):
            if not self.is_local and self.system.get_file_info(bucket).type == fs.FileType.NotFound:
                raise InputError(f"There is no bucket {S3}{bucket}. Check its name, or create it.")

    def read(self, name: str) -> bytes:
        with self._access(name) as path, self.system.open_input_stream(path, compression=None) as stream:
            return stream.read()

    def digest(self, name: str) -> str:
        """A file's SHA-256."""
        digest = hashlib.sha256()
        for block in self._blocks(name):
            digest.update(block)
        return digest.hexdigest()

    def download(self, name: str, copy: Path) -> None:
        with copy.open("wb") as sink:
            sink.writelines(self._blocks(name))

    def _blocks(self, name: str) -> Iterator[bytes]:
        with self._access(name) as path, self.system.open_input_stream(path, compression=None) as stream:
            while block := stream.read(2**23):
                yield block

    def has(self, name: str) -> bool:
        with self._access(name) as path:
            if self.is_local:
                return self.system.get_file_info(path).type != fs.FileType.NotFound
            # get_file_info would go on to list the bucket, which takes another right.
            with suppress(FileNotFoundError), self.system.open_input_file(path):
                return True
            return False

    def write(self, name: str, content: bytes, durable: bool = False) -> None:
        with self.writing([(name, content)], durable):
            pass

    @contextmanager
    def writing(self, files: list[tuple[str, bytes]], durable: bool = False) -> Iterator[None]:
        """Files that appear in order when the block ends. On a disk, they take their room first."""
        if not self.is_local:
            yield
            for name, content in files:
                with (
                    self._access(name) as path,
                    self.system.open_output_stream(path, compression=None) as stream,
                ):
                    stream.write(content)
            return
        try:
            with ExitStack() as drafts:
                # The last to be entered is the first to take its place.
                for name, content in reversed(files):
                    draft = drafts.enter_context(replacing(Path(self.path, name), durable))
                    draft.write(content)
                    draft.flush()
                yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.path) from error

    @contextmanager
    def replacing(self, name: str) -> Iterator[IO[bytes]]:
        """A draft of a file that is too large to hold. It appears if the block ends without an error."""
        if self.is_local:
            with replacing(Path(self.path, name), durable=True) as draft:
                yield draft
            return
        with TemporaryDirectory(prefix="somrbf-") as scratch:
            with (copy := Path(scratch, "draft")).open("x+b") as draft:
                yield draft
            with self._access(name) as path:
                fs.copy_files(str(copy), path, destination_filesystem=self.system)

    def touch(self, name: str) -> None:
        if self.is_local:
            os.utime(Path(self.path, name))
        else:
            self.write(name, self.read(name))

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError), self._access(name) as path:
            self.system.delete_file(path)

    def remove_if_empty(self) -> None:
        with suppress(OSError):
            if self.is_local:
                Path(self.path).rmdir()
            elif not self.entries():
                self.system.delete_dir(self.path)

    def entries(self, recursive: bool = False) -> list[fs.FileInfo]:
        with self._access(""):
            return self.system.get_file_info(
                fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
            )
