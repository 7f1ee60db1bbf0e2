"""Removing a job's old runs from the Prefect server."""

from contextlib import suppress
from typing import Any

import httpx
from prefect.client.schemas.filters import ArtifactFilter, FlowRunFilter
from prefect.client.schemas.sorting import FlowRunSort
from prefect.exceptions import ObjectNotFound

_FINAL = ["COMPLETED", "FAILED", "CRASHED", "CANCELLED"]
# A long backlog is worked off over several runs.
_MOST_AT_ONCE = 20


def forget_old_runs(client: Any, tags: list[str], keep: int) -> None:
    """Of the finished runs with these tags, delete all but the latest, with their tasks, logs and plots."""
    finished = FlowRunFilter.model_validate({"tags": {"all_": tags}, "state": {"type": {"any_": _FINAL}}})
    latest_first = FlowRunSort.EXPECTED_START_TIME_DESC
    with suppress(httpx.HTTPError, ObjectNotFound):
        for run in client.read_flow_runs(
            flow_run_filter=finished, sort=latest_first, offset=keep, limit=_MOST_AT_ONCE
        ):
            # Deleting a run would leave its artifacts, which are most of its size.
            own = ArtifactFilter.model_validate({"flow_run_id": {"any_": [run.id]}})
            for artifact in client.read_artifacts(artifact_filter=own):
                client.delete_artifact(artifact.id)
            client.delete_flow_run(run.id)
