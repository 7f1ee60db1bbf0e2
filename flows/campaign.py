"""The whole loop on a user's simulator: design, run, fit and suggest."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path, PurePath

from somrbf.design.domain import Domain
from somrbf.design.goal import Goal
from somrbf.design.ledger import FILE, Ledger
from somrbf.design.simulator import Simulator
from somrbf.flows.runtime.artifacts import StatusLine
from somrbf.flows.runtime.decorator import settings_flow
from somrbf.flows.runtime.run import Outcome, Run, start_run
from somrbf.flows.steps.simulation import check_hope, model_of, simulate_batch
from somrbf.flows.steps.spaces import naming, read_space
from somrbf.reports.runs import best_so_far
from somrbf.settings import CampaignSettings
from somrbf.storage.leases import exclusive_lock
from somrbf.tasks.design import choose_runs, report_campaign


@settings_flow("campaign", lambda each: f"campaign in {PurePath(each.space).name}")
def campaign(settings: CampaignSettings) -> Outcome:
    with start_run("campaign", settings, ()) as run:
        space = read_space(run, settings.space)
        goal = Goal.parse(settings.wishes(), space.names, None)
        goal.check(space)
        # The first design lets inputs scatter, so that the model knows their effect. A search does not.
        whole = Domain(space, goal.on_inputs)
        (domain := replace(whole, space=space.nominal()) if goal.objectives else whole).check()
        simulator = Simulator.of(
            settings.simulator, settings.command, space.names, settings.watch, settings.timeout
        )
        first, seed = settings.first_runs or 2 * len(space.free) + 2, settings.seed
        with _alone_in_folder(run):
            ledger = Ledger.open(run.folder, space, simulator.digest, goal.outputs)
            status = StatusLine("campaign-best", "Best so far")
            for numbers, size in _batches(first, settings):
                designs = ledger.merged(numbers, space.no_designs)
                if len(designs) < len(numbers):
                    check_hope(ledger, numbers.start, first)
                    runs, label = ledger.runs(numbers.start), f"choose from run {numbers.start}"
                    chosen = run.submit(
                        choose_runs, label, domain if len(runs) else whole, goal, runs, size, seed
                    )
                    if not (designs := ledger.merged(numbers, run.value(chosen))):
                        break
                for _ in simulate_batch(run, simulator, ledger, designs, settings.retry_failed):
                    status.show(best_so_far(domain, goal, ledger.runs()))
            check_hope(ledger, max(ledger.entries) + 1, 0)
            status.show(best_so_far(domain, goal, runs := ledger.runs()))
            report = run.submit(
                report_campaign,
                "report",
                domain,
                goal,
                runs,
                ledger.table(),
                settings.budget,
                ledger.notes,
                seed,
            )
            return naming(run.finish(report, model=model_of(run, space, runs)), "Runs", run.folder / FILE)


def _batches(first: int, settings: CampaignSettings) -> Iterator[tuple[range, int]]:
    """The runs' numbers, and how many to choose. The budget only cuts the last short, and changes no run."""
    start, size = 1, first
    while start <= settings.budget:
        yield range(start, min(start + size, settings.budget + 1)), size
        start, size = start + size, settings.batch


def _alone_in_folder(run: Run) -> AbstractContextManager[object]:
    if not run.folder.is_local:
        return nullcontext()
    return exclusive_lock(Path(run.folder.path, ".lock"), f"Another campaign is running in {run.folder}.")
