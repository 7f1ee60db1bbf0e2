"""Applying a model to the files that arrive in a folder."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from prefect.utilities.annotations import quote

from somrbf.errors import InputError
from somrbf.flows.artifacts import publish
from somrbf.flows.declaring import settings_flow
from somrbf.flows.running import Outcome
from somrbf.jobs.config import find_job
from somrbf.jobs.registry import JobStore, find_model
from somrbf.reports.document import Report
from somrbf.settings import ScoreJob, ScoreSettings
from somrbf.storage.bundle import digest_of
from somrbf.storage.folder import Folder
from somrbf.storage.inputs import file_digest, on_disk
from somrbf.tables.names import counted
from somrbf.tables.sources import source_files
from somrbf.tasks.scoring import score_one
from somrbf.workspace import config_file

MARK = ".scored"


@settings_flow("score", lambda each: f"score {each.job}")
def score(named: ScoreSettings) -> Outcome:
    job, store = find_job(named.job, "score"), JobStore(named.job)
    settings: ScoreJob = job.settings
    model = find_model(settings.model, (config_file() or Path()).parent)
    state, lines, failures = store.state(), [], []
    with ExitStack() as stack:
        files = [file for file in _arrived(settings.folder, stack) if not file.stem.endswith(MARK)]
        namesakes = Counter(file.name for file in files)
        for file in files:
            name, mark = file.name, ""
            try:
                if namesakes[name] > 1:
                    raise InputError(f"Several files are named {name}, and would share one output.")
                mark = file_digest(file)
                # A bad file gets another try when it changes, or when the job's settings or model do.
                attempt = digest_of([mark, settings.model_dump(mode="json"), model.margins.tolist()])
                if state.handled.get(name) == (attempt if name in state.failures else mark):
                    continue
                out = Folder.at(settings.out) / f"{name}{MARK}.{settings.format}"
                scored = score_one(name, quote(model), str(file), out.url, settings)  # type: ignore[call-overload]
                lines.append(
                    f"{name}: {counted(scored.rows, 'row')} scored, {scored.flagged:,} flagged, in {out}"
                )
                state.handled[name] = mark
                state.failures.pop(name, None)
            except InputError as error:
                failures.append(f"{name}: {error}")
                state.handled[name], state.failures[name] = attempt if mark else "", str(error)
            store.record(state)
        known = [
            f"{file.name} is still unscored: {state.failures[file.name]}"
            for file in files
            if file.name in state.failures
        ]
    verdict = [f"Scored {counted(len(lines), 'new or changed file')}.", *lines, *known]
    if lines or failures:
        publish(Report(f"Scoring {job.name}", verdict, []), "score")
    if failures:
        raise InputError(f"{verdict[0]} {counted(len(failures), 'file')} failed. {' '.join(failures)}")
    return Outcome(verdict)


def _arrived(place: str, stack: ExitStack) -> list[Path]:
    """The files that are there now. An empty folder is normal, and a missing one is a mistake."""
    try:
        return source_files(stack.enter_context(on_disk(place)))
    except InputError:
        if "://" in place or "*" in place or Path(place).is_dir():
            return []
        raise
