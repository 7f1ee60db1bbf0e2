"""The next runs, from those so far."""

from pathlib import PurePath

from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, start_run
from somrbf.flows.steps.spaces import as_file, naming, read_space
from somrbf.settings import SuggestSettings
from somrbf.storage.inputs import Source, on_disk
from somrbf.tasks.design import suggest_runs

FILE = "suggestions.csv"


@settings_flow("suggest", lambda each: f"suggest runs for {PurePath(each.table).name}")
def suggest(settings: SuggestSettings) -> Outcome:
    with start_run("suggest", settings, (FILE,)) as run, on_disk(settings.table, settings.query) as path:
        space = read_space(run, settings.space) if settings.space else None
        source = Source.of(settings.of_table(), path)
        run.inputs |= source.digests
        arguments = source, space, settings.wishes(), settings.runs, settings.seed
        proposal = run.value(run.submit(suggest_runs, "suggest", *arguments, here=True))
        outcome = run.finish(proposal.report, files={FILE: as_file(proposal, FILE)})
        return naming(outcome, "Runs", run.folder / FILE)
