"""A user's program, for `make types` to check. It is never run."""

from typing import assert_type

from somrbf import SOM, RBFRegressor, intrinsic_dimension, paired_test
from somrbf import Misspelt as Misspelt  # type: ignore[attr-defined]
from somrbf.core.arrays import Floats

assert_type(RBFRegressor().fit([[0.0]], [0.0]).predict([[0.0]]), Floats)
assert_type(intrinsic_dimension([[0.0]]), float)
assert_type(paired_test([1, 2], [3, 4]).p, float)
SOM(epochs="many")  # type: ignore[arg-type]
