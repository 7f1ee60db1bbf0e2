"""Evaluating a layer of radial neurons, 64 at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from somrbf.core.arrays import Floats
from somrbf.core.compiled.jit import compiled_loop, inline
from somrbf.core.compiled.simd import (
    WIDTH,
    Vector,
    absolute,
    filled,
    load,
    multiply_add,
    store,
    to_blocks,
    total,
)
from somrbf.core.threads import in_threads, over_rows, row_chunks, single_thread
from somrbf.network.basis import L1, Basis, profile

_RAW_DISTANCE = -1
# Rows that share one pass over a block of centres, so that the block is read from the nearest cache.
_ROWS_TOGETHER = 32
_OPERATIONS_PER_PROFILE = 20
# From these sizes on, distances come sooner from a matrix product.
_PRODUCT_COLUMNS, _PRODUCT_ROWS = 64, 16
# A squared distance below this share of the squared lengths has lost too many digits that way.
_CANCELLED = 1e-3


@dataclass(frozen=True)
class Neurons:
    basis: Basis
    centres: Floats
    widths: Floats

    @classmethod
    def at(cls, points: Floats) -> Self:
        """For measuring `distances` to the points."""
        return cls(Basis(), points, np.ones(len(points)))

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def _blocks(self) -> tuple[Floats, Floats]:
        return to_blocks(self.centres), to_blocks(self.basis.parameters(self.widths)[:, None])

    @property
    def _work_per_row(self) -> int:
        return len(self) * (self.centres.shape[1] + _OPERATIONS_PER_PROFILE)

    @cached_property
    def _centred(self) -> tuple[Floats, Floats, Floats]:
        """The centres' mean, the centres about it, and their squared lengths in blocks."""
        centred = self.centres - (mean := self.centres.mean(axis=0))
        return mean, centred, to_blocks(np.einsum("ij,ij->i", centred, centred)[:, None])

    def prefers_product(self, rows: Floats) -> bool:
        return rows.shape[1] >= _PRODUCT_COLUMNS and len(rows) >= _PRODUCT_ROWS and self.basis.code != L1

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
            _evaluate(rows[chunk], *self._blocks, *shape, None, matrix[chunk], np.empty(WIDTH))

        def fill_from_products(chunk: slice) -> None:
            mean, centred, lengths = self._centred
            own = rows[chunk] - mean
            if rows is not self.centres:
                np.matmul(own, centred.T, out=matrix[chunk])
            squares = np.einsum("ij,ij->i", own, own), lengths
            _from_products(rows[chunk], *self._blocks, *shape[1:], *squares, matrix[chunk], np.empty(WIDTH))

        if self.prefers_product(rows):
            if rows is self.centres:
                # A symmetric product takes half the work.
                with single_thread():
                    np.matmul(self._centred[1], self._centred[1].T, out=matrix)
            in_threads(fill_from_products, row_chunks(len(rows), max(self.centres.shape)))
        else:
            over_rows(fill, len(rows), self._work_per_row)
        return matrix

    def weighted_sums(self, rows: Floats, weights: Floats) -> Floats:
        """Σ w G(‖x − c‖), as (rows, targets), with no matrix. `weights` comes from `weight_blocks`."""
        sums = np.zeros((len(rows), weights.shape[1]))
        shape = (self.basis.code == L1, self.basis.code, self.basis.order)
        over_rows(
            lambda chunk: _evaluate(rows[chunk], *self._blocks, *shape, weights, sums[chunk], None),
            len(rows),
            self._work_per_row,
        )
        return sums


def weight_blocks(weights: Floats) -> Floats:
    blocks = to_blocks(weights)
    blocks[-1, :, (len(weights) - 1) % WIDTH + 1 :] = 0
    return blocks


@inline
def _activate(x: Floats, centres: Floats, parameters: Floats, l1: bool, code: int, order: int) -> Vector:
    distance = filled(x, 0)
    if l1:
        for column in range(len(x)):
            distance += absolute(load(centres[column]) - x[column])
    else:
        for column in range(len(x)):
            gap = load(centres[column]) - x[column]
            distance = multiply_add(gap, gap, distance)
    return distance if code == _RAW_DISTANCE else profile(code, order, distance, load(parameters[0]))


@compiled_loop
def _evaluate(
    rows: Floats,
    centres: Floats,
    parameters: Floats,
    l1: bool,
    code: int,
    order: int,
    weights: Floats | None,
    out: Floats,
    scratch: Floats | None,
) -> None:
    """Add the weighted sums to `out`; without weights, fill it with the values. Each way compiles apart."""
    for first in range(0, len(rows), _ROWS_TOGETHER):
        for block in range(len(centres)):
            for row in range(first, min(first + _ROWS_TOGETHER, len(rows))):
                values = _activate(rows[row], centres[block], parameters[block], l1, code, order)
                if scratch is not None:
                    _store_some(out[row, block * WIDTH :], values, scratch)
                if weights is not None:
                    for target in range(out.shape[1]):
                        out[row, target] += total(values * load(weights[block, target]))


@compiled_loop
def _from_products(
    rows: Floats,
    centres: Floats,
    parameters: Floats,
    code: int,
    order: int,
    row_squares: Floats,
    centre_squares: Floats,
    matrix: Floats,
    scratch: Floats,
) -> None:
    """Replace each x·c by G at ‖x‖² + ‖c‖² − 2 x·c. A block where that cancels is summed directly."""
    for row in range(len(rows)):
        for block in range(len(centres)):
            cells = matrix[row, block * WIDTH :]
            squares = load(centre_squares[block, 0]) + row_squares[row]
            distance = squares - 2.0 * _load_some(cells, scratch)
            if distance <= _CANCELLED * squares:
                distance = _activate(rows[row], centres[block], parameters[block], False, _RAW_DISTANCE, 0)
            if code != _RAW_DISTANCE:
                distance = profile(code, order, distance, load(parameters[block, 0]))
            _store_some(cells, distance, scratch)


@inline
def _load_some(cells: Floats, scratch: Floats) -> Vector:
    """Up to 64 numbers. Spare lanes repeat the last, as they do in blocks."""
    if len(cells) >= WIDTH:
        return load(cells)
    for lane in range(WIDTH):
        scratch[lane] = cells[min(lane, len(cells) - 1)]
    return load(scratch)


@inline
def _store_some(cells: Floats, values: Vector, scratch: Floats) -> None:
    if len(cells) >= WIDTH:
        store(cells, values)
    else:
        store(scratch, values)
        for lane in range(len(cells)):
            cells[lane] = scratch[lane]
