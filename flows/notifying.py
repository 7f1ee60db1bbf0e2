"""Telling a job's notification block."""

from typing import Any

from prefect.blocks.core import Block
from prefect.client.schemas.objects import FlowRun, State
from prefect.logging.loggers import flow_run_logger

from somrbf.jobs.config import whom_to_tell


def notify(run: FlowRun, event: str, body: str) -> None:
    """A notice that cannot be sent is logged, and changes nothing else."""
    try:
        job, block_name = whom_to_tell(run.parameters, run.tags)
        if block_name:
            # Importing the module registers Prefect's own notification types.
            import prefect.blocks.notifications  # noqa: F401

            block: Any = Block.load(block_name)
            block.notify(body, f"somrbf: {job} {event}")
    except Exception as error:
        # The error's text could hold the block's secret address.
        flow_run_logger(run).error(f"The job's notification was not sent: {type(error).__name__}.")


def notify_of_failure(flow: object, flow_run: FlowRun, state: State) -> None:
    notify(flow_run, "failed", state.message or "")
