"""Cholesky factors and their inverses, in place, on lower triangles in Fortran order.

scipy's Python wrappers hold the GIL, so threads would take turns. These call the same routines directly,
through scipy's Cython interface. Its ABI depends on the build, so each routine's signature is checked first.
"""

import ctypes
import re
from functools import cache
from typing import Any

from numba.extending import get_cython_function_address
from scipy import LowLevelCallable
from scipy.linalg import cython_blas, cython_lapack

from somrbf.core.arrays import Floats

# LAPACK inverts a triangle at a fraction of the speed of a product, so larger ones are halved.
_SMALL_TRIANGLE = 100
# Each routine's module, and the types that its arguments point to.
_ROUTINES = {
    "dpotrf": (cython_lapack, "char int double int int"),
    "dtrtri": (cython_lapack, "char char int double int int"),
    "dtrmm": (cython_blas, "char char char char int int double double int double int"),
}


@cache
def _routine(name: str) -> Any:
    module, arguments = _ROUTINES[name]
    pointers = [f"{kind} *" for kind in arguments.split()]
    expected = f"void ({', '.join(pointers)})"
    # scipy's name for a double is `d`, to which Cython adds a prefix.
    found = re.sub(r"__pyx_t_\w+_d\b", "double", LowLevelCallable.from_cython(module, name).signature)
    if found != expected:
        raise RuntimeError(f"This scipy's {name} is {found}, not {expected}. Install scipy's own wheel.")
    address = get_cython_function_address(module.__name__, name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(pointers))(address)


def _int(value: int) -> Any:
    return ctypes.byref(ctypes.c_int(value))


def _matrix(matrix: Floats) -> tuple[int, Any]:
    assert matrix.dtype == float and (len(matrix) == 1 or matrix.strides[0] == matrix.itemsize)
    return matrix.ctypes.data, _int(max(len(matrix), matrix.strides[1] // matrix.itemsize))


def _lapack(name: str, flags: list[bytes], matrix: Floats) -> bool:
    failed = ctypes.c_int()
    _routine(name)(*flags, _int(len(matrix)), *_matrix(matrix), ctypes.byref(failed))
    return not failed.value


def decompose(matrix: Floats) -> bool:
    """Turn LLᵀ into L. False if the matrix is not positive definite."""
    return _lapack("dpotrf", [b"L"], matrix)


def multiply(triangle: Floats, matrix: Floats, side: bytes = b"L", factor: float = 1.0) -> Floats:
    """Multiply the matrix by the triangle, from the left or the right."""
    shape, scalar = map(_int, matrix.shape), ctypes.byref(ctypes.c_double(factor))
    _routine("dtrmm")(side, b"L", b"N", b"N", *shape, scalar, *_matrix(triangle), *_matrix(matrix))
    return matrix


def invert(triangle: Floats) -> Floats:
    if len(triangle) <= _SMALL_TRIANGLE:
        _lapack("dtrtri", [b"L", b"N"], triangle)
    else:
        half = len(triangle) // 16 * 8
        multiply(invert(triangle[:half, :half]), triangle[half:, :half], b"R", -1.0)
        multiply(invert(triangle[half:, half:]), triangle[half:, :half])
    return triangle
