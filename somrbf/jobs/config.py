"""The jobs in somrbf.toml."""

import hashlib
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from somrbf.core.errors import InputError, suggestion
from somrbf.core.workspace import CONFIG_NAME, config_file, workspace
from somrbf.settings import FLOW_SETTINGS, RetrainJob, ScoreJob, Settings, Timetable

DEFAULT_DEPLOYMENT = "default"
TAG, _JOB_TAG, _NOTIFY_TAG = "somrbf", "job:", "notify:"
JOB_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,63}", re.ASCII)
JOB_SETTINGS: dict[str, type[Settings]] = FLOW_SETTINGS | {"retrain": RetrainJob, "score": ScoreJob}


@dataclass(frozen=True)
class Job:
    name: str
    timetable: Timetable
    settings: Any  # Of the flow; paths are taken from the folder of somrbf.toml.

    @property
    def parameters(self) -> dict[str, Any]:
        """For its deployment. Retraining and scoring read their own settings at each run."""
        if isinstance(self.settings, RetrainJob | ScoreJob):
            return {"job": self.name}
        return self.settings.model_dump(mode="json", exclude_defaults=True)


def load_jobs(only: str | None = None) -> dict[str, Job]:
    """`only` names the one job to check, so that a mistake in another does not stop it."""
    if not (file := config_file()):
        return {}
    try:
        config = tomllib.loads(file.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{file} is not valid TOML: {error}.") from error
    tables = config.pop("jobs", {})
    if config or not isinstance(tables, dict):
        key = next(iter(config), "jobs")
        raise InputError(f'{file}: "{key}" is not understood. Each job is a table, [jobs.NAME].')
    try:
        return {
            name: _job(name, table, file.parent) for name, table in tables.items() if only in (None, name)
        }
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def find_job(name: str, flow: str) -> Job:
    if (job := load_jobs(name).get(name)) and job.timetable.flow == flow:
        return job
    known = [each.name for each in load_jobs().values() if each.timetable.flow == flow]
    advice = suggestion(name, known) if known else f'Add [jobs.{name}] with flow = "{flow}" to {CONFIG_NAME}.'
    raise InputError(f'There is no {flow} job "{name}". {advice}')


def tags_of(flow: str, job: Job | None) -> list[str]:
    own = {_JOB_TAG: job.name, _NOTIFY_TAG: job.timetable.notify} if job else {}
    return [TAG, flow, *(prefix + value for prefix, value in own.items() if value)]


def workspace_tag() -> str:
    """Two workspaces may have jobs of one name on one server."""
    return f"workspace:{hashlib.sha256(os.fsencode(workspace())).hexdigest()[:6]}"


def _tagged(tags: list[str], prefix: str) -> str | None:
    return next((tag.removeprefix(prefix) for tag in tags if tag.startswith(prefix)), None)


def job_of(parameters: dict[str, Any], tags: list[str]) -> Job | None:
    """The job that a run belongs to: the one that it names, or the one that its deployment stands for."""
    name = parameters.get("job") or _tagged(tags, _JOB_TAG)
    return load_jobs(name).get(name) if name else None


def notification_target(parameters: dict[str, Any], tags: list[str]) -> tuple[str | None, str | None]:
    """A run's job and its block. Tags come first, since the failure to tell of may be a broken file."""
    if block := _tagged(tags, _NOTIFY_TAG):
        return _tagged(tags, _JOB_TAG), block
    job = job_of(parameters, tags)
    return (job.name, job.timetable.notify) if job else (None, None)


def _job(name: str, table: Any, folder: Path) -> Job:
    key = f"jobs.{name}"
    if not isinstance(table, dict):
        raise InputError(f"{key} must be a table, [{key}].")
    if not JOB_NAME.fullmatch(name) or name == DEFAULT_DEPLOYMENT:
        raise InputError(
            f'{key} needs a name of letters, digits, - and _, other than "{DEFAULT_DEPLOYMENT}".'
        )
    spell = f"{key}.{{}}".format
    values = {each.replace("-", "_"): value for each, value in table.items()}
    timetable = Timetable.validated(
        {each: values.pop(each) for each in Timetable.model_fields if each in values}, spell
    )
    kind = JOB_SETTINGS[timetable.flow]
    if unknown := next((each for each in values if each not in kind.model_fields), None):
        known = [*Timetable.model_fields, *kind.model_fields]
        raise InputError(
            f"{key}.{unknown} is not a setting of a {timetable.flow} job. {suggestion(unknown, known)}"
        )
    if timetable.cron and timetable.interval:
        raise InputError(f"{key} has both cron and interval. Keep one.")
    if timetable.notify and not re.fullmatch(r"[\w-]+/[\w-]+", timetable.notify):
        raise InputError(f'{key}.notify must be a block\'s type and name, such as "slack-webhook/alerts".')
    try:
        ZoneInfo(timetable.timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f'{key}.timezone "{timetable.timezone}" is unknown. Use a name like "Europe/London".'
        ) from None
    return Job(name, timetable, kind.validated(values, spell).anchored(folder))
