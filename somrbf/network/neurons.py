"""Evaluating a layer of radial neurons, 64 at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from somrbf.arrays import Floats
from somrbf.kernels.jit import inline, kernel
from somrbf.kernels.lanes import (
    WIDTH,
    Lanes,
    absolute,
    filled,
    load,
    multiply_add,
    store,
    to_blocks,
    total,
)
from somrbf.kernels.threads import over_rows
from somrbf.network.basis import L1, Basis, profile

_RAW_DISTANCE = -1
# Rows that share one pass over a block of centres, so that the block is read from the nearest cache.
_ROWS_TOGETHER = 32
_OPERATIONS_PER_PROFILE = 20


@dataclass(frozen=True)
class Neurons:
    basis: Basis
    centres: Floats
    widths: Floats

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def _blocks(self) -> tuple[Floats, Floats]:
        return to_blocks(self.centres), to_blocks(self.basis.parameters(self.widths)[:, None])

    @property
    def _work_per_row(self) -> int:
        return len(self) * (self.centres.shape[1] + _OPERATIONS_PER_PROFILE)

    def activations(self, rows: Floats) -> Floats:
        """G(‖x − c‖), as (rows, centres)."""
        return self._matrix(rows, self.basis.code)

    def distances(self, rows: Floats) -> Floats:
        """Squared distances, as (rows, centres); L1 distances for the L1 exponential."""
        return self._matrix(rows, _RAW_DISTANCE)

    def _matrix(self, rows: Floats, code: int) -> Floats:
        matrix = np.empty((len(rows), len(self)))
        shape = (self.basis.code == L1, code, self.basis.order)

        def fill(chunk: slice) -> None:
            _fill(rows[chunk], *self._blocks, *shape, np.empty(WIDTH), matrix[chunk])

        over_rows(fill, len(rows), self._work_per_row)
        return matrix

    def weighted_sums(self, rows: Floats, weights: Floats) -> Floats:
        """Σ w G(‖x − c‖), as (rows, targets), with no matrix. `weights` comes from `weight_blocks`."""
        sums = np.zeros((len(rows), weights.shape[1]))
        shape = (self.basis.code == L1, self.basis.code, self.basis.order)
        over_rows(
            lambda chunk: _sum(rows[chunk], *self._blocks, *shape, weights, sums[chunk]),
            len(rows),
            self._work_per_row,
        )
        return sums


def weight_blocks(weights: Floats) -> Floats:
    blocks = to_blocks(weights)
    blocks[-1, :, (len(weights) - 1) % WIDTH + 1 :] = 0
    return blocks


@inline
def _activate(x: Floats, centres: Floats, parameters: Floats, l1: bool, code: int, order: int) -> Lanes:
    distance = filled(x, 0)
    if l1:
        for column in range(len(x)):
            distance += absolute(load(centres[column]) - x[column])
    else:
        for column in range(len(x)):
            gap = load(centres[column]) - x[column]
            distance = multiply_add(gap, gap, distance)
    return distance if code == _RAW_DISTANCE else profile(code, order, distance, load(parameters[0]))


@kernel
def _fill(
    rows: Floats,
    centres: Floats,
    parameters: Floats,
    l1: bool,
    code: int,
    order: int,
    scratch: Floats,
    matrix: Floats,
) -> None:
    for first in range(0, len(rows), _ROWS_TOGETHER):
        for block in range(len(centres)):
            start = block * WIDTH
            left = matrix.shape[1] - start
            for row in range(first, min(first + _ROWS_TOGETHER, len(rows))):
                values = _activate(rows[row], centres[block], parameters[block], l1, code, order)
                if left >= WIDTH:
                    store(matrix[row, start:], values)
                else:
                    store(scratch, values)
                    for lane in range(left):
                        matrix[row, start + lane] = scratch[lane]


@kernel
def _sum(
    rows: Floats,
    centres: Floats,
    parameters: Floats,
    l1: bool,
    code: int,
    order: int,
    weights: Floats,
    sums: Floats,
) -> None:
    for first in range(0, len(rows), _ROWS_TOGETHER):
        for block in range(len(centres)):
            for row in range(first, min(first + _ROWS_TOGETHER, len(rows))):
                values = _activate(rows[row], centres[block], parameters[block], l1, code, order)
                for target in range(sums.shape[1]):
                    sums[row, target] += total(values * load(weights[block, target]))
