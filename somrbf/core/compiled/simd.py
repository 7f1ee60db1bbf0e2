"""A SIMD vector of 64 lanes, as a numba type.

Compiled loops use the ordinary operators on vectors, with scalars mixed in freely, and LLVM emits the
processor's vector instructions. A comparison gives a 64-bit mask with one bit per lane. Each lane rounds
exactly as scalar code does.

This is the only file that uses numba's low-level extension API, and llvmlite.
"""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model
from numpy.typing import DTypeLike

from somrbf.core.arrays import Floats

WIDTH = 64
CACHE_LINE = 64

# Loops call an intrinsic without its first parameter, which numba's own annotations do not say.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


def aligned(shape: tuple[int, ...], dtype: DTypeLike, fill: float = 0.0) -> Floats:
    """An array that starts on a cache line. Loads that straddle two lines take twice as long."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    array = memory[start : start + size].view(dtype).reshape(shape)
    array.fill(fill)
    return array


def to_blocks(points: Floats) -> Floats:
    """Lay (points, columns) out as (blocks, columns, lanes). Spare lanes repeat the last point."""
    count, columns = points.shape
    blocks = aligned((-(-count // WIDTH), columns, WIDTH), points.dtype)
    order = np.minimum(np.arange(len(blocks) * WIDTH), count - 1).reshape(-1, WIDTH)
    blocks[:] = points[order].transpose(0, 2, 1)
    return blocks


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")

    if TYPE_CHECKING:
        # In compiled loops only; see `_define`.
        def __add__(self, other: "Vector | float") -> "Vector": ...
        def __mul__(self, other: "Vector | float") -> "Vector": ...
        def __rsub__(self, other: float) -> "Vector": ...


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Vector) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), WIDTH))


def _vector(element: Any) -> Any:
    return ir.VectorType(element, WIDTH)


def _indices(values: Any) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(values)), list(values))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any, lanes: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    scalar = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(_vector(scalar.type)(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _indices([0] * WIDTH))


def _address(context: Any, builder: Any, row: Any, kind: Any) -> Any:
    data = context.make_array(kind)(context, builder, row).data
    return builder.bitcast(data, context.get_value_type(Vector(kind.dtype)).as_pointer())


@intrinsic
def load(typing: Any, row: Any) -> Any:
    """A vector from the start of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, values[0], row), align=1)

    return Vector(row.dtype)(row), generate


@intrinsic
def store(typing: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[1], _address(context, builder, values[0], row), align=1)

    return types.none(row, lanes), generate


@intrinsic
def filled(typing: Any, like: Any, scalar: Any) -> Any:
    """One number in every lane, in the precision of an array or of other lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[1], scalar, signature.return_type)

    return Vector(like.dtype)(like, scalar), generate


def _lanewise(emit: Callable[..., Any], left: Any, right: Any, result: Any = None) -> Any:
    lanes = left if isinstance(left, Vector) else right

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = (_as_lanes(context, builder, *pair, lanes) for pair in zip(values, (left, right), strict=True))
        return emit(builder, a, b)

    return (result or lanes)(left, right), generate


def _define(symbols: list[Any], emit: Callable[..., Any], result: Any = None) -> None:
    operation = intrinsic(lambda typing, left, right: _lanewise(emit, left, right, result))

    def choose(left: Any, right: Any) -> Any:
        if isinstance(left, Vector) or isinstance(right, Vector):
            return _calls(operation)
        return None

    for symbol in symbols:
        overload(symbol, jit_options={"forceinline": True})(choose)


def _calls(operation: Any) -> Any:
    def call(left: Any, right: Any) -> Any:
        return operation(left, right)

    return call


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.bitcast(builder.fcmp_ordered(sign, a, b), ir.IntType(WIDTH))


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


_define([operator.add, operator.iadd], ir.IRBuilder.fadd)
_define([operator.sub, operator.isub], ir.IRBuilder.fsub)
_define([operator.mul, operator.imul], ir.IRBuilder.fmul)
_define([operator.truediv], ir.IRBuilder.fdiv)
_define([operator.le], _comparison("<="), types.uint64)
_define([operator.eq], _comparison("=="), types.uint64)


@intrinsic
def minimum(typing: Any, left: Any, right: Any) -> Any:
    return _lanewise(_smaller, left, right)


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    return _lanewise(_larger, left, right)


@intrinsic
def keep(typing: Any, mask: Any, lanes: Any) -> Any:
    """The lanes whose bit is set, and zero in the others."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.bitcast(values[0], _vector(ir.IntType(1)))
        return builder.select(chosen, values[1], values[1].type(None))

    return lanes(types.uint64, lanes), generate


@intrinsic
def first_lane(typing: Any, mask: Any) -> Any:
    """The lowest set bit of a mask that has one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(1))

    return types.int64(types.uint64), generate


def _reduction(emit: Callable[..., Any]) -> Any:
    def define(typing: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            vector = values[0]
            while (half := vector.type.count // 2) > 0:
                halves = (_indices(range(start, start + half)) for start in (0, half))
                vector = emit(builder, *(builder.shuffle_vector(vector, vector, part) for part in halves))
            return builder.extract_element(vector, ir.IntType(32)(0))

        return lanes.dtype(lanes), generate

    return intrinsic(define)


lowest = _reduction(_smaller)
highest = _reduction(_larger)
total = _reduction(ir.IRBuilder.fadd)


def _call_llvm(name: str, lanes: Vector, *operands: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [_as_lanes(context, builder, *pair, lanes) for pair in zip(values, operands, strict=True)]
        shape = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
        symbol = f"llvm.{name}.v{WIDTH}f{lanes.dtype.bitwidth}"
        return builder.call(builder.module.declare_intrinsic(symbol, fnty=shape), vectors)

    return lanes(*operands), generate


@intrinsic
def sqrt(typing: Any, lanes: Any) -> Any:
    return _call_llvm("sqrt", lanes, lanes)


@intrinsic
def absolute(typing: Any, lanes: Any) -> Any:
    return _call_llvm("fabs", lanes, lanes)


@intrinsic
def floor(typing: Any, lanes: Any) -> Any:
    return _call_llvm("floor", lanes, lanes)


@intrinsic
def multiply_add(typing: Any, lanes: Any, factor: Any, term: Any) -> Any:
    """lanes × factor + term, in one instruction and one rounding where the processor can."""
    return _call_llvm("fmuladd", lanes, lanes, factor, term)


def _float_layout(lanes: Vector) -> tuple[Any, Any, Any]:
    """The integer vector as wide as the lanes, and the place and bias of their exponent field."""
    limits = np.finfo(str(lanes.dtype))
    integers = _vector(ir.IntType(limits.bits))
    return integers, integers(int(limits.nmant)), integers(int(limits.maxexp) - 1)


@intrinsic
def power_of_two(typing: Any, lanes: Any) -> Any:
    """2 to the power of each lane, which holds a whole number in the range of normal exponents."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers, place, _ = _float_layout(lanes)
        limits, floats = np.finfo(str(lanes.dtype)), values[0].type
        # Beside so large a number, the lane's value and the exponent's bias stand in the lowest bits.
        shifted = builder.fadd(values[0], floats(2.0**limits.nmant + limits.maxexp - 1))
        return builder.bitcast(builder.shl(builder.bitcast(shifted, integers), place), floats)

    return lanes(lanes), generate


@intrinsic
def binary_exponent(typing: Any, lanes: Any) -> Any:
    """floor(log2) of each positive, normal lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers, place, bias = _float_layout(lanes)
        whole = builder.sub(builder.lshr(builder.bitcast(values[0], integers), place), bias)
        return builder.sitofp(builder.trunc(whole, _vector(ir.IntType(32))), values[0].type)

    return lanes(lanes), generate
