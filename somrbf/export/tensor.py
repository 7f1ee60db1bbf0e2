"""ONNX values with numpy's operators, so that an exported formula reads as the model's own does.

It keeps to operators that ONNX Runtime has in float64, and that emx-onnx-cgen turns into C.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import spox.opset.ai.onnx.v19 as op
from spox import Var


def _binary(operator: Callable[[Var, Var], Var], swapped: bool = False) -> Callable[[Any, Any], "Tensor"]:
    def apply(own: Any, other: Any) -> "Tensor":
        operands = tensor(own).var, tensor(other).var
        return Tensor(operator(*operands[:: -1 if swapped else 1]))

    return apply


def _unary(operator: Callable[[Var], Var]) -> Callable[["Tensor"], "Tensor"]:
    return lambda own: Tensor(operator(own.var))


def _integers(values: Any) -> Var:
    return op.const(np.array(values, np.int64))


def _reduction(operator: Callable[..., Var]) -> Callable[..., "Tensor"]:
    def apply(own: "Tensor", axis: int, keepdims: bool = False) -> "Tensor":
        return Tensor(operator(own.var, _integers([axis]), keepdims=int(keepdims)))

    return apply


class Tensor:
    """A value in a graph. Its first axis is the rows."""

    __array_ufunc__ = None  # So that an array on the left hands the operation over.

    def __init__(self, var: Var) -> None:
        self.var = var

    __add__, __radd__ = _binary(op.add), _binary(op.add, swapped=True)
    __sub__, __rsub__ = _binary(op.sub), _binary(op.sub, swapped=True)
    __mul__, __rmul__ = _binary(op.mul), _binary(op.mul, swapped=True)
    __truediv__, __rtruediv__ = _binary(op.div), _binary(op.div, swapped=True)
    __matmul__, __pow__ = _binary(op.matmul), _binary(op.pow)
    __lt__, __gt__, __or__ = _binary(op.less), _binary(op.greater), _binary(op.or_)
    __neg__, __abs__ = _unary(op.neg), _unary(op.abs)
    exp, log, sqrt, sin, tanh = map(_unary, (op.exp, op.log, op.sqrt, op.sin, op.tanh))
    is_nan = _unary(op.isnan)
    sum, min, max, prod = map(_reduction, (op.reduce_sum, op.reduce_min, op.reduce_max, op.reduce_prod))
    sum_of_squares = _reduction(op.reduce_sum_square)

    def square(self) -> "Tensor":
        return self * self

    def astype(self, dtype: Any) -> "Tensor":
        return Tensor(op.cast(self.var, to=dtype))

    def at_least(self, bound: Any) -> "Tensor":
        return Tensor(op.max([self.var, tensor(bound).var]))

    def at_most(self, bound: Any) -> "Tensor":
        return Tensor(op.min([self.var, tensor(bound).var]))

    def clip(self, low: Any, high: Any) -> "Tensor":
        return self.at_least(low).at_most(high)

    def expand(self, axis: int) -> "Tensor":
        return Tensor(op.unsqueeze(self.var, _integers([axis])))

    def reshape(self, *each_row: int) -> "Tensor":
        return Tensor(op.reshape(self.var, _integers([-1, *each_row])))

    def transpose(self, *order: int) -> "Tensor":
        return Tensor(op.transpose(self.var, perm=order))

    def take(self, places: Any, axis: int) -> "Tensor":
        return Tensor(
            op.gather(self.var, places.var if isinstance(places, Tensor) else _integers(places), axis=axis)
        )

    def argmin(self) -> "Tensor":
        """Along the second axis."""
        return Tensor(op.arg_min(self.var, axis=1, keepdims=0))

    def least(self, count: int) -> tuple["Tensor", "Tensor"]:
        """The least values along the second axis, in rising order, and their places."""
        values, places = op.top_k(self.var, _integers([count]), axis=1, largest=0)
        return Tensor(values), Tensor(places)

    @property
    def shape_of_row(self) -> tuple[Any, ...]:
        return (self.var.unwrap_tensor().shape or ())[1:]


def tensor(value: Any) -> Tensor:
    """Numbers become constants. Infinities become the largest numbers, which C can spell."""
    if isinstance(value, Tensor):
        return value
    array = np.asarray(value)
    return Tensor(op.const(array if array.dtype == bool else np.nan_to_num(array.astype(np.float64))))


def where(condition: Any, these: Any, those: Any) -> Tensor:
    return Tensor(op.where(*(tensor(each).var for each in (condition, these, those))))


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    return Tensor(op.concat([part.var for part in parts], axis=axis))


def stack(parts: Sequence[Tensor], axis: int = 1) -> Tensor:
    return concatenate([part.expand(axis) for part in parts], axis)


def hypot(one: Tensor, other: Tensor) -> Tensor:
    return (one.square() + other.square()).sqrt()


def gaps(rows: Tensor, points: Any) -> Tensor:
    """From (rows, columns) and (points, columns) to (rows, columns, points).

    Distances come from these, since multiplying them out loses the digits that a close fit's weights need.
    """
    return rows.expand(2) - np.asarray(points).T
