"""Telling a job's notification block."""

from typing import Any

from prefect.blocks.core import Block
from prefect.client.schemas.objects import FlowRun, State
from prefect.logging.loggers import flow_run_logger

from somrbf.jobs.config import job_of


def notify(run: FlowRun, event: str, body: str) -> None:
    """A notice that cannot be sent is logged, and changes nothing else."""
    try:
        if (job := job_of(run.parameters, run.tags)) and job.timetable.notify:
            # Importing the module registers Prefect's own notification types.
            import prefect.blocks.notifications  # noqa: F401

            block: Any = Block.load(job.timetable.notify)
            block.notify(body, f"somrbf: {job.name} {event}")
    except Exception as error:
        # The error's text could hold the block's secret address.
        flow_run_logger(run).error(f"The job's notification was not sent: {type(error).__name__}.")


def notify_of_failure(flow: object, flow_run: FlowRun, state: State) -> None:
    notify(flow_run, "failed", state.message or "")
