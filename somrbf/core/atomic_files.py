"""Files that appear whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

PARTIAL = ".partial"


@contextmanager
def replacing(file: Path, durable: bool = False, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A draft, which takes the file's place if the block ends without an error.

    `durable` waits for the disk, so that a power cut cannot replace a good file by an empty one.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as sink:
            yield sink
            if durable:
                sink.flush()
                os.fsync(sink.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
