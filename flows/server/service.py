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
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner

from somrbf.flows.runtime.child_processes import is_alive, kill_children
from somrbf.flows.runtime.stop_timer import SECONDS_TO_STOP
from somrbf.flows.server.deployments import deployments_for, describe_jobs, retire_others
from somrbf.flows.server.launcher import named_database
from somrbf.flows.server.recovery import Scope, close_dead_runs, close_stranded_tasks, drop_missed_runs
from somrbf.jobs.config import Job

_SECONDS_BETWEEN_POLLS, _SECONDS_BETWEEN_TIDYING = 1, 5
# Long enough for a run's own timer to end it.
_SECONDS_TO_WAIT = SECONDS_TO_STOP + 3
# Each run uses every core, so more at once would only compete for memory.
_RUNS_AT_ONCE = 4


class Service(Runner):
    """Prefect's runner, which also keeps the server's records true.

    `server` is our own server's process. Others may use any server, so only our own runs are touched.
    """

    def __init__(self, server: psutil.Process | None) -> None:
        super().__init__(
            "somrbf", _SECONDS_BETWEEN_POLLS, prefetch_seconds=0, limit=_RUNS_AT_ONCE, pause_on_shutdown=False
        )
        self.server, self.stop_requested = server, False
        self._scope: Scope | None = None

    def handle_sigterm(self, *_: Any, **__: Any) -> None:
        self.stop_requested = True

    async def serve(self, jobs: dict[str, Job], announce: Callable[[list[str]], None]) -> None:
        """Returns when told to stop, or when our own server has ended."""
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, self.handle_sigterm)
        working = asyncio.create_task(self._work(jobs, announce))
        while not (self.stop_requested or working.done() or self._server_has_ended()):
            await asyncio.sleep(0.2)
        if self.stop_requested and self.started:
            await asyncio.wait([asyncio.create_task(self.astop())], timeout=_SECONDS_TO_WAIT)
        kill_children(but=self.server)
        if self.stop_requested and self._scope is not None:
            await asyncio.wait([asyncio.create_task(_close_all(self._scope))], timeout=_SECONDS_TO_WAIT)
        if working.done() and not self._server_has_ended():
            working.result()

    def _server_has_ended(self) -> bool:
        return self.server is not None and not is_alive(self.server)

    async def _work(self, jobs: dict[str, Job], announce: Callable[[list[str]], None]) -> None:
        async with get_client() as client:
            deployments = await deployments_for(jobs, client)
            ids = [await self.aadd_deployment(deployment) for deployment in deployments]
            self._scope = scope = {"deployment_id": {"any_": ids}}
            if self.server and not named_database():
                await retire_others(client, ids)
            # A run that has outlived the last server may be unable to tell this one of its end.
            survivors = await close_dead_runs(client, scope)
            await drop_missed_runs(client, ids)
            by_id = {
                key: jobs[each.name] for key, each in zip(ids, deployments, strict=True) if each.name in jobs
            }
            descriptions: dict[UUID, int] = {}
            await describe_jobs(client, by_id, descriptions)
            running = asyncio.create_task(self.start())
            announce([deployment.full_name for deployment in deployments])
            while not running.done():
                with suppress(httpx.HTTPError, ObjectNotFound):
                    await close_dead_runs(client, {"id": {"any_": survivors}} if survivors else None)
                    await close_stranded_tasks(client)
                    await drop_missed_runs(client, ids)
                    await describe_jobs(client, by_id, descriptions)
                await asyncio.wait([running], timeout=_SECONDS_BETWEEN_TIDYING)
            if running.exception() and not self.stop_requested:
                raise ConnectionError("The Prefect server no longer answers.") from running.exception()


async def _close_all(scope: Scope) -> None:
    with suppress(httpx.HTTPError, ObjectNotFound):
        async with get_client() as client:
            await close_dead_runs(client, scope)
            await close_stranded_tasks(client)
