import time

from prefect import flow, get_client
from prefect.client.schemas.filters import ArtifactFilter
from prefect.runtime import flow_run

from somrbf.flows.runtime.progress import ProgressDisplay


@flow
def growing():
    with ProgressDisplay("growing") as display:
        for done, total in [(1, 1), (3, 4), (4, 20)]:
            time.sleep(1.1)
            display.show(done, total)
    return flow_run.id


def test_progress_does_not_fall_when_more_tasks_are_submitted(recorded):
    own = ArtifactFilter(flow_run_id={"any_": [growing()]})
    with get_client(sync_client=True) as client:
        assert [each.data for each in client.read_artifacts(artifact_filter=own)] == [75]
