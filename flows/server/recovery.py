"""Setting the server's records right after a process was killed, or after downtime."""

import asyncio
from datetime import UTC, datetime
from typing import Any, TypeAlias
from uuid import UUID

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.states import Cancelled, Crashed

from somrbf.core.workspace import running_folder
from somrbf.flows.runtime.notifications import notify
from somrbf.jobs.config import TAG
from somrbf.storage.leases import list_leases, remove_lease

# The fields of a filter on flow runs.
Scope: TypeAlias = dict[str, Any]

_UNFINISHED = ["PENDING", "RUNNING", "CANCELLING"]
_ENDED_EARLY = ["CRASHED", "CANCELLED", "FAILED"]
_DIED = "Its process stopped without reporting a state. Finished tasks are cached, so a new run resumes."


def _runs(types: list[str], scope: Scope) -> FlowRunFilter:
    return FlowRunFilter.model_validate({"state": {"type": {"any_": types}}, **scope})


async def close_dead_runs(client: PrefectClient, scope: Scope | None) -> list[str]:
    """End the runs whose lease is free, and those in `scope` that hold none. Returns the live ones' ids."""
    live, dead = list_leases(running_folder())
    scopes: list[Scope] = [{"id": {"any_": dead}}] if dead else []
    if scope is not None:
        scopes.append(scope)
    for each in scopes:
        for run in await client.read_flow_runs(flow_run_filter=_runs(_UNFINISHED, each)):
            if str(run.id) in live:
                continue
            if run.state and run.state.is_cancelling():
                await client.set_flow_run_state(run.id, Cancelled(), force=True)
            else:
                await client.set_flow_run_state(run.id, Crashed(message=_DIED), force=True)
                await asyncio.to_thread(notify, run, "failed", _DIED)
    for name in dead:
        remove_lease(running_folder(), name)
    return list(live)


async def close_stranded_tasks(client: PrefectClient) -> None:
    stranded = TaskRunFilter.model_validate({"state": {"type": {"any_": _UNFINISHED}}})
    ended = _runs(_ENDED_EARLY, {"tags": {"all_": [TAG]}})
    for task in await client.read_task_runs(flow_run_filter=ended, task_run_filter=stranded):
        await client.set_task_run_state(task.id, Cancelled(message="Its flow run has ended."), force=True)


async def drop_missed_runs(client: PrefectClient, deployments: list[UUID]) -> None:
    """Of the scheduled runs that a deployment missed, keep the latest: one run catches up with them all."""
    scope = {
        "deployment_id": {"any_": deployments},
        "expected_start_time": {"before_": datetime.now(UTC)},
        "tags": {"all_": ["auto-scheduled"]},
    }
    while True:
        runs = await client.read_flow_runs(
            flow_run_filter=_runs(["SCHEDULED"], scope), sort=FlowRunSort.EXPECTED_START_TIME_ASC
        )
        latest = {run.deployment_id: run.id for run in runs}
        if not (missed := [run.id for run in runs if run.id != latest[run.deployment_id]]):
            return
        for run in missed:
            await client.set_flow_run_state(run, Cancelled(message="A later run stands for this one."))
