"""A user's table with each column's role settled, and the samples that are cut from it."""

from collections.abc import Iterator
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
from somrbf.tables.columns import Selection, find_column, select_columns, target_values
from somrbf.tables.description import Description, describe
from somrbf.tables.kinds import as_floats
from somrbf.tables.labels import as_labels
from somrbf.tables.names import counted, quoted
from somrbf.tables.reading import Reading, ReadOptions, read
from somrbf.tables.row_hashes import hash_rows
from somrbf.training.ordering import order_of
from somrbf.training.roles import columns_named, refuse_gaps, subject_columns, subject_warning


@dataclass(frozen=True)
class Dataset:
    table: pa.Table
    inputs: list[str]
    targets: list[str]
    structure: Structure
    constants: list[str]
    fractions: dict[str, Floats]  # as in `Reading`
    tested_on: str = "held-out rows"  # as in "RMSE 2 on …"
    subject: str | None = None  # A column that plainly names subjects or batches, if they are not the groups.

    @property
    def group_count(self) -> int | None:
        groups = self.structure.groups
        return None if groups is None else len(np.unique(groups[self.structure.labelled]))

    def row_hashes(self, names: dict[str, str] | None = None) -> Integers:
        """`names` maps a model's spelling of each of its columns to the table's."""
        names = names or {name: name for name in (*self.inputs, *self.targets)}
        return hash_rows({key: self.fractions.get(name, self.table[name]) for key, name in names.items()})

    def target_values(self) -> Floats:
        return target_values(self.table, self.targets)

    def by_subject(self) -> "Dataset":
        """As `--group` would have it. Rows without a subject are one more."""
        assert self.subject
        structure = replace(self.structure, groups=_codes(self.table[self.subject]), times=None)
        return replace(
            self, inputs=[name for name in self.inputs if name != self.subject], structure=structure
        )

    def encoding(self, rows: Integers) -> Encoding:
        """Fills and categories, learned from these rows alone."""
        return fit_encoding(self.table.take(rows), self.inputs, self.targets, self.constants)

    def sample(self, train: Integers, test: Integers) -> Sample:
        values = self.encoding(train).encode(self.table).values
        targets = self.target_values()
        if len(absent := np.flatnonzero(np.isnan(targets[train]).all(axis=0))):
            raise InputError(
                f"A fold has no row with {quoted(self.targets[absent[0]])} to learn from. Fit it alone."
            )
        labels = Labels(
            self.targets,
            targets[train],
            targets[test],
            test,
            self.structure.tuning_groups(train),
            self.structure.blocks(test),
        )
        return Sample(Split(values[train], values[test]), labels)


def examine(settings: TableSettings, path: str, strict: bool) -> tuple[Reading, Selection]:
    reading = read(path, ReadOptions(**settings.read_options()))
    clock = [] if settings.time is None else columns_named(reading, [settings.time])
    selection = select_columns(
        reading,
        targets=columns_named(reading, settings.target),
        features=columns_named(reading, settings.features),
        ignore=columns_named(reading, settings.ignore),
        reserved=clock if settings.group is None else [settings.group, *clock],
        not_missing=settings.not_missing,
        strict=strict,
    )
    subjects = subject_columns(selection.columns, len(reading.table), grouped=settings.group is not None)
    return reading, replace(selection, warnings=(*selection.warnings, *map(subject_warning, subjects)))


def load_dataset(settings: TableSettings, path: str) -> tuple[Dataset, Description]:
    reading, selection = examine(settings, path, strict=True)
    table, inputs, targets = reading.table, list(selection.inputs), list(selection.targets)
    encoding = fit_encoding(table, inputs)
    duplicates = duplicate_codes(encoding.encode(table).values)
    gaps = np.isnan(target_values(table, targets))
    labelled = gaps.sum(axis=1) < max(1, len(targets))
    strata = duplicate_codes(gaps.astype(float)) if gaps[labelled].any() else None
    groups = None
    if settings.group is not None:
        refuse_gaps(reading, group := find_column(reading, settings.group), "--group")
        groups = _codes(table[group])
    order = order_of(reading, selection, settings, labelled)
    notes, warnings = [], [*order.warnings, *_overloads(table, encoding)]
    if repeats := len(table) - int(duplicates.max()) - 1:
        notes.append(
            f"{counted(repeats, 'row')} repeat the inputs of another, exactly or nearly, and stay on its "
            "side of every split."
        )
    if strata is not None:
        notes.append(
            "Some rows have only some of the targets. Each is fitted and tested on the rows that have it."
        )
    if unlabelled := int((~labelled).sum()):
        warnings.append(
            f"{counted(unlabelled, 'row')} lack a target. They train maps, but no network, and are "
            "never tested on."
        )
    subjects = subject_columns(selection.columns, len(table), grouped=groups is not None)
    subject = subjects[0].name if subjects and groups is None and inputs != [subjects[0].name] else None
    selection = replace(
        selection, notes=(*selection.notes, *notes), warnings=(*selection.warnings, *warnings)
    )
    unseen = f"unseen values of {settings.group}" if settings.group else ""
    tested_on = ", from ".join(filter(None, [order.tested_on, unseen])) or "held-out rows"
    structure = Structure(duplicates, labelled, groups, order.times, strata)
    dataset = Dataset(
        table, inputs, targets, structure, selection.constants, reading.fractions, tested_on, subject
    )
    return dataset, describe(reading, selection)


def _overloads(table: pa.Table, encoding: Encoding) -> Iterator[str]:
    for each in (each for each in encoding.inputs if each.kind == "number"):
        values = as_floats(table[each.name])
        if len(rows := np.flatnonzero((values < each.fences[0]) | (values > each.fences[1]))):
            yield (
                f"{quoted(each.name)} is taken as missing in {counted(len(rows), 'row')} where it looks "
                f"like an overload, such as {values[rows[0]]:g} in data row {rows[0] + 1:,}."
            )


def _codes(column: pa.ChunkedArray) -> Integers:
    labels = as_labels(column).fill_null("").combine_chunks()
    return labels.dictionary_encode().indices.to_numpy().astype(np.intp)
