"""Telling a job's notification block."""

from typing import Any

from prefect import get_run_logger
from prefect.blocks.core import Block

from somrbf.jobs.config import Job


def notify(job: Job, subject: str, body: str) -> None:
    """A notice that cannot be sent is logged, and changes nothing else."""
    if not (name := job.timetable.notify):
        return
    try:
        # Importing the module registers Prefect's own notification types.
        import prefect.blocks.notifications  # noqa: F401

        block: Any = Block.load(name)
        block.notify(body, subject)
    except Exception as error:
        # The error's text could hold the block's secret address.
        get_run_logger().error(f"Could not notify {name}: {type(error).__name__}.")
