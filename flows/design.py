"""First runs that fill a space."""

from contextlib import ExitStack
from pathlib import PurePath

from somrbf.core.errors import InputError
from somrbf.design.domain import Domain
from somrbf.design.goal import Goal
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, start_run
from somrbf.flows.steps.spaces import as_file, naming, read_space
from somrbf.settings import DesignSettings, TableSettings
from somrbf.storage.folder import Folder
from somrbf.storage.inputs import Source, on_disk
from somrbf.storage.outputs import default_receipts, replacing_output
from somrbf.tables.names import quoted
from somrbf.tasks.design import write_design

FILE = "design.csv"
_RUNS_PER_INPUT = 10


@settings_flow("design", lambda each: f"design for {PurePath(each.space).name}")
def design(settings: DesignSettings) -> Outcome:
    with start_run("design", settings.model_copy(update={"out": None}), (FILE,)) as run, ExitStack() as stack:
        space, source = read_space(run, settings.space), None
        goal = Goal.parse({"constraint": settings.constraint}, space.names, [])
        goal.check(space)
        (domain := Domain(space, goal.on_inputs)).check()
        outputs = settings.target or ["result"] * (not settings.extend and "result" not in space.names)
        for name in set(outputs) & set(space.names):
            raise InputError(f"{quoted(name)} is an input, so it cannot be a --target.")
        if settings.extend:
            source = Source.of(
                TableSettings(table=settings.extend), stack.enter_context(on_disk(settings.extend))
            )
            run.inputs |= source.digests
        count = settings.runs or _RUNS_PER_INPUT * max(1, len(space.free))
        proposal = run.value(
            run.submit(write_design, "design", domain, count, outputs, source, settings.seed, here=True)
        )
        file = Folder.at(settings.out) if settings.out else run.folder / FILE
        if settings.out:
            content = as_file(proposal, file.name)
            with replacing_output(file, default_receipts()) as draft:
                draft.write(content)
        return naming(run.finish(proposal.report, files={FILE: as_file(proposal, FILE)}), "Runs", file)
