"""A user's table with each column's role settled, and the samples that are cut from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Floats, Integers
from somrbf.core.distinct_rows import duplicate_codes
from somrbf.core.errors import InputError
from somrbf.evaluation.sample import Labels, Sample, Split
from somrbf.evaluation.splits import Structure
from somrbf.model.encoding import Encoding, fit_encoding
from somrbf.settings import TableSettings
from somrbf.tables.columns import ColumnRecord, Selection, find_column, select_columns, target_values
from somrbf.tables.description import Description, describe
from somrbf.tables.diagnostics import is_named_as_identifier
from somrbf.tables.kinds import as_floats, column_kind
from somrbf.tables.labels import as_labels
from somrbf.tables.names import counted, listed, quoted
from somrbf.tables.reading import Reading, ReadOptions, read
from somrbf.tables.row_hashes import hash_rows


@dataclass(frozen=True)
class Dataset:
    table: pa.Table
    inputs: list[str]
    targets: list[str]
    structure: Structure
    constants: list[str]
    fractions: dict[str, Floats]  # as in `Reading`

    @property
    def group_count(self) -> int | None:
        groups = self.structure.groups
        return None if groups is None else len(np.unique(groups[self.structure.labelled]))

    def row_hashes(self, names: dict[str, str] | None = None) -> Integers:
        """`names` maps a model's spelling of each of its columns to the table's."""
        names = names or {name: name for name in (*self.inputs, *self.targets)}
        return hash_rows({key: self.fractions.get(name, self.table[name]) for key, name in names.items()})

    def encoding(self, rows: Integers) -> Encoding:
        """Fills and categories, learned from these rows alone."""
        return fit_encoding(self.table.take(rows), self.inputs, self.targets, self.constants)

    def sample(self, train: Integers, test: Integers) -> Sample:
        values = self.encoding(train).encode(self.table).values
        targets = target_values(self.table, self.targets)
        labels = Labels(
            self.targets,
            targets[train],
            targets[test],
            test,
            self.structure.tuning_groups(train),
            self.structure.blocks(test),
        )
        return Sample(Split(values[train], values[test]), labels)


def _names(reading: Reading, texts: list[str]) -> list[str]:
    """Commas separate names, unless they are part of one."""
    names = []
    for text in texts:
        try:
            names.append(find_column(reading, text))
        except InputError:
            names += [find_column(reading, part) for part in text.split(",")]
    return names


def examine(settings: TableSettings, path: str, strict: bool) -> tuple[Reading, Selection]:
    reading = read(path, ReadOptions(**settings.read_options()))
    clock = [] if settings.time is None else _names(reading, [settings.time])
    selection = select_columns(
        reading,
        targets=_names(reading, settings.target),
        features=_names(reading, settings.features),
        ignore=_names(reading, settings.ignore),
        reserved=clock if settings.group is None else [settings.group, *clock],
        not_missing=settings.not_missing,
        strict=strict,
    )
    hints = _split_hints(selection.columns, len(reading.table), settings)
    return reading, replace(selection, warnings=(*selection.warnings, *hints))


def _split_hints(columns: Sequence[ColumnRecord], rows: int, settings: TableSettings) -> Iterator[str]:
    """Signs that a random split would flatter the model."""
    # Leaving out a subject's name does not help, since its other inputs give it away.
    roles = ("input",) if settings.group else ("input", "set aside")
    for each in columns:
        if each.role in roles and 1 < each.distinct <= rows / 2 and is_named_as_identifier(each.name):
            name, unused = quoted(each.name), "" if each.role == "input" else " although it is no input,"
            yield (
                f"{name} looks like the name of a subject or batch. If so,{unused} the held-out error holds "
                f"only for these same {each.distinct:,}, and may be far larger for new ones. To test on new "
                f"ones, pass --group {name}."
            )
    dates = [quoted(each.name) for each in columns if (each.role, each.kind) == ("input", "date")]
    if dates and not settings.time:
        yield (
            f"{dates[0]} is an input, so the held-out error holds only for dates among the known ones. "
            f"To test on later rows, pass --time {dates[0]}."
        )


def load_dataset(settings: TableSettings, path: str) -> tuple[Dataset, Description]:
    reading, selection = examine(settings, path, strict=True)
    table, inputs, targets = reading.table, list(selection.inputs), list(selection.targets)
    duplicates = duplicate_codes(fit_encoding(table, inputs).encode(table).values)
    gaps = np.isnan(target_values(table, targets))
    labelled = gaps.sum(axis=1) == 0
    if not labelled.any():
        raise InputError(f"No row of {reading.name} has a value for every target. Fit them one at a time.")
    groups = None if settings.group is None else _codes(reading, find_column(reading, settings.group))
    times = None if settings.time is None else _times(reading, _names(reading, [settings.time]))
    notes, warnings = [], []
    if repeats := len(table) - int(duplicates.max()) - 1:
        notes.append(
            f"{counted(repeats, 'row')} repeat the inputs of another, exactly or nearly, and stay on its "
            "side of every split."
        )
    if unlabelled := int(gaps.all(axis=1).sum()):
        warnings.append(
            f"{counted(unlabelled, 'row')} lack a target. They train maps, but no network, and are "
            "never tested on."
        )
    if partial := int((~labelled).sum()) - unlabelled:
        warnings.append(
            f"Some targets, but not all, are missing in {counted(partial, 'row')}. Such rows are never "
            "tested on, and rows like them may be flagged as far. To avoid both, fit one target at a time."
        )
    selection = replace(
        selection, notes=(*selection.notes, *notes), warnings=(*selection.warnings, *warnings)
    )
    description = describe(reading, selection)
    structure = Structure(duplicates, labelled, groups, times)
    return Dataset(table, inputs, targets, structure, selection.constants, reading.fractions), description


def _refuse_gaps(reading: Reading, name: str, option: str) -> None:
    gaps = np.flatnonzero(reading.table[name].is_null(nan_is_null=True).to_numpy())
    if len(gaps):
        raise InputError(
            f"{reading.place(gaps[0])} has no {quoted(name)}, which {option} needs in every row."
        )


def _codes(reading: Reading, name: str) -> Integers:
    _refuse_gaps(reading, name, "--group")
    labels = as_labels(reading.table[name]).combine_chunks()
    return labels.dictionary_encode().indices.to_numpy().astype(np.intp)


def _times(reading: Reading, names: list[str]) -> Floats:
    """The values of one column, or of a date plus a time of day."""
    table = reading.table
    by_kind = {column_kind(table[name].type): name for name in names}
    for name in names:
        if column_kind(table[name].type) not in ("number", "date", "time"):
            raise InputError(
                f"--time needs numbers or dates, but {quoted(name)} in {reading.name} holds text."
            )
        _refuse_gaps(reading, name, "--time")
    if len(names) == 2 and by_kind.keys() == {"date", "time"}:
        return as_floats(table[by_kind["date"]]) + as_floats(table[by_kind["time"]]) / 24
    if len(names) > 1:
        raise InputError(f"--time takes one column, or a date and a time of day, but not {listed(names)}.")
    values = as_floats(table[names[0]])
    if "time" in by_kind and values.max() <= 24:
        _refuse_hours_across_days(table, names[0], values)
    return values


def _refuse_hours_across_days(table: pa.Table, name: str, hours: Floats) -> None:
    for date in (field.name for field in table.schema if column_kind(field.type) == "date"):
        days = as_floats(table[date])
        if (np.diff(days[np.lexsort((days, hours))]) < 0).any():
            raise InputError(
                f"{quoted(name)} is a time of day, so it would put every morning before any evening. "
                f"Pass --time {quoted(date)} for whole days, or --time {quoted(f'{date},{name}')}."
            )
