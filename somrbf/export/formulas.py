"""The function of each fitted part, as a graph. Other modules here add those of their own classes."""

from functools import singledispatch
from typing import Any

import numpy as np

from somrbf.core.errors import InputError
from somrbf.core.predictor import Constant, SideBySide
from somrbf.core.scaling import Scaling
from somrbf.export.tensor import Tensor, concatenate


@singledispatch
def apply(part: Any, rows: Tensor) -> Tensor:
    """What the part's `predict`, `apply`, `place` or `transform` gives."""
    raise InputError(f"{type(part).__name__} cannot be exported. Export a model of somrbf's own.")


@apply.register
def _(part: Scaling, rows: Tensor) -> Tensor:
    return (rows - part.offset) * part.factor


@apply.register
def _(part: Constant, rows: Tensor) -> Tensor:
    return rows.take([0], 1).clip(0, 0) + part.levels


@apply.register
def _(part: SideBySide, rows: Tensor) -> Tensor:
    return concatenate([apply(each, rows) for each in part.parts], 1).take(np.array(part.order), 1)
