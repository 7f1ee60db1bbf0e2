"""somrbf rollback"""

import sys
import warnings

from somrbf.core.errors import InputError
from somrbf.flows.server.launcher import join_server
from somrbf.jobs.config import find_job
from somrbf.jobs.registry import JobStore
from somrbf.settings import RollbackSettings


def main(settings: RollbackSettings) -> None:
    store = JobStore(find_job(settings.job, "retrain").name)
    left, current = store.roll_back(settings.to)
    news = f"{store.name} is back at version {current}."
    print(f"{news} To undo: somrbf rollback {store.name} --to {left}")
    if join_server():
        _show_in_ui(store.name, [news, f"Model: {store.model_path(current)}"])


def _show_in_ui(job: str, verdict: list[str]) -> None:
    """The job's latest verdict would else still tell of the promotion."""
    from somrbf.flows.runtime.artifacts import publish
    from somrbf.flows.server.connection_errors import server_errors_explained
    from somrbf.reports.document import Report

    try:
        with server_errors_explained(), warnings.catch_warnings(action="ignore", category=FutureWarning):
            publish(Report(f"Rolling back {job}", verdict, []), job)
    except (OSError, InputError) as error:
        print(f"The UI does not show it. {error}", file=sys.stderr)
