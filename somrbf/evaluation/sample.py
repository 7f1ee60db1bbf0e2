"""Rows to learn from and rows to be tested on."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers


@dataclass(frozen=True)
class Split:
    train: Floats
    test: Floats


@dataclass(frozen=True)
class Labels:
    """Targets as (rows, targets). NaN is a missing label, and every test row has some label.

    With `classes` there is one target, and the columns are the indicators of its classes.
    """

    names: list[str]
    train: Floats
    test: Floats
    test_rows: Integers  # Where the test rows stand in their table, from 0.
    groups: Integers | None = None  # Of the training rows. Tuning holds out a whole group at a time.
    blocks: Integers | None = None  # Of the test rows: sets whose errors are nearly independent.
    classes: tuple[str, ...] = ()

    @property
    def labelled(self) -> Flags:
        """The training rows that have any target."""
        return np.isnan(self.train).sum(axis=1) < max(1, self.train.shape[1])

    @property
    def means(self) -> Floats:
        first = self.train[np.isnan(self.train).argmin(axis=0), np.arange(self.train.shape[1])]
        return first + np.nanmean(self.train[self.labelled] - first, axis=0)

    def sharing_rows(self) -> list[list[int]]:
        """The targets, in sets that the same training rows have."""
        sets = defaultdict(list)
        for target, gaps in enumerate(np.isnan(self.train.T)):
            sets[gaps.tobytes()].append(target)
        return list(sets.values())


@dataclass(frozen=True)
class Sample:
    inputs: Split
    labels: Labels
    latent: Split | None = None  # The true position on the manifold, where it is known.


TUNED = ("n_centres", "width", "smoothing")


@dataclass(frozen=True)
class HeldOut:
    predictions: Floats  # (test rows, targets), or the probabilities of the classes.
    tuned: Floats | None = None  # (targets, TUNED): what each target's network chose.
    stds: Floats | None = None  # What the model expects of each error.
    curves: Floats | None = None  # From gradient descent: (training or test, steps, targets).
    usual_stds: Floats | None = None  # For each target, what it expects of a usual row.


def seed_of(seed: int, *place: int) -> int:
    """The seed of one repetition or fold, which does not depend on how many others there are."""
    return int(np.random.SeedSequence(seed, spawn_key=place).generate_state(1)[0])
