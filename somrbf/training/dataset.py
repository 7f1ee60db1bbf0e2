"""A user's table with each column's role settled, and the samples that are cut from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.distinct_rows import duplicate_codes
from somrbf.core.errors import InputError
from somrbf.evaluation.sample import Labels, Sample, Split
from somrbf.evaluation.splits import Structure
from somrbf.model.encoding import Encoding, fit_encoding
from somrbf.settings import TableSettings
from somrbf.tables.columns import (
    EMPTY_ROWS,
    Selection,
    empty_rows,
    find_column,
    is_constant,
    select_columns,
    target_values,
)
from somrbf.tables.description import Description, describe
from somrbf.tables.kinds import as_floats, column_kind
from somrbf.tables.labels import as_labels
from somrbf.tables.names import counted, find_names, quoted
from somrbf.tables.reading import Reading, ReadOptions, read
from somrbf.tables.row_hashes import hash_rows
from somrbf.training.class_targets import classes_of, indicators_of, rare_classes, two_valued
from somrbf.training.lab_rows import find_lab_rows, join_lab_rows
from somrbf.training.lag_choice import with_lags
from somrbf.training.ordering import check_lags, order_of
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
    lags: list[str] = field(default_factory=list)  # as --lags gives them
    clock: list[str] = field(default_factory=list)  # the columns of the times; with none, each row is a step
    classes: tuple[str, ...] = ()  # of the one target, if it holds labels

    @property
    def group_count(self) -> int | None:
        groups = self.structure.groups
        return None if groups is None else len(np.unique(groups[self.structure.labelled]))

    def row_hashes(self, names: dict[str, str] | None = None) -> Integers:
        """`names` maps a model's spelling of each of its columns to the table's."""
        names = names or {name: name for name in (*self.inputs, *self.targets)}
        return hash_rows({key: self.fractions.get(name, self.table[name]) for key, name in names.items()})

    def target_values(self) -> Floats:
        return _values(self.table, self.targets, self.classes)

    def by_subject(self) -> "Dataset":
        """As `--group` would have it. Rows without a subject are one more."""
        assert self.subject
        structure = replace(self.structure, groups=_codes(self.table[self.subject]), times=None)
        return replace(
            self, inputs=[name for name in self.inputs if name != self.subject], structure=structure
        )

    def encoding(self, rows: Integers) -> Encoding:
        """Fills, categories and lags, learned from these rows alone."""
        table = self.table.take(rows)
        plain = replace(fit_encoding(table, self.inputs, self.targets, self.constants), classes=self.classes)
        if not self.lags:
            return plain
        times = self.structure.times if self.clock else np.arange(len(self.table), dtype=float)
        assert times is not None
        return with_lags(plain, table, self.target_values()[rows], times[rows], self.lags, self.clock)

    def without_labels(self, rows: Flags) -> "Dataset":
        """These rows keep their readings, which are other rows' history."""
        table = self.table
        for name in self.targets:
            cells = table[name].take(pa.array(np.arange(len(table)), mask=rows))
            table = table.set_column(table.column_names.index(name), table.field(name), cells)
        return replace(
            self, table=table, structure=replace(self.structure, labelled=self.structure.labelled & ~rows)
        )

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
            self.classes,
        )
        return Sample(Split(values[train], values[test]), labels)


def _values(table: pa.Table, targets: list[str], classes: tuple[str, ...]) -> Floats:
    return indicators_of(table[targets[0]], classes) if classes else target_values(table, targets)


def examine(
    settings: TableSettings, path: str, strict: bool, inputs: Sequence[str] = (), text_targets: bool = False
) -> tuple[Reading, Selection]:
    """With `inputs`, no other column is one."""
    reading = read(path, ReadOptions(**settings.read_options()))
    clock = [] if settings.time is None else columns_named(reading, [settings.time])
    selection = select_columns(
        reading,
        targets=columns_named(reading, settings.target),
        features=_pinned(reading, inputs, settings, clock) or columns_named(reading, settings.features),
        ignore=columns_named(reading, settings.ignore),
        reserved=clock if settings.group is None else [settings.group, *clock],
        not_missing=settings.not_missing,
        strict=strict,
        text_targets=text_targets,
    )
    subjects = subject_columns(selection.columns, len(reading.table), grouped=settings.group is not None)
    return reading, replace(selection, warnings=(*selection.warnings, *map(subject_warning, subjects)))


def _pinned(reading: Reading, inputs: Sequence[str], settings: TableSettings, clock: list[str]) -> list[str]:
    """Those that the table has, and its constants, which a model watches although they are no inputs."""
    table = reading.table
    found = list(find_names(inputs, table.column_names, reading.name).values())
    if not found or settings.features:
        return found
    taken = {*clock, *columns_named(reading, [*settings.target, *filter(None, [settings.group])])}
    return found + [name for name in table.column_names if name not in taken and is_constant(table[name])]


def load_dataset(settings: TableSettings, path: str, only: Sequence[str] = ()) -> tuple[Dataset, Description]:
    reading, selection = examine(settings, path, strict=True, inputs=only)
    table, inputs, targets = reading.table, list(selection.inputs), list(selection.targets)
    has_classes = bool(targets) and column_kind(table[targets[0]].type) == "category"
    classes = classes_of(table[targets[0]]) if has_classes else ()
    gaps = np.isnan(values := _values(table, targets, classes))
    labelled = gaps.sum(axis=1) < max(1, gaps.shape[1])
    strata = values.argmax(axis=1) if classes else None
    if is_partial := gaps[labelled].any():
        strata = duplicate_codes(gaps.astype(float))
    groups = None
    if settings.group is not None:
        refuse_gaps(reading, group := find_column(reading, settings.group), "--group")
        groups = _codes(table[group])
    lab_rows, notes = find_lab_rows(table, inputs, labelled), []
    order = order_of(reading, selection, settings, labelled, has_lab_rows=bool(lab_rows.any()))
    clock = columns_named(reading, [settings.time] if settings.time else [])
    check_lags(settings, order, lab_rows)
    if lab_rows.any() and order.times is not None:
        table, times, lab_rows = join_lab_rows(table, inputs, clock, lab_rows, order.times, groups)
        order = order._replace(times=times)
        notes.append(f"Joined {counted(int(lab_rows.sum()), 'row')} of lab values to the latest readings.")
        others = (each for each in selection.warnings if not each.startswith(EMPTY_ROWS))
        used = [each for each in selection.columns if each.role == "input"]
        selection = replace(selection, warnings=(*others, *empty_rows(table, used, targets)))
    encoding = fit_encoding(table, inputs)
    duplicates = duplicate_codes(encoding.encode(table).values)
    warnings = [*order.warnings, *_overloads(table, encoding)]
    if (repeats := len(table) - int(duplicates.max()) - 1 - int(lab_rows.sum())) > 0:
        notes.append(
            f"{counted(repeats, 'row')} repeat the inputs of another, exactly or nearly, and stay on its "
            "side of every split."
        )
    if classes:
        warnings += rare_classes(targets[0], table[targets[0]])
    elif len(targets) == 1:
        warnings += two_valued(targets[0], values)
    if is_partial:
        notes.append(
            "Some rows have only some of the targets. Each is fitted and tested on the rows that have it."
        )
    if unlabelled := int((~labelled).sum()):
        warnings.append(
            f"{counted(unlabelled, 'row')} {'lack' if unlabelled > 1 else 'lacks'} a target. Such rows "
            "train maps, but no network, and are never tested on."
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
        table,
        inputs,
        targets,
        structure,
        selection.constants,
        reading.fractions,
        tested_on,
        subject,
        settings.lags,
        clock,
        classes,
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
