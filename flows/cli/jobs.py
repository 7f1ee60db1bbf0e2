"""somrbf jobs"""

from somrbf.core.workspace import CONFIG_NAME
from somrbf.jobs.config import load_jobs
from somrbf.jobs.status import status_of
from somrbf.settings import JobListSettings


def main(_: JobListSettings) -> None:
    print("\n".join(status_of(load_jobs())) or f"There are no jobs. Add them to {CONFIG_NAME}.")
