"""Applying a model to the files that arrive in a folder."""

import glob
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from somrbf.errors import InputError
from somrbf.flows.artifacts import publish
from somrbf.flows.declaring import settings_flow
from somrbf.flows.running import Outcome
from somrbf.jobs.config import find_job
from somrbf.jobs.registry import JobStore, find_model
from somrbf.reports.document import Report
from somrbf.settings import ScoreJob, ScoreSettings
from somrbf.storage.folder import Folder
from somrbf.storage.inputs import NoFileError, file_digest, on_disk
from somrbf.tables.names import counted
from somrbf.tables.sources import source_files
from somrbf.tasks.scoring import Scorer, score_one
from somrbf.workspace import config_file

MARK = ".scored"


@settings_flow("score", lambda each: f"score {each.job}")
def score(named: ScoreSettings) -> Outcome:
    job, store = find_job(named.job, "score"), JobStore(named.job)
    settings: ScoreJob = job.settings
    model, which = find_model(settings.model, (config_file() or Path()).parent)
    state, lines, failures, known = store.state(), [], [], []
    with ExitStack() as stack:
        files = [file for file in _arrived(settings.folder, stack) if not file.stem.endswith(MARK)]
        namesakes = Counter(file.name for file in files)
        for file in files:
            name, digest = file.name, ""
            out = Folder.at(settings.out) / f"{name}{MARK}.{settings.format}"
            try:
                if namesakes[name] > 1:
                    raise InputError(f"Several files are named {name}, and would share one output.")
                if state.handled.get(name) == (digest := file_digest(file)):
                    continue
                scored = score_one(name, Scorer(model, settings), str(file), out.url)
            except Exception as error:
                if not file.exists():
                    continue  # Moved away since the folder was listed.
                # The cause may lie outside the file, so it is tried again. It fails only one run.
                if state.failures.get(name) == digest:
                    known.append(f"{name} is still unscored: {error}")
                    continue
                failures.append(f"{name}: {error}")
                state.failures[name] = digest
            else:
                lines.append(f"{name}: {counted(scored.rows, 'row')}, {scored.flagged:,} flagged, in {out}")
                state.handled[name] = digest
                state.failures.pop(name, None)
            store.record(state)
    verdict = [f"Scored {counted(len(lines), 'new or changed file')} with {which}.", *lines, *known]
    if lines or failures:
        publish(Report(f"Scoring {job.name}", [*verdict, *failures], []), "score")
    if failures:
        raise InputError(f"{verdict[0]} {counted(len(failures), 'file')} failed. {' '.join(failures)}")
    return Outcome(verdict)


def _arrived(place: str, stack: ExitStack) -> list[Path]:
    """The files that are there now. An empty folder is normal, and a missing one is a mistake."""
    try:
        path = stack.enter_context(on_disk(place))
    except NoFileError:
        return []
    try:
        return source_files(path)
    except InputError:
        absent = [each for each in (Path(path), *Path(path).parents) if not each.exists()]
        if not absent or glob.has_magic(absent[-1].name):
            return []
        raise InputError(f"There is no folder {absent[-1]}. Create it, or correct the job.") from None
