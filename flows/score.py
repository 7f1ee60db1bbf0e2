"""Applying a model to the files that arrive in a folder."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from somrbf.core.errors import InputError
from somrbf.core.workspace import config_folder
from somrbf.flows.runtime.artifacts import publish
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome
from somrbf.jobs.config import find_job
from somrbf.jobs.registry import JobStore, find_model
from somrbf.reports.document import Report
from somrbf.settings import ScoreJob, ScoreSettings
from somrbf.storage.folder import Folder
from somrbf.storage.inputs import arrived_in, file_digest, on_disk
from somrbf.storage.s3_inputs import NoFileError
from somrbf.tables.names import counted
from somrbf.tasks.scoring import Scorer, score_one

MARK = ".scored"


@settings_flow("score", lambda each: f"score {each.job}")
def score(named: ScoreSettings) -> Outcome:
    job, store = find_job(named.job, "score"), JobStore(named.job)
    settings: ScoreJob = job.settings
    model, which = find_model(settings.model, config_folder())
    state, folder = store.state(), Folder.at(settings.out)
    lines, failures, old_failures = [], [], []
    scorer, earlier = Scorer(model, settings, store.path / "receipts"), 0
    with _arrived(settings.folder) as files:
        namesakes = Counter(file.name for file in files)
        for file in files:
            name, digest = file.name, ""
            output = f"{name}{MARK}.{settings.format}"
            try:
                if namesakes[name] > 1:
                    raise InputError(f"Several files are named {name}, and would share one output.")
                digest = file_digest(file)
                if not named.force and _is_scored(state.handled.get(name, ""), digest, folder, output):
                    earlier += 1
                    continue
                scored = score_one(name, scorer, str(file), (folder / output).url)
            except Exception as error:
                if not file.exists():
                    continue  # Moved away since the folder was listed.
                # The cause may lie outside the file, so it is tried again. It fails only one run.
                if state.failures.get(name) == digest:
                    old_failures.append(f"{name} is still unscored: {error}")
                    continue
                failures.append(f"{name}: {error}")
                state.failures[name] = digest
            else:
                rows = f"{counted(scored.rows, 'row')}, {scored.flagged:,} flagged"
                lines.append(f"{name}: {rows}, in {folder / output}")
                state.handled[name] = f"{digest} {folder / output}"
                state.failures.pop(name, None)
            store.record(state)
    count = f"Scored {counted(len(lines), 'new or changed file')} with {which}."
    again = f" To redo the {earlier:,} scored before: somrbf score {job.name} --force" if earlier else ""
    if lines or failures:
        publish(Report(f"Scoring {job.name}", [count, *lines, *old_failures, *failures], []), "score")
    if failures:
        raise InputError(f"{count} {counted(len(failures), 'file')} failed. {' '.join(failures)}")
    return Outcome([count + again, *lines, *old_failures])


def _is_scored(record: str, digest: str, folder: Folder, output: str) -> bool:
    """An output that was taken away has been delivered. One that is now wanted elsewhere has not."""
    content, _, place = record.partition(" ")
    return content == digest and (place == (folder / output).url or folder.has(output))


@contextmanager
def _arrived(place: str) -> Iterator[list[Path]]:
    with ExitStack() as stack:
        try:
            files = arrived_in(stack.enter_context(on_disk(place)))
        except NoFileError:
            files = []
        yield [file for file in files if not file.stem.endswith(MARK)]
