"""Running the deployments until told to stop."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

import httpx
import psutil
from prefect import get_client
from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import DeploymentFilter
from prefect.runner import Runner

from somrbf.errors import RunFailedError
from somrbf.flows.deployments import TAG, deployments_for
from somrbf.flows.recovery import close_dead_runs, close_stranded_tasks, drop_missed_runs
from somrbf.jobs.config import Job

_SECONDS_BETWEEN_POLLS, _SECONDS_BETWEEN_TIDYING, _SECONDS_TO_STOP = 1, 5, 7
# Each run uses every core, so more at once would only compete for memory.
_RUNS_AT_ONCE = 4


async def serve(
    jobs: dict[str, Job], server: psutil.Process | None, announce: Callable[[list[str]], None]
) -> None:
    """`server` is our own server's process. On someone else's, only our deployments' runs are touched."""
    runner = Runner(
        "somrbf", _SECONDS_BETWEEN_POLLS, prefetch_seconds=0, limit=_RUNS_AT_ONCE, pause_on_shutdown=False
    )
    async with get_client() as client:
        deployments = await deployments_for(jobs, client)
        ids = [await runner.aadd_deployment(deployment) for deployment in deployments]
        scope: dict[str, Any] = {} if server else {"deployment_id": {"any_": ids}}
        if server:
            await _retire_others(client, ids)
        await close_dead_runs(client, scope)
        await drop_missed_runs(client, ids)
        running, stop = asyncio.create_task(runner.start()), asyncio.Event()
        # The runner has now set its own handler, which would wait for the runs to finish.
        await asyncio.sleep(0)
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, lambda *_: running.get_loop().call_soon_threadsafe(stop.set))
        announce([deployment.full_name for deployment in deployments])
        try:
            while not stop.is_set():
                if running.done() or (server and server.status() == psutil.STATUS_ZOMBIE):
                    raise RunFailedError(
                        "The Prefect server has stopped or cannot be reached. Start somrbf serve again."
                    )
                with suppress(httpx.HTTPError):
                    await close_dead_runs(client, None)
                    await close_stranded_tasks(client, scope)
                    await drop_missed_runs(client, ids)
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), _SECONDS_BETWEEN_TIDYING)
        finally:
            runs = [child for child in psutil.Process().children(recursive=True) if child != server]
            running.cancel()
            await asyncio.gather(_end(runs), asyncio.wait([running], timeout=_SECONDS_TO_STOP + 1))
            with suppress(httpx.HTTPError):
                await close_dead_runs(client, scope)
                await close_stranded_tasks(client, scope)


async def _retire_others(client: PrefectClient, ids: list[UUID]) -> None:
    """A job that has left somrbf.toml is no longer scheduled. Its history stays."""
    for deployment in await client.read_deployments(
        deployment_filter=DeploymentFilter.model_validate({"tags": {"all_": [TAG]}})
    ):
        for schedule in (
            deployment.schedules if deployment.id not in ids and not deployment.work_pool_name else ()
        ):
            await client.delete_deployment_schedule(deployment.id, schedule.id)


async def _end(processes: list[psutil.Process]) -> None:
    """Ask the processes to stop, and after a while make them. The runner collects their exit codes."""

    def alive(process: psutil.Process) -> bool:
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    for end in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                end(process)
        for _ in range(10 * _SECONDS_TO_STOP):
            if any(map(alive, processes)):
                await asyncio.sleep(0.1)
