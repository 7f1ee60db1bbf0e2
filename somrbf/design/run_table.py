"""A user's table of runs: which columns are inputs, and which rows are finished, pending or failed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from somrbf.core.arrays import Flags, Floats
from somrbf.core.errors import InputError
from somrbf.design.constraints import parse_constraints
from somrbf.design.goal import Goal
from somrbf.design.runs import CHANCE, Runs
from somrbf.design.space import Space, Variable
from somrbf.model.encoding import Encoding, fit_encoding
from somrbf.model.inputs import Input
from somrbf.settings import TableSettings
from somrbf.tables.columns import select_columns
from somrbf.tables.description import Description, describe
from somrbf.tables.kinds import column_kind
from somrbf.tables.names import counted, find_names, listed, match_names, name_key, quoted
from somrbf.tables.reading import Reading
from somrbf.training.roles import columns_named

FAILED = "failed"
_FAILURES = ["failed", "fail", "failure", "error", "crashed", "crash", "diverged", "timeout", "timed out"]
_TICKS = ["true", "1", "yes", "y", "x"]
# What somrbf itself writes beside the inputs.
_ADDED = re.compile(rf"(prediction|{CHANCE})(_.*)?|{FAILED}|run|message|simulator|status")


@dataclass(frozen=True)
class RunTable:
    space: Space
    goal: Goal
    runs: Runs
    description: Description
    notes: list[str]


def read_runs(
    reading: Reading, settings: TableSettings, space: Space | None, wishes: Mapping[str, list[str]]
) -> RunTable:
    """Without a space, the inputs and their bounds come from the table."""
    names = reading.table.column_names
    declared = list(find_names(space.names, names, reading.name).values()) if space else []
    reading, failed, marks = _without_failures(reading, declared)
    wishes, notes = {**wishes, "target": columns_named(reading, settings.target)}, list[str]()
    if not space:
        space, notes = _space_of(reading, settings, wishes, marks)
        declared = space.names
    goal = Goal.parse(wishes, space.names, [name for name in names if name not in declared], reading.name)
    if goal.objectives and not goal.outputs:
        raise InputError(
            f"{quoted(goal.objectives[0].name)} is an input, so no run can teach anything about it. "
            "Name an output too, as an objective or in a --constraint."
        )
    if not goal.outputs:
        raise InputError("Name an output with --minimize, --maximize or --hit, or with --target to model it.")
    goal.check(space)
    values, usable = design_values(reading, space)
    outputs = _numbers(reading, goal.outputs)
    runs = Runs(values[usable], {name: own[usable] for name, own in outputs.items()}, failed[usable])
    if not usable.all():
        notes.append(
            f"Left out {counted(int((~usable).sum()), 'row')} with an input that is empty, or that the "
            f"space cannot hold. {reading.place(int(usable.argmin()))} is the first."
        )
    selection = select_columns(
        reading, targets=goal.outputs, features=declared, not_missing=settings.not_missing, strict=False
    )
    if selection.problems and selection.inputs and runs.finished.sum() > 1:
        raise InputError(selection.problems[0])
    return RunTable(space, goal, runs, describe(reading, replace(selection, notes=(), warnings=())), notes)


def design_values(reading: Reading, space: Space) -> tuple[Floats, Flags]:
    """The rows as designs, and which of them are whole. A constant needs no column."""
    found = find_names(space.names, reading.table.column_names, reading.name)
    values, usable = np.empty((len(reading.table), len(space))), np.ones(len(reading.table), bool)
    for at, each in enumerate(space.variables):
        if each.name not in found and (nominal := each.nominal()).low == nominal.high:
            values[:, at] = nominal.low
            continue
        [name] = match_names([each.name], reading.table.column_names, reading.name)
        if each.choices:
            column = Input(name, "category", (0.0,) * len(each.choices), labels=tuple(each.labels))
            indicators = Encoding((column,), (name,)).encode(replace(reading, has_header=True)).values
            values[:, at] = np.where(indicators.any(axis=1), indicators.argmax(axis=1), np.nan)
        else:
            values[:, at] = _numbers(reading, [name])[name]
        usable &= values[:, at] > (0 if each.log else -np.inf)
    return values, usable


def extended(reading: Reading, new: pa.Table) -> pa.Table:
    """The user's rows and columns, and then the new ones."""
    table, spellings = reading.table, find_names(new.column_names, reading.table.column_names, reading.name)
    new = new.rename_columns([spellings.get(name, name) for name in new.column_names])
    for name in spellings.values():
        if new[name].null_count == len(new):
            new = new.drop_columns(name)
        elif "category" in (column_kind(table[name].type), column_kind(new[name].type)):
            table, new = (
                each.set_column(each.column_names.index(name), name, each[name].cast(pa.string()))
                for each in (table, new)
            )
    return pa.concat_tables([table, new], promote_options="permissive")


def _numbers(reading: Reading, names: Sequence[str]) -> dict[str, Floats]:
    columns = tuple(Input(name, "number", (np.nan,)) for name in names)
    values = Encoding(columns, tuple(names)).encode(replace(reading, has_header=True)).values
    return dict(zip(names, values.T, strict=True))


def _without_failures(reading: Reading, inputs: list[str]) -> tuple[Reading, Flags, list[str]]:
    """The table with words of failure as gaps, the rows that they mark, and the columns that only mark."""
    failed, marks = np.zeros(len(reading.table), bool), []
    for at, name in enumerate(reading.table.column_names):
        column, is_flag = reading.table[name], name_key(name) == FAILED
        if name in inputs or not (is_flag or column_kind(column.type) == "category"):
            continue
        cells = column.cast(pa.string())
        words = pa.array(_FAILURES + _TICKS * is_flag)
        if not (own := pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), words).to_numpy()).any():
            continue
        failed |= own
        cleared = replace(reading, table=reading.table.set_column(at, name, pc.if_else(own, None, cells)))
        try:
            numbers = pa.array(_numbers(cleared, [name])[name], from_pandas=True)
            reading = replace(reading, table=reading.table.set_column(at, name, numbers))
        except InputError:
            reading = cleared
        marks.append(name)
    return reading, failed, marks


def _space_of(
    reading: Reading, settings: TableSettings, wishes: Mapping[str, list[str]], marks: list[str]
) -> tuple[Space, list[str]]:
    table, names, features = (
        reading.table,
        reading.table.column_names,
        columns_named(reading, settings.features),
    )
    aims = Goal.parse({**wishes, "constraint": []}, features, names, reading.name).outputs
    others, notes = ([], []) if features else _not_inputs(reading, aims, wishes.get("constraint", []))
    ignore = [*columns_named(reading, settings.ignore), *aims, *others, *(marks if not features else ())]
    selection = select_columns(reading, targets=[], features=features, ignore=ignore, strict=False)
    if not selection.inputs:
        raise InputError(f"{reading.name} has no input that varies, so it shows no bounds. Give --space.")
    variables = []
    for each in fit_encoding(table, selection.inputs).inputs:
        if error := reading.parse_error(each.name):
            raise InputError(error[1])
        if each.kind == "category":
            variables.append(Variable.among(each.name, [label for label in each.labels if label]))
        elif each.kind == "number":
            values = _numbers(reading, [each.name])[each.name]
            variables.append(Variable.spanning(each.name, values[np.isfinite(values)]))
    space = Space(tuple(variables))
    return space, [
        f"The inputs are {listed(space.names, 30)}, within the table's ranges; --space changes that.",
        *notes,
    ]


def _not_inputs(
    reading: Reading, aims: tuple[str, ...], constraints: list[str]
) -> tuple[list[str], list[str]]:
    """The columns that look like other outputs or like remarks, and a note on any guess."""
    names = reading.table.column_names
    gaps = {name: reading.table[name].is_null(nan_is_null=True).to_numpy() for name in names}
    others = [name for name in names if gaps[name].mean() > 0.5 or _ADDED.fullmatch(name_key(name))]
    if aims and (unfinished := np.all([gaps[name] for name in aims], axis=0)).any():
        return [*others, *(name for name in names if gaps[name][unfinished].all())], []
    alone = (each.weights for each in parse_constraints(constraints, names) if len(each.weights) == 1)
    limited = list(dict.fromkeys(name for weights in alone for name in weights if name not in aims))
    note = f"Took {listed(limited)} for measured. If you set it, name the inputs with --features."
    return [*others, *limited], [note] * bool(limited)
