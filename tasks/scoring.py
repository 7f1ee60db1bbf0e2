"""Scoring one file. It writes an output, so it is a plain task and not a cached stage."""

from pathlib import Path

from prefect import task

from somrbf.model.map_model import MapModel
from somrbf.model.scoring import Scored, score_file
from somrbf.model.table_model import TableModel
from somrbf.settings import ScoreJob
from somrbf.tables.reading import ReadOptions
from somrbf.tasks.caching import TASK_OPTIONS, tag_task


class Scorer:
    """A model and its settings. They are wrapped, because Prefect would walk through every argument."""

    def __init__(
        self, model: TableModel | MapModel, version: int | str, settings: ScoreJob, receipts: Path
    ) -> None:
        self.model, self.version, self.settings, self.receipts = model, version, settings, receipts


@task(name="scoring", task_run_name="score {name}", **TASK_OPTIONS)
def score_one(name: str, scorer: Scorer, file: str, out: str) -> Scored:
    """Add predictions to a file."""
    tag_task("scoring")
    settings = scorer.settings
    options = ReadOptions(**settings.read_options())
    return score_file(
        scorer.model,
        file,
        out,
        options,
        settings.gradient,
        settings.coverage,
        scorer.receipts,
        version=scorer.version,
    )
