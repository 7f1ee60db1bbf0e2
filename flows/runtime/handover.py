"""What `somrbf run` tells the run that it starts, beside its parameters. This does not import Prefect."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from somrbf.core.atomic_files import replacing
from somrbf.core.passwords import PREFIX
from somrbf.core.workspace import workspace

FROM_TERMINAL = "somrbf_run"


def _file(token: str) -> Path:
    return workspace() / "server" / f"handover-{int(token, 16):x}"


@contextmanager
def handed_over() -> Iterator[dict[str, Any]]:
    """The run's context. A database's password waits in a private file, and never reaches the server."""
    token = secrets.token_hex(8)
    if passwords := {name: value for name, value in os.environ.items() if name.startswith(PREFIX)}:
        _file(token).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(_file(token), mode=0o600) as draft:
            draft.write(json.dumps(passwords).encode())
    try:
        yield {FROM_TERMINAL: token}
    finally:
        _file(token).unlink(missing_ok=True)


def take_over_passwords(context: dict[str, Any]) -> None:
    with suppress(KeyError, ValueError, FileNotFoundError):
        file = _file(context[FROM_TERMINAL])
        os.environ |= json.loads(file.read_bytes())
        file.unlink()
