"""What a run is told by whoever starts it, beside its parameters. This does not import Prefect."""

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

# Keys of a run's context. Each holds the token of a file of passwords, which need not exist.
FROM_TERMINAL, FROM_FORM = "somrbf_run", "somrbf_form"


def _file(folder: Path, token: str) -> Path:
    return folder / f"handover-{int(token, 16):x}"


def leave_passwords(passwords: dict[str, str], folder: Path) -> tuple[str, Path]:
    """The token and the private file in which they wait for their run. `folder` is the server's."""
    file = _file(folder, token := secrets.token_hex(8))
    if passwords:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(file, mode=0o600) as draft:
            draft.write(json.dumps(passwords).encode())
    return token, file


@contextmanager
def handed_over() -> Iterator[dict[str, Any]]:
    """The run's context. A database's password never reaches the server."""
    passwords = {name: value for name, value in os.environ.items() if name.startswith(PREFIX)}
    token, file = leave_passwords(passwords, workspace() / "server")
    try:
        yield {FROM_TERMINAL: token}
    finally:
        file.unlink(missing_ok=True)


def take_over_passwords(context: dict[str, Any]) -> None:
    for key in (FROM_TERMINAL, FROM_FORM):
        with suppress(KeyError, ValueError, FileNotFoundError):
            file = _file(workspace() / "server", context[key])
            os.environ |= json.loads(file.read_bytes())
            file.unlink()
