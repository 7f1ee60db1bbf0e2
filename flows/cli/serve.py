"""somrbf serve"""

import asyncio
import json
import os
import shlex
import signal
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from somrbf.core.atomic_files import replacing
from somrbf.core.errors import RunFailedError, without_password
from somrbf.core.workspace import PROJECT, project_folder, workspace
from somrbf.flows.runtime.child_processes import RUNNER
from somrbf.flows.server.launcher import (
    LOG,
    ServerFiles,
    join_server,
    new_password,
    start_server,
    stop_server,
    use_server,
)
from somrbf.jobs.config import load_jobs
from somrbf.settings import ServeSettings
from somrbf.storage.leases import exclusive_lock

_OWNER_ONLY = 0o600
_GIVEN = "PREFECT_SERVER_API_AUTH_STRING"


def main(settings: ServeSettings) -> None:
    jobs, files = load_jobs(), ServerFiles()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ |= {"SOMRBF_HOME": str(workspace()), PROJECT: str(project_folder()), RUNNER: str(os.getpid())}
    files.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # By default the workspace lies in the user's project, and this folder holds secrets.
    (files.folder / ".gitignore").write_text("*\n", "utf-8")
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        stack.enter_context(exclusive_lock(files.lock, f"somrbf serve is already running for {workspace()}."))
        files.address.unlink(missing_ok=True)
        server = None
        if not join_server():
            password = os.environ.get(_GIVEN) or _kept_password(files)
            process, address = start_server(files.folder, settings.port, password, temporary=False)
            stack.callback(stop_server, process)
            server = psutil.Process(process.pid)
            use_server(address, password)

        from somrbf.flows.server.connection_errors import server_errors_explained
        from somrbf.flows.server.job_checks import check_job, missing_blocks
        from somrbf.flows.server.schedules import next_run
        from somrbf.flows.server.service import Service
        from somrbf.jobs.status import status_of

        for job in jobs.values():
            check_job(job)

        def announce(deployments: list[str]) -> None:
            address = os.environ["PREFECT_API_URL"]
            _write_privately(files.address, json.dumps([address, os.environ.get("PREFECT_API_AUTH_STRING")]))
            stack.callback(files.address.unlink)
            print(f"Prefect UI: {without_password(address).removesuffix('/api')}")
            if server:
                print(_instructions(files, address))
            print(*notes, f"Serving {', '.join(deployments)}. Ctrl-C stops.", sep="\n", flush=True)

        # Prefect imports a flow from the working directory first, where a folder may be named somrbf.
        os.chdir(files.folder)
        service = Service(server)
        with server_errors_explained():
            notes = [*status_of(jobs, next_run), *missing_blocks(jobs)]
            asyncio.run(service.serve(jobs, announce))
        if not service.stop_requested:
            raise RunFailedError(f"The Prefect server has stopped. See {files.folder / LOG}.")


def _kept_password(files: ServerFiles) -> str:
    kept = files.password.read_text("utf-8").strip() if files.password.exists() else None
    password = kept or new_password()
    _write_privately(files.password, password)
    return password


def _write_privately(file: Path, text: str) -> None:
    with replacing(file, mode=_OWNER_ONLY) as draft:
        draft.write(text.encode())


def _instructions(files: ServerFiles, address: str) -> str:
    show = f"printenv {_GIVEN}" if os.environ.get(_GIVEN) else f"cat {shlex.quote(str(files.password))}"
    return (
        f"  The browser asks for a password: paste what `{show}` shows.\n"
        f'  For the prefect command: export PREFECT_API_URL={address} PREFECT_API_AUTH_STRING="$({show})"'
    )
