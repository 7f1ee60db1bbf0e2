"""Files that appear whole or not at all."""

import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

PARTIAL = ".partial"
_DRAFTS = f".{'[0-9a-f]' * 32}{PARTIAL}"


@contextmanager
def replacing(file: Path, durable: bool = False, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A draft, which takes the file's place if the block ends without an error.

    `durable` waits for the disk, so that a power cut cannot replace a good file by an empty one.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned_drafts(file.parent)
    with ExitStack() as stack:
        while True:
            draft = file.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
            stack.callback(draft.unlink, missing_ok=True)
            sink = stack.enter_context(open(draft, "x+b", opener=lambda path, how: os.open(path, how, mode)))
            with suppress(OSError):  # where nothing can be locked, nothing counts as abandoned either
                _lock(sink, wait=True)
            if draft.exists():  # until it was locked, another writer could take it for abandoned
                break
        yield sink
        sink.flush()
        if durable:
            os.fsync(sink.fileno())
        if sys.platform == "win32":
            sink.close()
        draft.replace(file)


def remove_abandoned_drafts(folder: Path, pattern: str = ".") -> None:
    """Remove what killed writers left in a folder, or in its subfolders that match. Live ones hold a lock."""
    for draft in folder.glob(f"{pattern}/{_DRAFTS}"):
        with suppress(OSError), ExitStack() as stack:
            if sys.platform != "win32":  # there, being open is what protects a file
                _lock(stack.enter_context(draft.open("r+b")), wait=False)
            draft.unlink()


def _lock(stream: IO[bytes], wait: bool) -> None:
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(stream, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
