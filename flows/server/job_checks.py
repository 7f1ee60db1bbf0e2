"""Finding at start-up, and not in the night, the mistakes in a job that only Prefect or a flow can see."""

from collections.abc import Callable, Iterator
from typing import Any

from somrbf.core.errors import InputError
from somrbf.core.workspace import config_file
from somrbf.flows.compare import models_to_compare
from somrbf.flows.runtime.notifications import load_block
from somrbf.flows.server.schedules import next_run
from somrbf.flows.steps.fit import check_fit, check_model
from somrbf.jobs.config import Job
from somrbf.settings import StudySettings
from somrbf.synthetic.functions import FUNCTIONS
from somrbf.synthetic.manifolds import MANIFOLDS
from somrbf.training.catalogue import MODELS, PROTOCOLS, TABLE_MODELS, in_order

_WHOLE: dict[str, Callable[[Any], object]] = {
    "study": StudySettings.resolved,
    "compare": models_to_compare,
    "fit": check_fit,
    "retrain": check_fit,
}


def check_job(job: Job) -> None:
    flow = job.timetable.flow
    models = TABLE_MODELS if flow == "compare" else MODELS
    checks: dict[str, Callable[[Any], object]] = {
        "cron": lambda _: next_run(job.timetable),
        "model": str if flow == "score" else check_model,
        "models": lambda names: in_order(names, models, "model", plugins=True),
        "protocols": lambda names: in_order(names, PROTOCOLS, "protocol"),
        "functions": lambda names: in_order(names, ("paper", *FUNCTIONS), "function", plugins=True),
        "manifold": lambda name: in_order([name], MANIFOLDS, "manifold", plugins=True),
    }
    for key, value in [*job.timetable, *job.settings]:
        if value and key in checks:
            _check(checks[key], value, f"{job.name}.{key}")
    if flow in _WHOLE:
        _check(_WHOLE[flow], job.settings, job.name)


def missing_blocks(jobs: dict[str, Job]) -> Iterator[str]:
    """Only warnings, since a block is made in the UI of a server that is already running."""
    for job in jobs.values():
        try:
            if job.timetable.notify:
                load_block(job.timetable.notify)
        except InputError as error:
            yield f"{job.name} cannot notify yet. {error}"


def _check(check: Callable[[Any], object], value: Any, key: str) -> None:
    try:
        check(value)
    except InputError as error:
        raise InputError(f"{config_file()}: jobs.{key}: {error}") from error
