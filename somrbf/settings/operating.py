"""The settings of jobs, the server and the cache."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ByteSize
from pydantic_core import PydanticCustomError

from somrbf.settings.base import PATH, Count, Settings, setting
from somrbf.settings.tables import FitSettings, ScoringSettings


class JobSettings(Settings):
    positional = ("job",)

    job: str = setting(..., "The name of a job in somrbf.toml.")


class RetrainSettings(JobSettings):
    """Score a job's model on its table's new rows, and learn from those that are sound."""

    force: bool = setting(
        False, "Fit the table as it stands, with any rows that were set aside, and promote the model."
    )


class RollbackSettings(JobSettings):
    """Return a job to the model that it had before."""

    to: Count | None = setting(
        None, "The version to make current, earlier or later; by default the one before."
    )


class JobListSettings(Settings):
    """List the jobs, with their schedules, their models and what they lack."""


class ScoreSettings(JobSettings):
    """Score the new and changed files in a job's folder."""

    force: bool = setting(False, "Score every file again.")


class RetrainJob(FitSettings):
    fresh_rows: int = setting(20, "The fewest new labelled rows that a refit waits for.", ge=10)


class ScoreJob(ScoringSettings):
    folder: str = setting(..., "The folder, or pattern, of the files to score.", json_schema_extra=PATH)
    out: str = setting(..., "The folder for the scored files.", json_schema_extra=PATH)
    format: Literal["csv", "parquet"] = setting("csv", "The format of the scored files.")


class Timetable(Settings):
    flow: Literal[
        "study",
        "sweep",
        "compare",
        "fit",
        "map",
        "design",
        "suggest",
        "optimize",
        "campaign",
        "sensitivity",
        "retrain",
        "score",
    ] = setting(..., "What the job runs.")
    cron: str | None = setting(None, 'When to run, as a cron expression such as "0 2 * * *".')
    interval: float | None = setting(None, "Seconds between runs, in place of cron.", ge=10)
    timezone: str = setting("UTC", 'The time zone of the schedule, such as "Europe/London".')
    keep_runs: Count | None = setting(
        None, "How many of its runs to keep, in runs/ and on the server; by default all."
    )
    notify: str | None = setting(
        None, 'A Prefect block to tell of failures, alarms and promotions, as "slack-webhook/alerts".'
    )


class ServeSettings(Settings):
    """Start a Prefect server with its UI, and run every flow and job as a deployment."""

    port: int = setting(4200, "The port on 127.0.0.1; 0 takes any free one.", ge=0, le=65_535)


def _with_unit(unit: str, examples: str) -> BeforeValidator:
    """A bare 5 could be taken for gigabytes, and empty the cache. Only 0 needs no unit."""

    def check(value: Any) -> Any:
        if value is not None and not re.fullmatch(rf"0|\d+(\.\d+)?{unit}", str(value)):
            raise PydanticCustomError("unit", "should have a unit, as {examples}", {"examples": examples})
        return value

    return BeforeValidator(check)


class CacheSettings(Settings):
    """Show the cache's size by stage, or prune it."""

    positional = ("action",)

    action: Literal["list", "prune"] = setting(..., "What to do.")
    older_than: Annotated[str | None, _with_unit(r"[dhms]", "30d, 12h, 45m or 0s")] = setting(
        None, "Prune results unused for this long, as 30d, 12h, 45m or 0s."
    )
    max_size: Annotated[ByteSize | None, _with_unit(r"(?i: ?([kmgt]i?)?b)", "5GB or 500MB")] = setting(
        None, "Prune the longest unused results until the cache is this small, as 5GB."
    )
    cache: str | None = setting(None, "A folder or s3:// URL; by default the workspace's cache/.")
