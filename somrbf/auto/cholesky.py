"""Cholesky factors and their inverses, in place, on lower triangles in Fortran order.

scipy's Python wrappers hold the GIL, so threads would take turns. These call the same routines directly.
"""

import ctypes
from functools import cache
from typing import Any

from numba.extending import get_cython_function_address

from somrbf.core.arrays import Floats

# LAPACK inverts a triangle at a fraction of the speed of a product, so larger ones are halved.
_SMALL_TRIANGLE = 100


@cache
def _routine(library: str, name: str, count: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * count)(address)


def _int(value: int) -> Any:
    return ctypes.byref(ctypes.c_int(value))


def _matrix(matrix: Floats) -> tuple[int, Any]:
    assert matrix.dtype == float and (len(matrix) == 1 or matrix.strides[0] == matrix.itemsize)
    return matrix.ctypes.data, _int(max(len(matrix), matrix.strides[1] // matrix.itemsize))


def _lapack(name: str, flags: list[bytes], matrix: Floats) -> bool:
    failed = ctypes.c_int()
    arguments = *flags, _int(len(matrix)), *_matrix(matrix), ctypes.byref(failed)
    _routine("lapack", name, len(arguments))(*arguments)
    return not failed.value


def decompose(matrix: Floats) -> bool:
    """Turn LLᵀ into L. False if the matrix is not positive definite."""
    return _lapack("dpotrf", [b"L"], matrix)


def multiply(triangle: Floats, matrix: Floats, side: bytes = b"L", factor: float = 1.0) -> Floats:
    """Multiply the matrix by the triangle, from the left or the right."""
    shape, scalar = map(_int, matrix.shape), ctypes.byref(ctypes.c_double(factor))
    _routine("blas", "dtrmm", 11)(
        side, b"L", b"N", b"N", *shape, scalar, *_matrix(triangle), *_matrix(matrix)
    )
    return matrix


def invert(triangle: Floats) -> Floats:
    if len(triangle) <= _SMALL_TRIANGLE:
        _lapack("dtrtri", [b"L", b"N"], triangle)
    else:
        half = len(triangle) // 16 * 8
        multiply(invert(triangle[:half, :half]), triangle[half:, :half], b"R", -1.0)
        multiply(invert(triangle[half:, half:]), triangle[half:, :half])
    return triangle
