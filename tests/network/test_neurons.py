import naive_networks as naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import xlogy
from threadpoolctl import threadpool_limits

from somrbf.network.basis import FAMILIES, Basis
from somrbf.network.neurons import Neurons, weight_blocks


@given(
    st.sampled_from(list(FAMILIES)),
    st.integers(1, 70),
    st.integers(1, 140),
    st.sampled_from([1, 2, 7, 70]),
    st.integers(0, 99),
)
def test_matrix_and_fused_sum_match_the_formulas(kernel, rows, centres, columns, seed):
    random = np.random.default_rng(seed)
    X, C = random.normal(size=(rows, columns)), random.normal(size=(centres, columns))
    X[0] = C[0]
    widths, weights = random.uniform(0.1, 3, centres), random.normal(size=(centres, 2))
    neurons, expected = Neurons(Basis.of(kernel), C, widths), naive.activations(kernel, X, C, widths)
    assert_allclose(neurons.activations(X), expected, rtol=1e-12, atol=1e-14)
    allowed = 1e-13 * (1 + np.abs(expected).sum(axis=1).max())
    assert_allclose(
        neurons.weighted_sums(X, weight_blocks(weights)), expected @ weights, rtol=0, atol=allowed
    )


def test_short_distances_in_wide_rows_keep_their_digits():
    random = np.random.default_rng(0)
    centres = 1e6 + random.normal(size=(100, 80))
    rows = centres + random.normal(0, np.geomspace(1e-9, 1, 100)[:, None], centres.shape)
    values = Neurons(Basis("linear"), centres, np.ones(100)).activations(rows)
    assert_allclose(values, naive.activations("linear", rows, centres, 1), rtol=1e-12)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_splines_of_any_order_have_the_sign_of_the_method(order):
    r = np.geomspace(1e-20, 1e20, 300)[:, None]
    for kernel, magnitude in (("thin_plate", xlogy(r ** (2 * order), r)), ("linear", r ** (2 * order + 1))):
        values = Neurons(Basis.of(kernel, order), np.zeros((1, 1)), np.ones(1)).activations(r)
        assert_allclose(values, (-1) ** (order + 1) * magnitude, rtol=1e-13)


def test_exp_is_accurate_until_it_is_negligible_and_then_zero():
    r = np.linspace(0, 2000, 20_001)[:, None]
    values = Neurons(Basis("l1_exponential"), np.zeros((1, 1)), np.ones(1)).activations(r)
    assert_allclose(values, np.exp(-r), rtol=1e-15, atol=2e-100)
    assert values[-1] == 0


def test_sums_are_the_same_on_any_number_of_threads():
    random = np.random.default_rng(0)
    neurons = Neurons(Basis(), random.normal(size=(900, 4)), np.ones(900))
    X, weights = random.normal(size=(5000, 4)), weight_blocks(random.normal(size=(900, 1)))
    with threadpool_limits(1):
        alone = neurons.weighted_sums(X, weights)
    with threadpool_limits(3):
        assert_array_equal(neurons.weighted_sums(X, weights), alone)
