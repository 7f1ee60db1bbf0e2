"""Applying a model to the files that arrive in a folder."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from somrbf.core.errors import InputError
from somrbf.core.workspace import config_folder
from somrbf.flows.runtime.artifacts import publish
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.notifications import alarm_lines, notify_of_alarms
from somrbf.flows.runtime.run import Outcome
from somrbf.jobs.config import find_job
from somrbf.jobs.registry import ALARM, JobStore, find_scorer, version_of
from somrbf.reports.document import Report
from somrbf.settings import ScoreJob, ScoreSettings
from somrbf.storage.folder import Folder
from somrbf.storage.inputs import arrived_in, file_digest, on_disk, passed_over
from somrbf.storage.s3_inputs import NoFileError
from somrbf.tables.names import counted, listed
from somrbf.tasks.scoring import Scorer, score_one

MARK = ".scored"
_MOST_NAMED = 20


@settings_flow("score", lambda each: f"score {each.job}")
def score(named: ScoreSettings) -> Outcome:
    job, store = find_job(named.job, "score"), JobStore(named.job)
    settings: ScoreJob = job.settings
    model, which = find_scorer(settings.model, config_folder())
    state, folder = store.state(), Folder.at(settings.out)
    lines, failures, unscored = [], [], {}
    scorer = Scorer(model, version_of(settings.model, config_folder()), settings, store.path / "receipts")
    earlier = 0
    with _arrived(settings.folder) as files:
        namesakes = Counter(file.name for file in files)
        for file in files:
            name, digest = file.name, ""
            output = f"{name}{MARK}.{settings.format}"
            try:
                if namesakes[name] > 1:
                    raise InputError(f"Several files are named {name}, and would share one output.")
                digest, record = file_digest(file), state.handled.get(name, "")
                if not named.force and _is_scored(record, digest, folder, output):
                    earlier += 1
                    continue
                is_reused = bool(record) and not record.startswith(digest)
                with _keeping_earlier(folder, name, settings.format, is_reused) as kept:
                    scored = score_one(name, scorer, str(file), (folder / output).url)
            except Exception as error:
                if not os.path.lexists(file):
                    continue  # Moved away since the folder was listed.
                # The cause may lie outside the file, so it is tried again. It fails only one run.
                if state.failures.get(name) == digest:
                    unscored[f"unscored {name}"] = f"{name} is still unscored: {error}"
                    continue
                failures.append(f"{name}: {error}")
                state.failures[name] = digest
            else:
                rows = f"{counted(scored.rows, 'row')}, {scored.flagged:,} flagged"
                lines.append(f"{name}: {rows}, in {folder / output}{''.join(kept)}")
                state.handled[name] = f"{digest} {folder / output}"
                state.failures.pop(name, None)
            store.record(state)
    waiting = {name: digest for name, digest in state.failures.items() if name in namesakes}
    if (unscored, waiting) != (state.alarms, state.failures):
        store.record(replace(state, alarms=unscored, failures=waiting))
    notify_of_alarms(unscored, state.alarms)
    count = f"Scored {counted(len(lines), 'new or changed file')} with {which}."
    again = f" To redo the {earlier:,} scored before: somrbf score {job.name} --force" if earlier else ""
    more = [*alarm_lines(unscored), *lines]
    if others := [
        name
        for name in passed_over(settings.folder)
        if Folder.at(settings.folder) / name.rstrip("/") != folder
    ]:
        more.append(f"Passed over, as no tables: {listed(others, _MOST_NAMED)}.")
    if lines or failures or unscored != state.alarms:
        publish(Report(f"Scoring {job.name}", [count, *more, *failures], []), job.name)
    if failures:
        raise InputError(f"{count} {counted(len(failures), 'file')} failed. {' '.join(failures)}")
    return Outcome([count + again, *more], state=ALARM if unscored else Outcome.state)


@contextmanager
def _keeping_earlier(folder: Folder, name: str, ending: str, is_reused: bool) -> Iterator[list[str]]:
    """Copy the scores of an earlier file of this name, unless the new ones repeat them. Yields the news."""
    output, news = f"{name}{MARK}.{ending}", list[str]()
    if not (is_reused and folder.has(output)):
        yield news
        return
    copies = (f"{name}.{number}{MARK}.{ending}" for number in itertools.count(1))
    copy, earlier = next(each for each in copies if not folder.has(each)), folder.read(output)
    folder.write(copy, earlier, durable=True)
    try:
        yield news
    finally:
        if folder.read(output).startswith(earlier):
            folder.remove(copy)
        else:
            news.append(f"; the earlier scores are in {copy}")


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
