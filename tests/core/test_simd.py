"""SIMD vectors and their functions, against numpy."""

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp

from somrbf.core.compiled import simd
from somrbf.core.compiled.elementary import exp_of_negative, log
from somrbf.core.compiled.simd import WIDTH, load, store

in_both_precisions = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def lanewise(function, *arrays):
    """A compiled function of one or two vectors, over arrays of whole vectors."""
    unary = len(arrays) == 1
    binary = njit(lambda a, _: function(a)) if unary else function

    @njit
    def loop(left, right, out):
        for start in range(0, len(out), WIDTH):
            store(out[start:], binary(load(left[start:]), load(right[start:])))

    out = np.empty_like(arrays[0])
    loop(arrays[0], arrays[-1], out)
    return out


def numbers(dtype):
    return np.random.default_rng(0).normal(0, 10, (2, 4 * WIDTH)).astype(dtype)


@in_both_precisions
def test_arithmetic_rounds_as_numpys_does(dtype):
    def formula(a, b):
        c = (a + b) * (a - 0.1) / b
        c += 3 * a
        c -= 1.5 / b
        c *= b
        return 0.7 - c

    assert_array_equal(lanewise(njit(formula), *numbers(dtype)), formula(*numbers(dtype)))


@in_both_precisions
@pytest.mark.parametrize("name", ["minimum", "maximum", "absolute", "floor", "sqrt"])
def test_a_function_equals_numpys(name, dtype):
    twin = getattr(np, name)
    arrays = (np.abs(numbers(dtype)) if name == "sqrt" else numbers(dtype))[: twin.nin]
    assert_array_equal(lanewise(getattr(simd, name), *arrays), twin(*arrays))


@in_both_precisions
def test_multiply_add_is_exact_on_whole_numbers(dtype):
    a, b = numbers(dtype).round()
    assert_array_equal(lanewise(njit(lambda a, b: simd.multiply_add(a, b, 3)), a, b), a * b + 3)


@in_both_precisions
def test_a_comparison_gives_a_bit_to_each_lane(dtype):
    a, b = numbers(dtype)
    a[5], a[9] = np.nan, b[9]
    masks = njit(lambda a, b: (load(a) <= load(b), load(a) == load(b)))(a, b)
    assert masks == (sum(2 ** int(lane) for lane in np.flatnonzero((a <= b)[:WIDTH])), 2**9)
    assert_array_equal(lanewise(njit(lambda a, b: simd.keep(a <= b, a)), a, b), np.where(a <= b, a, 0))


@in_both_precisions
def test_reductions_see_every_lane(dtype):
    @njit
    def reduced(row):
        lanes = load(row)
        least = simd.lowest(lanes)
        return least, simd.first_lane(least <= lanes), simd.first_lane(lanes == least), simd.highest(lanes)

    total = njit(lambda row: simd.total(load(row)))
    for shift in range(WIDTH):
        row = np.roll(np.arange(1, WIDTH + 1, dtype=dtype), shift)
        assert reduced(row) == (1, 0, shift, WIDTH)
        assert total(row) == WIDTH * (WIDTH + 1) / 2


@in_both_precisions
def test_powers_of_two_and_exponents_cover_the_normal_range(dtype):
    limits = np.finfo(dtype)
    exponents = np.linspace(limits.minexp, limits.maxexp - 1, WIDTH).round()
    powers = np.ldexp(dtype(1), exponents.astype(int))
    assert_array_equal(lanewise(simd.power_of_two, exponents.astype(dtype)), powers)
    assert_array_equal(lanewise(simd.binary_exponent, powers * dtype(1.99)), exponents)


def test_blocks_are_aligned_and_repeat_the_last_point():
    points = np.arange(140.0).reshape(70, 2)
    blocks = simd.to_blocks(points)
    assert blocks.ctypes.data % simd.CACHE_LINE == 0
    assert_array_equal(blocks.transpose(0, 2, 1).reshape(-1, 2), np.pad(points, ((0, 58), (0, 0)), "edge"))


@pytest.mark.parametrize(("dtype", "least"), [(np.float64, -230), (np.float32, -87)])
def test_exp_is_good_to_a_few_units_in_the_last_place(dtype, least):
    x = np.r_[np.linspace(least, 0, 1000 * WIDTH), -np.geomspace(1e-30, 1, WIDTH)].astype(dtype)
    assert_array_max_ulp(lanewise(exp_of_negative, x), np.exp(x.astype(float)).astype(dtype), 4)


def test_exp_is_one_at_zero_and_zero_where_it_is_negligible():
    x = np.resize([0, -230.001, -1e300, -np.inf], WIDTH)
    assert_array_equal(lanewise(exp_of_negative, x), x == 0)


def test_log_is_good_to_a_few_units_in_the_last_place():
    near_one = 1 + np.outer([-1, 1], np.geomspace(1e-16, 0.5, 10 * WIDTH)).ravel()
    x = np.r_[np.geomspace(1e-300, 1e300, 1000 * WIDTH), np.linspace(0.5, 2, 1000 * WIDTH), near_one]
    assert_array_max_ulp(lanewise(log, x), np.log(x), 4)


def test_log_is_finite_at_zero():
    assert_allclose(lanewise(log, np.zeros(WIDTH)), np.log(1e-300))
