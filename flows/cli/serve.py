"""somrbf serve"""

import asyncio
import json
import os
import shlex
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from somrbf.errors import InputError, without_password
from somrbf.flows.server import ServerFiles, join_server, new_password, start_server, stop_server, use_server
from somrbf.jobs.config import load_jobs
from somrbf.settings import ServeSettings
from somrbf.workspace import workspace

_OWNER_ONLY = 0o600


def main(settings: ServeSettings) -> None:
    jobs, files = load_jobs(), ServerFiles()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Runs are child processes. They share this workspace, and import no somrbf that lies in the working directory.
    os.environ |= {"SOMRBF_HOME": str(workspace()), "PYTHONSAFEPATH": "1"}
    files.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        try:
            stack.enter_context(FileLock(files.lock).acquire(timeout=1))
        except Timeout:
            raise InputError(f"somrbf serve is already running for {workspace()}.") from None
        files.address.unlink(missing_ok=True)
        server, joined = None, join_server()
        if not joined:
            password = _password(files)
            process, address = start_server(files.folder, settings.port, password, temporary=False)
            stack.callback(stop_server, process)
            server = psutil.Process(process.pid)
            use_server(address, password)

        from somrbf.flows.deployments import schedules_of
        from somrbf.flows.reaching import reaching_server
        from somrbf.flows.serving import serve

        for job in jobs.values():
            schedules_of(job)

        def announce(deployments: list[str]) -> None:
            address = without_password(os.environ["PREFECT_API_URL"])
            _write_privately(files.address, json.dumps([address, os.environ.get("PREFECT_API_AUTH_STRING")]))
            stack.callback(files.address.unlink)
            print(
                f"Prefect UI: {address.removesuffix('/api')}",
                *([] if joined else _instructions(files, address)),
                sep="\n",
            )
            print(f"Serving {', '.join(deployments)}. Ctrl-C stops.", flush=True)

        with reaching_server():
            asyncio.run(serve(jobs, server, announce))


def _password(files: ServerFiles) -> str:
    kept = files.password.read_text().strip() if files.password.exists() else None
    password = os.environ.get("PREFECT_SERVER_API_AUTH_STRING") or kept or new_password()
    _write_privately(files.password, password)
    return password


def _write_privately(file: Path, text: str) -> None:
    draft = file.with_suffix(".partial")
    draft.touch(_OWNER_ONLY)
    draft.write_text(text)
    draft.replace(file)


def _instructions(files: ServerFiles, address: str) -> list[str]:
    file = shlex.quote(str(files.password))
    return [
        f"  The browser asks for a password: paste what `cat {file}` shows.",
        f'  For the prefect command: export PREFECT_API_URL={address} PREFECT_API_AUTH_STRING="$(cat {file})"',
    ]
