"""A campaign's runs, and the model of them."""

from collections.abc import Iterator

import numpy as np
from prefect.runtime import flow_run

from somrbf.core.arrays import Floats
from somrbf.core.errors import InputError, suggestion
from somrbf.design.ledger import FILE, Ledger
from somrbf.design.next_runs import LEAST_RUNS
from somrbf.design.runs import Runs
from somrbf.design.simulator import LOG, Simulator
from somrbf.design.space import Space
from somrbf.flows.runtime.run import Run
from somrbf.flows.runtime.submitter import Pending
from somrbf.model.table_model import TableModel
from somrbf.tables.names import counted, quoted
from somrbf.tasks.campaign_model import fit_runs, tabulate_runs
from somrbf.tasks.packaging import package_model
from somrbf.tasks.simulation import Order, simulate
from somrbf.tasks.tables import take_rows

# A campaign gives up after so many first designs' worth of runs without a result.
_PATIENCE = 3


def simulate_batch(
    run: Run,
    simulator: Simulator,
    ledger: Ledger,
    designs: dict[int, Floats],
    retry: bool,
) -> Iterator[int]:
    """Make the runs that the ledger lacks, side by side. Each is entered, and yielded, as it ends."""
    waiting: dict[Pending, tuple[int, int]] = {}
    folders = {number: run.folder / "simulations" / ledger.mark / str(number) for number in designs}

    def start(number: int, attempt: int) -> None:
        folder = folders[number].path if run.folder.is_local else None
        order = Order(ledger.space.keywords(designs[number]), attempt, folder)
        waiting[run.submit(simulate, f"run {number}", simulator, order)] = number, attempt

    for number in designs:
        if number not in ledger.entries or (retry and ledger.entries[number].failure):
            start(number, 0)
    while waiting:
        number, attempt = waiting.pop(pending := run.first_finished(waiting))
        simulated = run.value(pending)
        ledger.add(number, designs[number], simulated.result)
        if ledger.entries[number].failure:
            # The run may have come from the cache, or from another machine.
            if not folders[number].has(LOG):
                folders[number].write(LOG, simulated.result.log.encode())
            if retry and simulated.flow_run != flow_run.id:
                start(number, attempt + 1)
        yield number


def check_hope(ledger: Ledger, before: int, first_runs: int) -> None:
    """Stop for an output that the simulator never gives, or if no run has succeeded for long."""
    runs = ledger.runs(before)
    for name in (name for name in ledger.needed if ledger.given and name not in ledger.given):
        raise InputError(f"The simulator gives no output {quoted(name)}. {suggestion(name, ledger.given)}")
    if len(runs) >= max(1, _PATIENCE * first_runs) and runs.failed.all():
        cause = ledger.entries[min(ledger.entries)].failure
        raise InputError(
            f"All of {counted(len(runs), 'run')} failed; see {ledger.folder / FILE}. The first: {cause}"
        )


def model_of(run: Run, space: Space, runs: Runs) -> TableModel | None:
    if runs.finished.sum() < LEAST_RUNS or not np.ptp(runs.values[runs.finished], axis=0).any():
        return None
    dataset = run.submit(tabulate_runs, "tabulate the runs", space, runs)
    sample = run.submit(take_rows, "encode all rows", dataset)
    fitted = run.submit(fit_runs, "fit the model", sample, run.settings.seed)
    model = run.submit(package_model, "package the model", "auto", [], dataset, sample.inputs, fitted, [], [])
    return run.value(model)
