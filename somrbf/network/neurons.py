"""Evaluating a layer of radial neurons, one to each lane of a SIMD vector."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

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


class _Centred(NamedTuple):
    """Centres about their mean, where products with them lose the fewest digits."""

    mean: Floats
    centres: Floats
    square_blocks: Floats


def _squared_lengths(points: Floats) -> Floats:
    return np.einsum("ij,ij->i", points, points)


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
    def _centred(self) -> _Centred:
        mean = self.centres.mean(axis=0)
        centres = self.centres - mean
        return _Centred(mean, centres, to_blocks(_squared_lengths(centres)[:, None]))

    def prefers_product(self, rows: Floats) -> bool:
        return rows.shape[1] >= _PRODUCT_COLUMNS and len(rows) >= _PRODUCT_ROWS and self.basis.code != L1

    def activations(self, rows: Floats) -> Floats:
        """G(‖x − c‖), as (rows, centres)."""
        return self._matrix(rows, self.basis.code)

    def distances(self, rows: Floats) -> Floats:
        """Squared distances, as (rows, centres); L1 distances for the L1 exponential."""
        return self._matrix(rows, _RAW_DISTANCE)

    def _matrix(self, rows: Floats, code: int) -> Floats:
        if self.prefers_product(rows):
            return self._matrix_from_products(rows, code)
        matrix = np.empty((len(rows), len(self)))
        formula = self.basis.code == L1, code, self.basis.order

        def fill(chunk: slice) -> None:
            _evaluate(rows[chunk], *self._blocks, *formula, None, matrix[chunk], np.empty(WIDTH))

        over_rows(fill, len(rows), self._work_per_row)
        return matrix

    def _matrix_from_products(self, rows: Floats, code: int) -> Floats:
        chunks = row_chunks(len(rows), max(self.centres.shape))
        matrix, row_squares = self._products(rows, chunks)
        order, centre_squares = self.basis.order, self._centred.square_blocks

        def convert(chunk: slice) -> None:
            squares = row_squares[chunk], centre_squares
            _from_products(rows[chunk], *self._blocks, code, order, *squares, matrix[chunk], np.empty(WIDTH))

        in_threads(convert, chunks)
        return matrix

    def _products(self, rows: Floats, chunks: list[slice]) -> tuple[Floats, Floats]:
        """x·c as (rows, centres), and ‖x‖², about the centres' mean."""
        mean, centres, _ = self._centred
        if rows is self.centres:
            # BLAS takes half the time for a product that it knows to be symmetric.
            with single_thread():
                return centres @ centres.T, _squared_lengths(centres)
        products, squares = np.empty((len(rows), len(self))), np.empty(len(rows))

        def fill(chunk: slice) -> None:
            centred = rows[chunk] - mean
            np.matmul(centred, centres.T, out=products[chunk])
            squares[chunk] = _squared_lengths(centred)

        in_threads(fill, chunks)
        return products, squares

    def weighted_sums(self, rows: Floats, weights: Floats) -> Floats:
        """Σ w G(‖x − c‖), as (rows, targets), with no matrix. `weights` comes from `weight_blocks`."""
        sums = np.zeros((len(rows), weights.shape[1]))
        formula = self.basis.code == L1, self.basis.code, self.basis.order
        over_rows(
            lambda chunk: _evaluate(rows[chunk], *self._blocks, *formula, weights, sums[chunk], None),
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
    """f(x) = Σ w G(‖x − c‖), or the matrix of G. Each of the two compiles apart.

    Parameters
    ----------
    rows : (rows, columns)
    centres : (blocks, columns, lanes)
    parameters : (blocks, 1, lanes)
        Each neuron's parameter of `profile`.
    l1 : bool
        Whether distances are L1, rather than squared Euclidean.
    code, order : int
        The branch of `profile`, or `_RAW_DISTANCE`, and a spline's order.
    weights : (blocks, targets, lanes) or None
        With weights, the sums are added to `out`.
    out : (rows, targets) with weights, else (rows, centres)
    scratch : (lanes,) or None
        With scratch space, the values of G are stored in `out`.
    """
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
    """Replace each x·c by G at ‖x‖² + ‖c‖² − 2 x·c. A block where that cancels is summed directly.

    Parameters
    ----------
    rows, centres, parameters, code, order
        As for `_evaluate`.
    row_squares : (rows,)
    centre_squares : (blocks, 1, lanes)
    matrix : (rows, centres)
        The products on entry, and G on return. They and the squares are taken about the centres' mean.
    scratch : (lanes,)
    """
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
    """A vector from an array that may be shorter. Spare lanes repeat the last, as they do in blocks."""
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
