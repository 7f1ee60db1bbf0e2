"""A deployment for every flow and every job."""

from datetime import UTC, datetime, timedelta
from importlib import import_module
from typing import Any
from uuid import UUID

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.filters import DeploymentFilter
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron, Interval, Schedule
from prefect.types.entrypoint import EntrypointType

from somrbf.jobs.config import DEFAULT_DEPLOYMENT, TAG, Job, tags_of
from somrbf.settings import FLOW_SETTINGS

_SLUG = "timetable"
_ANCHOR = datetime(2020, 1, 1, tzinfo=UTC)
# A run that falls due while the last one is still going is dropped, so that none pile up.
_ONE_AT_A_TIME = ConcurrencyLimitConfig(limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW)


def _schedules_of(job: Job, active: bool) -> list[Schedule]:
    timetable = job.timetable
    shared: dict[str, Any] = {"timezone": timetable.timezone, "active": active, "slug": _SLUG}
    if timetable.cron:
        return [Cron(timetable.cron, **shared)]
    # From a fixed moment, so that a restart does not move the runs.
    return [Interval(timedelta(seconds=timetable.interval), _ANCHOR, **shared)] if timetable.interval else []


async def deployments_for(jobs: dict[str, Job], client: PrefectClient) -> list[RunnerDeployment]:
    """What a user has paused stays paused, and schedules that they added in the UI stay too."""
    deployments = []
    wanted: list[tuple[str, Job | None]] = [(flow, None) for flow in FLOW_SETTINGS]
    for flow, job in wanted + [(job.timetable.flow, job) for job in jobs.values()]:
        name = job.name if job else DEFAULT_DEPLOYMENT
        before = await _existing(client, f"{flow}/{name}")
        earlier = before.schedules if before else []
        schedules: list[Any] = [
            each.model_dump(include={"schedule", "active", "slug", "parameters"})
            for each in earlier
            if each.slug != _SLUG
        ]
        if job:
            schedules += _schedules_of(job, all(each.active for each in earlier if each.slug == _SLUG))
        deployment = await getattr(import_module(f"somrbf.flows.{flow}"), flow).ato_deployment(
            name,
            schedules=schedules,
            paused=bool(before and before.paused),
            parameters=job.parameters if job else None,
            concurrency_limit=_ONE_AT_A_TIME if job else None,
            tags=tags_of(flow, job),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        deployments.append(deployment)
    return deployments


async def retire_others(client: PrefectClient, served: list[UUID]) -> None:
    """A job that has left somrbf.toml is no longer scheduled. Its history stays."""
    ours = DeploymentFilter.model_validate({"tags": {"all_": [TAG]}})
    for deployment in await client.read_deployments(deployment_filter=ours):
        if deployment.id not in served and not deployment.work_pool_name:
            for schedule in deployment.schedules:
                await client.delete_deployment_schedule(deployment.id, schedule.id)


async def _existing(client: PrefectClient, name: str) -> DeploymentResponse | None:
    try:
        return await client.read_deployment_by_name(name)
    except ObjectNotFound:
        return None
