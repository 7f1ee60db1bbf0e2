"""somrbf jobs"""

from datetime import datetime

from somrbf.core.workspace import CONFIG_NAME
from somrbf.jobs.config import load_jobs
from somrbf.jobs.status import status_of
from somrbf.settings import JobListSettings, Timetable


def _next_run(timetable: Timetable) -> datetime | None:
    """Prefect takes seconds to load, so only a job with a schedule asks it."""
    from somrbf.flows.server.schedules import next_run

    return next_run(timetable)


def main(_: JobListSettings) -> None:
    print("\n".join(status_of(load_jobs(), _next_run)) or f"There are no jobs. Add them to {CONFIG_NAME}.")
