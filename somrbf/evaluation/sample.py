"""Rows to learn from and rows to be tested on."""

from dataclasses import dataclass

import numpy as np

from somrbf.core.arrays import Flags, Floats, Integers


@dataclass(frozen=True)
class Split:
    train: Floats
    test: Floats


@dataclass(frozen=True)
class Labels:
    """Targets as (rows, targets). A training row with NaN has no label; every test row has one."""

    names: list[str]
    train: Floats
    test: Floats
    test_rows: Integers  # Where the test rows stand in their table, from 0.
    groups: Integers | None = None  # Of the training rows. Tuning holds out a whole group at a time.
    blocks: Integers | None = None  # Of the test rows: sets whose errors are nearly independent.

    @property
    def labelled(self) -> Flags:
        return np.isnan(self.train).sum(axis=1) == 0

    @property
    def means(self) -> Floats:
        known = self.train[self.labelled]
        return known[0] + (known - known[0]).mean(axis=0)


@dataclass(frozen=True)
class Sample:
    inputs: Split
    labels: Labels
    latent: Split | None = None  # The true position on the manifold, where it is known.


TUNED = ("n_centres", "width", "smoothing")


@dataclass(frozen=True)
class HeldOut:
    predictions: Floats  # (test rows, targets)
    tuned: Floats | None = None  # (targets, TUNED): what each target's network chose.
    spreads: Floats | None = None  # The model's guess at each error's size; 1 on a usual row.
    curves: Floats | None = None  # From gradient descent: (training or test, steps, targets).


def seed_of(seed: int, *place: int) -> int:
    """The seed of one repetition or fold, which does not depend on how many others there are."""
    return int(np.random.SeedSequence(seed, spawn_key=place).generate_state(1)[0])
