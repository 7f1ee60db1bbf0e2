"""somrbf run"""

import os
import signal
import sys
import time
from pathlib import Path
from typing import Any

from somrbf.core.errors import InputError, RunFailedError, suggestion
from somrbf.flows.cli import RUN_HELP
from somrbf.flows.cli.options import parse
from somrbf.flows.runtime.handover import handed_over
from somrbf.flows.server.launcher import ServerFiles, join_server
from somrbf.jobs.config import DEFAULT_DEPLOYMENT, load_jobs
from somrbf.settings import FLOW_SETTINGS

_SECONDS_BETWEEN_LOOKS, _SECONDS_BEFORE_A_HINT = 0.3, 20


def main(arguments: list[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        print("usage: somrbf run FLOW [options]", "       somrbf run JOB", "", RUN_HELP, sep="\n")
        print(f"Flows: {', '.join(FLOW_SETTINGS)}")
        return
    name, parameters = _request(*arguments)
    own_server = not os.environ.get("PREFECT_API_URL")
    if not join_server():
        raise InputError(
            "No server is running for this workspace. Start `somrbf serve`, or set PREFECT_API_URL."
        )
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    from prefect import get_client
    from prefect.exceptions import ObjectNotFound
    from prefect.states import Cancelling

    from somrbf.flows.server.connection_errors import server_errors_explained

    with server_errors_explained(), get_client(sync_client=True) as client, handed_over() as context:
        try:
            deployment = client.read_deployment_by_name(name)
        except ObjectNotFound:
            raise InputError(
                f"The server has no deployment {name}. Start, or restart, `somrbf serve`."
            ) from None
        run = client.create_flow_run_from_deployment(deployment.id, parameters=parameters, context=context)
        print(f"Started {name}, run {run.id}.", file=sys.stderr)
        try:
            state = _follow(client, run.id, own_server)
        except KeyboardInterrupt:
            client.set_flow_run_state(run.id, Cancelling())
            raise
    if not state.is_completed():
        cause = (state.message or "").removeprefix("Flow run encountered an exception: ")
        if cause.startswith(f"{InputError.__name__}: "):
            raise InputError(cause.partition(": ")[2])
        raise RunFailedError(f"The run ended as {state.name}. {cause}")


def _request(name: str, *options: str) -> tuple[str, dict[str, Any]]:
    """The deployment to run, and its parameters."""
    if name in FLOW_SETTINGS:
        settings = parse(FLOW_SETTINGS[name], f"somrbf run {name}", list(options)).anchored(Path.cwd())
        return f"{name}/{DEFAULT_DEPLOYMENT}", settings.model_dump(mode="json", exclude_unset=True)
    if not (job := load_jobs(name).get(name)):
        known = [*FLOW_SETTINGS, *load_jobs()]
        raise InputError(f'There is no flow or job "{name}". {suggestion(name, known)}')
    if options:
        raise InputError(f'The job "{name}" takes its settings from somrbf.toml, and no options.')
    return f"{job.timetable.flow}/{name}", {}


def _follow(client: Any, run: Any, own_server: bool) -> Any:
    """Print the run's progress and its verdict, and return its final state."""
    from prefect.client.schemas.filters import ArtifactFilter

    own = ArtifactFilter.model_validate({"flow_run_id": {"any_": [run]}, "type": {"any_": ["progress"]}})
    started, shown = time.monotonic(), ""
    while not (state := client.read_flow_run(run).state).is_final():
        shares = [
            f", {10 * int(artifact.data // 10)}%" for artifact in client.read_artifacts(artifact_filter=own)
        ]
        unclaimed = state.is_scheduled() and time.monotonic() - started > _SECONDS_BEFORE_A_HINT
        line = (
            "Waiting: the runner is busy, or `somrbf serve` is not running."
            if unclaimed
            else state.name + "".join(shares)
        )
        if line != shown:
            print(shown := line, file=sys.stderr)
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        # Prefect's client would go on asking for over a minute.
        if own_server and not ServerFiles().is_serving():
            raise RunFailedError("`somrbf serve` has stopped, and its runs with it.")
    if state.is_completed():
        print(state.message)
    return state
