"""The reports of a first design, of suggestions and of a campaign."""

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats
from somrbf.design.acquisition import Acquisition
from somrbf.design.domain import Domain
from somrbf.design.goal import Goal
from somrbf.design.next_runs import LEAST_RUNS
from somrbf.design.run_table import RunTable
from somrbf.design.runs import Runs
from somrbf.design.space import Space
from somrbf.design.suggestions import standing_of
from somrbf.design.surface import shares_among
from somrbf.reports.design_plots import (
    Units,
    cell,
    contours,
    front_plot,
    no_pattern,
    pair_plots,
    progress_plot,
    shown,
    spelled_out,
)
from somrbf.reports.document import Report, Section
from somrbf.reports.reading import reading_section
from somrbf.tables.names import counted, listed


def design_report(space: Space, earlier: Floats, values: Floats, wanted: int) -> Report:
    between = f", between {counted(len(earlier), 'earlier run')}" * bool(len(earlier))
    verdict = [f"Spread {counted(len(values), 'run')} over {counted(len(space.free), 'input')}{between}."]
    sections = [
        Section(
            "The design",
            [
                *pair_plots(space, earlier, values, {}),
                shown("The new runs.", pa.table(space.columns(values))),
            ],
        )
    ]
    return Report("First runs", [*verdict, *_shortfall(len(values), wanted)], sections)


def _shortfall(count: int, wanted: int) -> list[str]:
    return [f"The space has no other design, so {wanted - count:,} of the {wanted:,} runs are left over."] * (
        count < wanted
    )


def best_so_far(domain: Domain, goal: Goal, runs: Runs) -> str:
    best, states = (
        runs.best(domain, goal),
        {"finished": runs.finished, "pending": runs.pending, "failed": runs.failed},
    )
    counts = ", ".join(f"{rows.sum():,} {state}" for state, rows in states.items() if rows.any()) or "none"
    if not goal.objectives:
        return f"Runs: {counts}."
    if not len(best):
        return f"No run {'is feasible' if runs.finished.any() else 'has finished'} yet (runs: {counts})."
    if len(goal.objectives) > 1:
        return f"The Pareto front has {counted(len(best), 'run')} (runs: {counts})."
    name, row = goal.objectives[0].name, best[0]
    value = cell(float(runs.columns(domain.space)[name][row]))
    design = spelled_out(domain.space.keywords(runs.values[row]))
    return f"The best {name} is {value}, at {design} (runs: {counts})."


def _progress(modelled: Acquisition, units: Units) -> list[Section]:
    runs, goal, space, standing = modelled.runs, modelled.goal, modelled.domain.space, standing_of(modelled)
    columns, best, sections = runs.columns(space), standing.best, []
    if goal.objectives and runs.finished.any():
        sections.append(
            Section(
                "Progress", [progress_plot(goal.objectives, columns, standing.solves, runs.failed, units)]
            )
        )
    if len(best):
        front, others = (
            {name: own[rows] for name, own in columns.items()} for rows in (best, standing.solves)
        )
        outputs = {name: pa.array(front[name], from_pandas=True) for name in runs.outputs}
        table = shown("As measured.", pa.table(space.columns(runs.values[best]) | outputs), main=True)
        plots = (
            [front_plot(goal.objectives, front, others, "feasible runs", {}, units)]
            if len(goal.objectives) > 1
            else []
        )
        sections.append(Section("The best so far", [*plots, table]))
    if plots := contours(standing.slices, "best run" if len(best) else "centre", "runs", units):
        sections.append(Section("The model", [*plots]))
    return sections


def suggestion_report(
    table: RunTable, modelled: Acquisition, values: Floats, suggestions: pa.Table, wanted: int
) -> Report:
    space, count = modelled.domain.space, counted(len(values), "run")
    verdict = [f"Proposed {count} to {table.goal}."]
    if not modelled.surrogates:
        verdict = [
            f"Proposed {count} to fill the space: a model needs {LEAST_RUNS} results that are not all equal."
        ]
    verdict.append(f"The first is {spelled_out(space.keywords(values[0]))}.")
    verdict += [
        best_so_far(modelled.domain, table.goal, table.runs),
        *_only_explores(modelled),
        *_broken_sum(space, table.runs.values[table.runs.finished], values),
        *_shortfall(len(values), wanted),
        *table.notes,
    ]
    caption = "With 90% intervals. A run is feasible if it finishes and keeps every constraint."
    units = table.description.units
    proposed = Section(
        "The next runs",
        [shown(caption, suggestions, main=True), *pair_plots(space, table.runs.values, values, units)],
    )
    sections = [proposed, *_progress(modelled, units), reading_section(table.description)]
    return Report(f"Next runs to {table.goal}", verdict, sections)


def _broken_sum(space: Space, known: Floats, values: Floats) -> list[str]:
    if not len(shares := shares_among(known)):
        return []
    sums, names = known[:, shares].sum(axis=1), [space.names[at] for at in shares]
    total = float(np.median(sums))
    if np.allclose(values[:, shares].sum(axis=1), total, rtol=1e-3, atol=np.ptp(sums)):
        return []
    return [
        f"{listed(names)} add up to {total:.4g} in your runs, but not in these. If they must, pass "
        f'--constraint "{" + ".join(names)} = {total:.4g}".'
    ]


def _only_explores(modelled: Acquisition) -> list[str]:
    known = modelled.runs.values[modelled.runs.finished]
    rows = modelled.domain.space.features(known)
    errors = {name: each.std(rows, noisy=True) for name, each in modelled.surrogates.items()}
    return no_pattern(list(errors), modelled.means(known), errors, "these runs mostly explore")


def campaign_report(modelled: Acquisition, table: pa.Table, budget: int, notes: list[str]) -> Report:
    runs = modelled.runs
    verdict = [best_so_far(modelled.domain, modelled.goal, runs), *_shortfall(len(runs), budget), *notes]
    if runs.failed.any():
        first = table.to_pylist()[int(np.argmax(runs.failed))]
        verdict.append(
            f"{counted(int(runs.failed.sum()), 'run')} failed. Run {first['run']}: {first['message']}"
        )
    if runs.finished.sum() < LEAST_RUNS:
        verdict.append(f"No model is saved until {LEAST_RUNS} runs have finished. Raise --budget.")
    listing = Section("Every run", [shown("As in runs.csv.", table.drop_columns("simulator"))])
    return Report(f"Campaign to {modelled.goal}", verdict, [*_progress(modelled, {}), listing])
