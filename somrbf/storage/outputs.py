"""Files written for the user. One may be replaced only while it is as somrbf wrote it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from platformdirs import user_state_path

from somrbf.core.errors import InputError
from somrbf.storage.folder import Folder


def default_receipts() -> Path:
    """The same from every working directory, which a workspace is not."""
    return user_state_path("somrbf") / "receipts"


@contextmanager
def replacing_output(file: Folder, receipts: Path) -> Iterator[IO[bytes]]:
    """A draft that takes the file's place, unless that would lose something.

    Text has no room for a digest of itself, so each output leaves an empty file, named by it, in `receipts`.
    """
    folder, name = file.parent, file.name

    def receipt(digest: str) -> Path:
        return receipts / hashlib.sha256(f"{digest} {name}".encode(errors="replace")).hexdigest()

    try:
        with folder.replacing(name) as draft:
            yield draft
            draft.seek(0)
            new = hashlib.file_digest(draft, "sha256").hexdigest()  # type: ignore[call-overload]
            # Only now, since the user may have saved the file in the meantime.
            if folder.has(name) and (old := folder.digest(name)) != new and not receipt(old).exists():
                raise InputError(
                    f"{file} exists, and is not an earlier output as somrbf wrote it. "
                    "Move it, or write elsewhere."
                )
            with suppress(OSError):  # without a receipt, the file is merely never replaced
                receipts.mkdir(parents=True, exist_ok=True)
                receipt(new).touch()
    except OSError as error:
        if not error.errno:  # S3 may be back in a moment
            raise
        raise InputError(f"{file} cannot be written: {error.strerror}. Write elsewhere.") from error
