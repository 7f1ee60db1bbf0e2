"""Scoring one file. It writes an output, so it is a plain task and not a cached stage."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from somrbf.scoring import Scored, score_file
from somrbf.settings import ScoreJob
from somrbf.table_model import TableModel
from somrbf.tables.reading import ReadOptions
from somrbf.tasks.caching import RETRIES


@task(
    name="scoring",
    task_run_name="score {name}",
    tags=["scoring"],
    cache_policy=NO_CACHE,
    persist_result=False,
    **RETRIES,
)
def score_one(name: str, model: TableModel, file: str, out: str, settings: ScoreJob) -> Scored:
    """Add predictions to a file."""
    return score_file(model, file, out, ReadOptions(**settings.read_options()), settings.gradient)
