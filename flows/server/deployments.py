"""A deployment for every flow and every job."""

from importlib import import_module
from typing import Any
from uuid import UUID

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.filters import DeploymentFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import RunnerDeployment
from prefect.exceptions import ObjectNotFound
from prefect.types.entrypoint import EntrypointType

from somrbf.flows.runtime.artifacts import escaped
from somrbf.flows.server.schedules import SLUG, schedules_of
from somrbf.jobs.config import DEFAULT_DEPLOYMENT, TAG, Job, tags_of
from somrbf.jobs.registry import JobStore
from somrbf.jobs.status import summary_of
from somrbf.settings import FLOW_SETTINGS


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
            if each.slug != SLUG
        ]
        if job:
            schedules += schedules_of(
                job.timetable, all(each.active for each in earlier if each.slug == SLUG)
            )
        deployment = await getattr(import_module(f"somrbf.flows.{flow}"), flow).ato_deployment(
            name,
            schedules=schedules,
            paused=bool(before and before.paused),
            parameters=job.parameters if job else None,
            # A job's own lock keeps its runs apart. Prefect's limit is a lease that ends the run when it
            # lapses, as after a restart of the server or a laptop's sleep.
            concurrency_limit=None,
            tags=tags_of(flow, job),
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        deployments.append(deployment)
    return deployments


async def describe_jobs(client: PrefectClient, jobs: dict[UUID, Job], shown: dict[UUID, int]) -> None:
    """Keep each job's deployment saying where the job stands. `shown` dates the state that each tells of."""
    for deployment, job in jobs.items():
        if shown.get(deployment) != (changed := JobStore(job.name).last_change()):
            text = "\n\n".join(map(escaped, summary_of(job)))
            await client.update_deployment(deployment, DeploymentUpdate(description=text))
            shown[deployment] = changed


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
