"""Folds of one table that no row can leak across."""

from dataclasses import dataclass

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers
from somrbf.core.errors import InputError

# Ordered rows are cut into this many stretches, for tuning and for tests.
_TIME_BLOCKS = 10
# Rows that are never tested, as a share of an ordered table: the first fold learns from them alone.
_WARM_UP = 0.4


@dataclass(frozen=True)
class Structure:
    """What ties the rows of a table together."""

    duplicates: Integers  # Rows with equal inputs share a code.
    labelled: Flags  # The rows that have any target.
    groups: Integers | None = None
    times: Floats | None = None
    strata: Integers | None = None  # Rows that have the same targets, or the same class, share a code.

    @property
    def is_exchangeable(self) -> bool:
        """Whether a new row is like any row that is left out: neither later, nor from a new group."""
        return self.groups is None and self.times is None

    def tuning_groups(self, rows: Integers) -> Integers | None:
        """For some training rows, the sets that tuning must hold out whole."""
        known = rows[self.labelled[rows]]
        if self.groups is not None:
            codes = self.groups
        elif self.times is not None:
            edges = np.quantile(self.times[known], np.linspace(0, 1, _TIME_BLOCKS + 1)[1:-1])
            codes = np.searchsorted(edges, self.times)
        else:
            return None
        return codes[rows] if len(np.unique(codes[known])) > 1 else None

    def blocks(self, rows: Integers) -> Integers:
        """Cut rows into up to ten blocks: of whole groups, or of neighbours in time or in the table."""
        order = next((each[rows] for each in (self.groups, self.times) if each is not None), rows)
        distinct, ranks = np.unique(order, return_inverse=True)
        return ranks * min(_TIME_BLOCKS, len(distinct)) // max(1, len(distinct))


def split_rows(structure: Structure, folds: int, fold: int, seed: int) -> tuple[Integers, Integers]:
    """The training and test rows of one fold. The folds of one seed test no row twice.

    Only labelled rows are tested. No training row has a test row's inputs or group, or is as late.
    """
    duplicates, groups, labelled = structure.duplicates, structure.groups, structure.labelled
    if structure.times is not None:
        train, test = _forward(structure.times, labelled, folds, fold)
    else:
        units, noun = (duplicates, "distinct labelled rows") if groups is None else (groups, "groups")
        test = _deal(units, structure, folds, seed, noun) == fold
        train = ~test
    test &= labelled
    ties = [duplicates] if groups is None else [duplicates, groups]
    for codes in ties:
        # Where the same inputs recur throughout, testing them all would leave nothing to learn from.
        if 2 * (train & labelled & np.isin(codes, codes[test])).sum() > (train & labelled).sum():
            present = np.random.default_rng(seed).permutation(np.unique(codes[test]))
            shares = np.array_split(present, min(folds, len(present)))
            test &= np.isin(codes, shares[fold % len(shares)])
        train &= ~np.isin(codes, codes[test])
    if not (train & labelled).any():
        raise InputError(
            f"Fold {fold + 1} has no rows to learn from: they all share inputs or a group with its test rows."
        )
    return np.flatnonzero(train), np.flatnonzero(test)


def _deal(units: Integers, structure: Structure, folds: int, seed: int, noun: str) -> Integers:
    """Each row's fold, or −1. Units are dealt whole and at random, back and forth, the large ones first."""
    sizes = np.bincount(units[structure.labelled], minlength=units.max() + 1)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(sizes))
    if len(order) < folds:
        raise InputError(
            f"{folds} folds need as many {noun}, but there are only {len(order)}. Lower --folds."
        )
    if structure.strata is not None:
        # Every fold then gets its share of a target or a class that few rows have.
        strata = np.zeros(len(sizes), np.intp)
        np.maximum.at(strata, units, structure.strata)
        order = order[np.argsort(strata[order], kind="stable")]
    # Only sizes of another magnitude are sorted apart, so that repetitions still differ.
    order = order[np.argsort(-np.floor(np.log2(sizes[order] / sizes[order].mean())).clip(0), kind="stable")]
    turns = np.arange(len(order)) % (2 * folds)
    fold_of = np.full(len(sizes), -1)
    fold_of[order] = np.minimum(turns, 2 * folds - 1 - turns)
    return fold_of[units]


def _forward(times: Floats, labelled: Flags, folds: int, fold: int) -> tuple[Flags, Flags]:
    """Test on one of the later blocks of time, after training on all before it."""
    moments = np.unique(times[labelled])
    if len(moments) <= folds:
        raise InputError(
            f"{folds} folds need more distinct times than that, but there are {len(moments)}. Lower --folds."
        )
    first = min(max(1, int(_WARM_UP * len(moments))), len(moments) - folds)
    block = np.array_split(moments[first:], folds)[fold]
    return times < block[0], (times >= block[0]) & (times <= block[-1])
