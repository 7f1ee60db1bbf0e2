"""Users' tables, and their folds."""

from dataclasses import dataclass

import numpy as np

from somrbf.core.arrays import Integers
from somrbf.evaluation.sample import Sample
from somrbf.evaluation.splits import split_rows
from somrbf.storage.inputs import Source
from somrbf.tables.description import Description
from somrbf.tasks.caching import stage
from somrbf.training.dataset import Dataset, load_dataset


@dataclass(frozen=True)
class Loaded:
    dataset: Dataset
    description: Description
    n_labelled: int
    n_units: int  # Of what folds deal out: groups, or else distinct labelled rows.
    is_ordered: bool
    is_grouped: bool


@stage("reading")
def read_source(source: Source) -> Loaded:
    """Read a table and settle its columns' roles."""
    with source.unchanged() as path:
        dataset, description = load_dataset(source.settings(), path, source.inputs)
    return loaded(dataset, description)


@stage("sampling")
def group_by_subject(table: Loaded) -> Loaded:
    """The table, with its subjects as groups."""
    return loaded(table.dataset.by_subject(), table.description)


def loaded(dataset: Dataset, description: Description) -> Loaded:
    structure = dataset.structure
    units = dataset.group_count or len(np.unique(structure.duplicates[structure.labelled]))
    is_ordered, is_grouped = structure.times is not None, structure.groups is not None
    return Loaded(dataset, description, int(structure.labelled.sum()), units, is_ordered, is_grouped)


@stage("sampling")
def cut_fold(dataset: Dataset, folds: int, fold: int, seed: int) -> Sample:
    """Split a table, and encode it as its training rows suggest."""
    return dataset.sample(*split_rows(dataset.structure, folds, fold, seed))


@stage("sampling")
def take_rows(dataset: Dataset, train: Integers | None = None, test: Integers | None = None) -> Sample:
    """Encode the given rows; by default, all of them for training."""
    rows = np.arange(len(dataset.table))
    return dataset.sample(rows if train is None else train, rows[:0] if test is None else test)
