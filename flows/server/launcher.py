"""Starting a Prefect server, or finding one. This does not import Prefect, which reads its settings once."""

import atexit
import errno
import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from somrbf.core.errors import InputError
from somrbf.core.workspace import workspace
from somrbf.flows.server.process import LOOPBACK
from somrbf.storage.leases import is_locked

LOG = "server.log"
_DATABASE = ("PREFECT_SERVER_DATABASE_CONNECTION_URL", "PREFECT_API_DATABASE_CONNECTION_URL")
_LEAST_FREE_BYTES = 50_000_000
# They repeat the records of tasks and artifacts, at about a megabyte a run, and deleting a run leaves them.
_BULKY_EVENTS = (
    *(f"task-run.{state}" for state in ("Pending", "Running", "Completed", "Cached")),
    *(f"artifact{kind}.{change}" for kind in ("", "-collection") for change in ("created", "updated")),
)
_SECONDS_FOR_BULKY_EVENTS = 3600
# By default a server writes each event on its own, at 7 ms apiece, and runs wait behind that queue.
_LASTING = {
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "500",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",  # Rounded down, and 0 spins.
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "200",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_LOG_RETRYABLE_ERRORS": "true",
    "PREFECT_SERVER_SERVICES_DB_VACUUM_EVENT_RETENTION_OVERRIDES": json.dumps(
        {f"prefect.{name}": _SECONDS_FOR_BULKY_EVENTS for name in _BULKY_EVENTS}
    ),
}
# Nobody can look at a temporary server, so it does without the services that record for the UI.
_TEMPORARY = {
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_UI_ENABLED": "false",
}


class ServerFiles:
    """What a running `somrbf serve` keeps in the workspace. It holds the lock for as long as it lives."""

    def __init__(self) -> None:
        self.folder = workspace() / "server"
        self.password = self.folder / "password"
        # The address of the server in use, own or joined, with its password.
        self.address = self.folder / "connection.json"
        self.lock = self.folder / "lock"

    def is_serving(self) -> bool:
        return self.address.exists() and is_locked(self.lock)


def new_password() -> str:
    return f"somrbf:{secrets.token_urlsafe(24)}"


def named_database() -> str | None:
    return next(filter(None, map(os.environ.get, _DATABASE)), None)


def start_server(
    home: Path, port: int, password: str, temporary: bool
) -> tuple[subprocess.Popen[bytes], str]:
    """The server's process and the address of its API, which answers as soon as it has started."""
    if shutil.disk_usage(home).free < _LEAST_FREE_BYTES:
        raise OSError(errno.ENOSPC, "No space left for the Prefect server's database", str(home))
    # Always stated, or Prefect would take the database that a prefect.toml or .env names for other uses.
    named = None if temporary else named_database()
    settings = (_TEMPORARY if temporary else {}) | {
        **dict.fromkeys(_DATABASE, named or f"sqlite+aiosqlite:///{home.as_posix()}/prefect.db"),
        # Prefect copies the UI's files, by default into its own installation, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_API_AUTH_STRING": password,
        "PREFECT_API_AUTH_STRING": password,
    }
    kind = "temporary" if temporary else "lasting"
    command = [sys.executable, "-P", "-m", "somrbf.flows.server.process", str(port), kind]
    with (home / LOG).open("ab") as log:
        # In a session of its own, so that Ctrl-C leaves it up until the run's last state is recorded.
        process = subprocess.Popen(
            command,
            cwd=home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env=_LASTING | os.environ | settings,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    if not process.stdout or not (bound := process.stdout.readline().strip()):
        cause = (home / LOG).read_text("utf-8", "replace").strip().rpartition("\n")[2]
        advice = f" Port {port} may be taken: try another --port." if port else ""
        raise InputError(f"The Prefect server could not start: {cause}.{advice}")
    return process, f"http://{LOOPBACK}:{int(bound)}/api"


def stop_server(process: subprocess.Popen[bytes]) -> None:
    process.communicate()


def use_server(address: str, password: str | None) -> None:
    os.environ["PREFECT_API_URL"] = address
    if password:
        os.environ["PREFECT_API_AUTH_STRING"] = password
    if LOOPBACK in address:
        for name in ("no_proxy", "NO_PROXY"):
            exempt = os.environ.get(name) or os.environ.get(name.swapcase())
            os.environ[name] = f"{exempt},{LOOPBACK}" if exempt else LOOPBACK


def join_server() -> bool:
    """Use the server in PREFECT_API_URL, or else this workspace's, if there is one."""
    files = ServerFiles()
    served, its_password = json.loads(files.address.read_bytes()) if files.is_serving() else (None, None)
    if not (address := os.environ.get("PREFECT_API_URL") or served):
        return False
    given = os.environ.get("PREFECT_API_AUTH_STRING") or os.environ.get("PREFECT_SERVER_API_AUTH_STRING")
    use_server(address, its_password if address == served else given)
    return True


def ensure_server() -> bool:
    """Join a server, or start one that lasts as long as this process. Whether it did the latter."""
    if join_server():
        return False
    password = new_password()
    home = Path(tempfile.mkdtemp(prefix="somrbf-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    process, address = start_server(home, 0, password, temporary=True)
    # Exit handlers run last to first, so Prefect's own have sent everything by then.
    atexit.register(stop_server, process)
    use_server(address, password)
    os.environ.setdefault("PREFECT_API_REQUEST_TIMEOUT", "180")
    os.environ.setdefault("PREFECT_LOGGING_TO_API_ENABLED", "false")
    return True
