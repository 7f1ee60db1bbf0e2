"""Where each job stands, in words."""

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from somrbf.core.errors import InputError, suggestion
from somrbf.core.workspace import config_folder
from somrbf.jobs.config import Job
from somrbf.jobs.registry import JobStore
from somrbf.settings import Timetable
from somrbf.storage.inputs import arrived_in
from somrbf.tables.names import counted
from somrbf.tables.sources import source_files

_MOST_VERSIONS = 5


def status_of(jobs: dict[str, Job], next_run: Callable[[Timetable], datetime | None]) -> Iterator[str]:
    trained = [job.name for job in jobs.values() if job.timetable.flow == "retrain"]
    for job in jobs.values():
        yield f"{job.name}: {job.timetable.flow}, {_when(job.timetable)}"
        # What is lacking may come before the job runs, so it stops nothing.
        try:
            if job.timetable.cron or job.timetable.interval:
                yield f"  next run: {next_run(job.timetable):%Y-%m-%d %H:%M:%S %Z}"
            yield from (f"  {line}" for line in _history(job))
            _check_inputs(job, trained)
        except InputError as error:
            yield f"  It cannot run yet. {error}"


def summary_of(job: Job) -> Iterator[str]:
    """What a job works on, and where it stands."""
    for name in ("table", "target", "model", "folder", "out"):
        if value := getattr(job.settings, name, None):
            yield f"{name.capitalize()}: {', '.join(value) if isinstance(value, list) else value}"
    try:
        yield from _history(job)
    except InputError as error:
        yield str(error)


def _when(timetable: Timetable) -> str:
    if timetable.cron:
        return f"at {timetable.cron} ({timetable.timezone})"
    return f"every {timetable.interval:g} s" if timetable.interval else "on request"


def _history(job: Job) -> Iterator[str]:
    store = JobStore(job.name)
    state = store.state()
    if job.timetable.flow == "score":
        yield f"{counted(len(state.handled), 'file')} scored, {len(state.failures):,} failed"
    yield from (f"ALARM: {text}" for text in state.alarms.values())
    versions = store.versions()
    if state.lineage and state.lineage[-1] not in versions:
        yield f"ALARM: The folder of version {state.lineage[-1]}, which is current, is gone."
    shown = [each for each in versions if each in (*versions[-_MOST_VERSIONS:], *state.lineage[-1:])]
    if len(versions) > len(shown):
        yield counted(len(versions) - len(shown), "earlier version")
    for version in shown:
        fitted = datetime.fromtimestamp(store.model_path(version).stat().st_mtime)
        current = ", current" if state.lineage[-1:] == [version] else ""
        errors = "".join(f", RMSE {error:.3g}" for error in state.errors.get(str(version), ()))
        if str(version) in state.accuracies:
            errors = f", accuracy {state.accuracies[str(version)]:.1%}"
        yield f"version {version}, of {fitted:%Y-%m-%d %H:%M}{errors}{current}"


def _check_inputs(job: Job, trained: list[str]) -> None:
    """Names on this machine only: reading a table or asking S3 could take long."""
    settings = job.settings
    if "://" not in getattr(settings, "table", "://"):
        source_files(settings.table)
    if job.timetable.flow == "score":
        model = settings.model
        if not (model in trained or "://" in model or (config_folder() / Path(model).expanduser()).exists()):
            advice = suggestion(model, trained) if trained else "Fit one."
            raise InputError(f'"{model}" is neither a model\'s folder nor a retrain job. {advice}')
        if "://" not in settings.folder:
            arrived_in(settings.folder)
