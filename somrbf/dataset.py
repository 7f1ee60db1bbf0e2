"""A user's table with each column's role settled, and the samples that are cut from it."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from somrbf.arrays import Floats, Integers
from somrbf.errors import InputError
from somrbf.evaluation.sample import Labels, Sample, Split
from somrbf.evaluation.splits import Structure
from somrbf.row_hashes import hash_rows
from somrbf.settings import TableSettings
from somrbf.tables.columns import Selection, find_column, select_columns, target_values
from somrbf.tables.description import Description, describe
from somrbf.tables.encoding import Encoding, fit_encoding
from somrbf.tables.kinds import kind_of
from somrbf.tables.labels import as_labels
from somrbf.tables.names import counted, quoted
from somrbf.tables.reading import Reading, ReadOptions, read
from somrbf.twins import kinds_of


@dataclass(frozen=True)
class Dataset:
    table: pa.Table
    inputs: list[str]
    targets: list[str]
    structure: Structure

    @property
    def group_count(self) -> int | None:
        groups = self.structure.groups
        return None if groups is None else len(np.unique(groups[self.structure.labelled]))

    def row_hashes(self) -> Integers:
        return hash_rows(self.table, [*self.inputs, *self.targets])

    def encoding(self, rows: Integers) -> Encoding:
        """Fills and categories, learned from these rows alone."""
        return fit_encoding(self.table.take(rows), self.inputs, self.targets)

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
    selection = select_columns(
        reading,
        targets=_names(reading, settings.target),
        features=_names(reading, settings.features),
        ignore=_names(reading, settings.ignore),
        reserved=[name for name in (settings.group, settings.time) if name is not None],
        not_missing=settings.not_missing,
        strict=strict,
    )
    return reading, selection


def load_dataset(settings: TableSettings, path: str) -> tuple[Dataset, Description]:
    reading, selection = examine(settings, path, strict=True)
    table, inputs, targets = reading.table, list(selection.inputs), list(selection.targets)
    kinds = kinds_of(fit_encoding(table, inputs).encode(table).values)
    labelled = np.isnan(target_values(table, targets)).sum(axis=1) == 0
    if not labelled.any():
        raise InputError(f"No row of {reading.name} has a value for every target. Fit them one at a time.")
    groups = None if settings.group is None else _codes(reading, find_column(reading, settings.group))
    times = None if settings.time is None else _times(reading, find_column(reading, settings.time))
    notes = []
    if repeats := len(table) - int(kinds.max()) - 1:
        notes.append(
            f"{counted(repeats, 'row')} repeat the inputs of another, exactly or nearly, and stay on its "
            "side of every split."
        )
    if unlabelled := int((~labelled).sum()):
        notes.append(
            f"{counted(unlabelled, 'row')} lack a target. They train maps, but no network, and are "
            "never tested on."
        )
    description = describe(reading, selection)
    description = replace(description, notes=(*description.notes, *notes))
    return Dataset(table, inputs, targets, Structure(kinds, labelled, groups, times)), description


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


def _times(reading: Reading, name: str) -> Floats:
    if kind_of(reading.table[name].type) not in ("number", "date", "time"):
        raise InputError(f"--time needs numbers or dates, but {quoted(name)} in {reading.name} holds text.")
    _refuse_gaps(reading, name, "--time")
    return target_values(reading.table, [name])[:, 0]
