"""Choosing runs."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats
from somrbf.design.domain import Domain
from somrbf.design.first_runs import exhausted, fill_space
from somrbf.design.goal import Goal
from somrbf.design.next_runs import model_runs, propose
from somrbf.design.run_table import design_values, extended, read_runs
from somrbf.design.runs import Runs
from somrbf.design.space import Space
from somrbf.design.suggestions import suggestion_table
from somrbf.reports.document import Report
from somrbf.reports.runs import campaign_report, design_report, suggestion_report
from somrbf.storage.inputs import Source
from somrbf.tables.reading import Reading, ReadOptions, read
from somrbf.tasks.caching import stage


@dataclass(frozen=True)
class Proposal:
    table: pa.Table
    report: Report
    # As the user's own file has them.
    separator: str = ""
    decimal_mark: str | None = None


def _read(source: Source) -> Reading:
    with source.unchanged() as path:
        return read(path, ReadOptions(**source.settings().read_options()))


@stage("designing")
def write_design(
    domain: Domain, count: int, outputs: list[str], source: Source | None, seed: int
) -> Proposal:
    """Fill a space with runs, after any of a table."""
    space, reading = domain.space, _read(source) if source else None
    earlier, usable = design_values(reading, space) if reading else (space.no_designs, np.zeros(0, bool))
    if not len(values := fill_space(domain, count, np.random.default_rng(seed), earlier[usable])):
        raise exhausted()
    table = pa.table(space.columns(values) | {name: pa.nulls(len(values), pa.float64()) for name in outputs})
    report = design_report(space, earlier[usable], values, count)
    return _like(reading, Proposal(extended(reading, table), report)) if reading else Proposal(table, report)


@stage("designing")
def suggest_runs(
    source: Source, space: Space | None, wishes: dict[str, list[str]], count: int, seed: int
) -> Proposal:
    """Read the runs so far, and propose the next."""
    table = read_runs(reading := _read(source), source.settings(), space, wishes)
    domain = Domain(table.space.nominal(), table.goal.on_inputs)
    domain.check()
    if not len(values := propose(domain, table.goal, table.runs, count, seed)):
        raise exhausted()
    modelled = model_runs(domain, table.goal, table.runs, seed)
    suggestions = suggestion_table(modelled, values)
    return _like(
        reading, Proposal(suggestions, suggestion_report(table, modelled, values, suggestions, count))
    )


def _like(reading: Reading, proposal: Proposal) -> Proposal:
    return replace(proposal, separator=reading.separator, decimal_mark=reading.decimal_mark)


@stage("designing")
def choose_runs(domain: Domain, goal: Goal, runs: Runs, count: int, seed: int) -> Floats:
    """A campaign's first design, or its next batch."""
    if not len(runs):
        return fill_space(domain, count, np.random.default_rng(seed))
    return propose(domain, _on_all(goal, runs), runs, count, seed)


@stage("reporting")
def report_campaign(
    domain: Domain, goal: Goal, runs: Runs, table: pa.Table, budget: int, notes: list[str], seed: int
) -> Report:
    """Draw a campaign's progress, and its model."""
    return campaign_report(model_runs(domain, _on_all(goal, runs), runs, seed), table, budget, notes)


def _on_all(goal: Goal, runs: Runs) -> Goal:
    """A campaign that names no output models them all."""
    return replace(goal, outputs=goal.outputs or tuple(runs.outputs))
