"""Setting the server's records right after a process was killed, or after downtime."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from somrbf.storage.leases import forget, survey
from somrbf.workspace import running_folder

_UNFINISHED = ["PENDING", "RUNNING", "CANCELLING"]
_ENDED_EARLY = ["CRASHED", "CANCELLED", "FAILED"]
_DIED = "Its process ended without a word. Finished tasks are cached, so a new run resumes."


def _runs(types: list[str], **more: Any) -> FlowRunFilter:
    return FlowRunFilter.model_validate({"state": {"type": {"any_": types}}, **more})


async def close_dead_runs(client: PrefectClient, scope: dict[str, Any] | None) -> None:
    """End the runs whose lease is free and, of those in `scope`, all that hold none. That frees their slots."""
    live, dead = survey(running_folder())
    scopes = ([{"id": {"any_": dead}}] if dead else []) + ([] if scope is None else [scope])
    for each in scopes:
        for run in await client.read_flow_runs(flow_run_filter=_runs(_UNFINISHED, **each)):
            if str(run.id) not in live:
                state = Cancelled() if run.state and run.state.is_cancelling() else Crashed(message=_DIED)
                await client.set_flow_run_state(run.id, state, force=True)
    for name in dead:
        forget(running_folder(), name)


async def close_stranded_tasks(client: PrefectClient, scope: dict[str, Any]) -> None:
    stranded = TaskRunFilter.model_validate({"state": {"type": {"any_": _UNFINISHED}}})
    for task in await client.read_task_runs(
        flow_run_filter=_runs(_ENDED_EARLY, **scope), task_run_filter=stranded
    ):
        await client.set_task_run_state(task.id, Cancelled(message="Its flow run has ended."), force=True)


async def drop_missed_runs(client: PrefectClient, deployments: list[UUID]) -> None:
    """Of the scheduled runs that a deployment missed, keep the latest: one run catches up with them all."""
    overdue = {"expected_start_time": {"before_": datetime.now(UTC)}, "tags": {"all_": ["auto-scheduled"]}}
    for deployment in deployments:
        chosen = _runs(["SCHEDULED"], deployment_id={"any_": [deployment]}, **overdue)
        while missed := (
            await client.read_flow_runs(flow_run_filter=chosen, sort=FlowRunSort.EXPECTED_START_TIME_DESC)
        )[1:]:
            for run in missed:
                with suppress(ObjectNotFound):
                    await client.set_flow_run_state(
                        run.id, Cancelled(message="A later run stands for this one."), force=True
                    )
