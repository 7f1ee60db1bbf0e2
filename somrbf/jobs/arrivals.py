"""What has happened to a job's table since its model was fitted."""

from dataclasses import dataclass, field

import numpy as np

from somrbf.core.arrays import Flags, Integers
from somrbf.model.table_model import TableModel
from somrbf.tables.names import find_names
from somrbf.training.dataset import Dataset


def no_hashes() -> Integers:
    return np.empty(0, np.uint64)


@dataclass(frozen=True)
class Ledger:
    """The hashes of labelled rows that the current model has not learned from, by what is known of them."""

    accepted: Integers = field(default_factory=no_hashes)  # Sound, and waiting for the next refit.
    doubted: Integers = field(default_factory=no_hashes)  # Set aside, unless the next rows bear them out.
    rejected: Integers = field(default_factory=no_hashes)  # Set aside for good.
    withdrawn: Integers = field(default_factory=no_hashes)  # The last refit lost them; they may come back.


@dataclass(frozen=True)
class Arrivals:
    """The flags are of the table's rows."""

    hashes: Integers
    new: Flags  # No run has seen them. They may lack a target.
    learned: Flags
    unlearned: Flags  # With a target.
    lost: Integers  # Hashes of the rows that the model has learned from, and that the table no longer has.

    def among(self, hashes: Integers) -> Flags:
        return self.unlearned & np.isin(self.hashes, hashes)

    def set_aside(self, ledger: Ledger) -> Flags:
        return self.among(np.concatenate([ledger.doubted, ledger.rejected]))

    def unscreened(self, ledger: Ledger) -> Flags:
        return (
            self.unlearned & ~self.set_aside(ledger) & ~self.among(np.r_[ledger.accepted, ledger.withdrawn])
        )


def inputs_of(model: TableModel) -> list[str]:
    encoding = model.encoding
    return [each.name for each in encoding.sources if not (encoding.lags and each in encoding.lags.clock)]


def hashes_for(model: TableModel, dataset: Dataset) -> Integers | None:
    """Rows are known by the model's own columns, so a new one changes none. None if the table lacks some."""
    wanted = [*inputs_of(model), *model.targets]
    names = find_names(wanted, dataset.table.column_names, "the table")
    return dataset.row_hashes(names) if len(names) == len(wanted) else None


def arrivals_in(dataset: Dataset, model: TableModel, seen: Integers) -> Arrivals:
    hashes = hashes_for(model, dataset)
    assert hashes is not None
    learned = np.isin(hashes, model.row_hashes)
    new, unlearned = ~learned & ~np.isin(hashes, seen), ~learned & dataset.structure.labelled
    return Arrivals(hashes, new, learned, unlearned, np.setdiff1d(model.row_hashes, hashes))
