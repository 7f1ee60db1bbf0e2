"""Questions to a saved model."""

from dataclasses import dataclass

import pyarrow as pa

from somrbf.analysis.sensitivity import analyse
from somrbf.design.constraints import Constraint
from somrbf.design.optimum import Optimiser
from somrbf.design.runs import CHANCE
from somrbf.design.saved_model import SavedModel
from somrbf.reports.document import Report
from somrbf.reports.optimum import optimum_report
from somrbf.reports.sensitivity import sensitivity_report
from somrbf.tables.writing import new_column_names
from somrbf.tasks.caching import stage

TABLES = ("indices", "interactions", "distributions", "risks")


@dataclass(frozen=True)
class Answer:
    report: Report
    tables: list[pa.Table]


@stage("analysing")
def find_designs(optimiser: Optimiser, count: int, seed: int) -> Answer:
    """Search a model for its best designs."""
    values = optimiser.best(count, seed)
    inputs = optimiser.saved.table(values)
    added = optimiser.saved.model.columns(inputs) | {CHANCE: optimiser.chance_feasible(values)}
    names = [*inputs.column_names, *new_column_names(list(added), inputs.column_names)]
    designs = pa.table([*inputs.columns, *added.values()], names)
    return Answer(optimum_report(optimiser, values, designs), [designs])


@stage("analysing")
def measure_sensitivity(saved: SavedModel, constraints: list[Constraint], method: str, seed: int) -> Answer:
    """Share out each output's variance among the inputs."""
    found = analyse(saved, constraints, method, seed)
    return Answer(sensitivity_report(saved, found), [getattr(found, name) for name in TABLES])
