"""What the auto model says about its errors comes true, on the designs that engineers bring."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import qmc

from somrbf import AutoRBFRegressor, InputError, RBFRegressor


def fitted(X, y, *more):
    return AutoRBFRegressor(random_state=0).fit(X, y, *more)


def hypercube(rows, columns, seed=0):
    return qmc.LatinHypercube(columns, seed=seed).random(rows)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def covered(model, X, y, coverage=0.9):
    lower, upper = model.predict_interval(X, coverage)
    return np.mean((lower <= y) & (y <= upper))


def divider(X):
    upper, lower, gain, load, bias = (0.5 + 2 * X).T
    return (12 * lower / (upper + lower) * gain + bias) / (gain + 1 / load)


def swirl(X):
    return np.sin(3 * X[:, 0] + X[:, 1]) + np.exp(X[:, 1] * X[:, 2])


@pytest.mark.parametrize(("function", "columns"), [(divider, 5), (swirl, 3)])
def test_a_small_design_without_noise_gets_intervals_that_hold_and_its_true_error(function, columns):
    new, coverages, ratios = hypercube(1000, columns, seed=99), [], []
    for seed in range(8):
        X = hypercube(10 * columns, columns, seed)
        model = fitted(X, function(X))
        coverages.append(covered(model, new, function(new)))
        ratios.append(model.held_out_error_**0.5 / rmse(model, new, function(new)))
    assert 0.82 < np.mean(coverages) < 0.98
    assert 1 / 2 < np.median(ratios) < 2


def test_intervals_widen_beyond_the_training_range():
    new, found = hypercube(1000, 3, seed=99), []
    for seed in range(5):
        X = 0.2 + 0.6 * hypercube(45, 3, seed)
        found.append(covered(fitted(X, swirl(X)), new, swirl(new)))
    assert np.mean(found) > 0.75


def factorial(levels, jitter=0.0):
    X = np.array(list(itertools.product(np.linspace(0, 1, levels), repeat=3)))
    return X + jitter * np.random.default_rng(0).normal(size=X.shape)


@pytest.mark.parametrize("jitter", [0, 0.002])
@pytest.mark.parametrize("levels", [3, 5])
def test_between_the_levels_of_a_factorial_it_beats_a_plain_network_and_its_intervals_hold(levels, jitter):
    X, new = factorial(levels, jitter), hypercube(1000, 3)
    model = fitted(X, swirl(X))
    error = rmse(model, new, swirl(new))
    assert error < 1.1 * rmse(RBFRegressor().fit(X, swirl(X)), new, swirl(new))
    assert covered(model, new, swirl(new)) > 0.75
    assert model.held_out_error_**0.5 > error / 2


def test_rounding_a_factorials_target_changes_little():
    X, new = factorial(5), hypercube(1000, 3)
    exact, rounded = (rmse(fitted(X, y), new, swirl(new)) for y in (swirl(X), swirl(X).round(5)))
    assert rounded == pytest.approx(exact, rel=0.5)


def test_rows_within_clusters_of_settings_get_no_wider_intervals():
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(0, 5, 2600) + random.uniform(-0.1, 0.1, 2600), random.random(2600)])
    y = np.sin(9 * X[:, 0]) + X[:, 1] + 0.01 * random.normal(size=2600)
    assert 0.86 < covered(fitted(X[:600], y[:600]), X[600:], y[600:]) < 0.94


def test_few_rows_still_tell_high_coverages_apart():
    X = hypercube(10, 2)
    model = fitted(X, X[:, 0] + 0.2 * np.random.default_rng(0).normal(size=10) - 5)
    widths = [np.ptp(model.predict_interval([[0.5, 0.5]], each)) for each in (0.9, 0.99, 0.9999)]
    assert 1.4 * widths[0] < widths[1] < widths[2] / 1.5
    with pytest.raises(InputError, match="coverage"):
        model.predict_interval(X, 1)


def test_the_functions_deviation_leaves_out_the_noise_and_matches_its_errors():
    X, new = hypercube(300, 3), hypercube(1000, 3, seed=1)
    model = fitted(X, swirl(X) + 0.1 * np.random.default_rng(0).normal(size=300))
    mean, std = model.predict(new, return_std=True)
    assert_allclose(mean, model.predict(new))
    assert np.median(std) < 0.05 and 0.5 < np.sqrt(np.mean(((mean - swirl(new)) / std) ** 2)) < 2


def test_heavier_rows_are_trusted_more_and_weightless_ones_not_at_all():
    X, new = hypercube(200, 3), hypercube(500, 3, seed=1)
    deviations = np.resize([0.01, 0.5], 200)
    y = swirl(X) + deviations * np.random.default_rng(0).normal(size=200)
    assert rmse(fitted(X, y, deviations**-2), new, swirl(new)) < rmse(fitted(X, y), new, swirl(new)) / 3
    assert_allclose(fitted(X, y, deviations < 0.1).predict(new), fitted(X[::2], y[::2]).predict(new))


@pytest.mark.parametrize("far", [[7], [7, 8]], ids=["a peak", "two neighbours"])
def test_a_far_target_is_reproduced_and_counted_and_spoils_nothing_else(far):
    X, new = hypercube(60, 3), hypercube(500, 3, seed=1)
    X[8] = X[7] + 0.01
    y = swirl(X)
    y[far] += 80
    model = fitted(X, y)
    assert_allclose(model.predict(X[far]), y[far], rtol=0.02)
    assert model.held_out_error_ > 80**2 / 60 / 2
    assert np.median(np.abs(model.predict(new) - swirl(new))) < 0.02


def test_one_overload_does_not_destroy_its_input():
    X, new = hypercube(80, 3), hypercube(500, 3, seed=1)
    y = swirl(X)
    X[5, 0] = 9.9e37
    assert rmse(fitted(X, y), new, swirl(new)) < 0.01


def stress(X):
    return 2000 * X[:, 0] / (X[:, 1] * X[:, 2] ** 2)


def test_a_power_law_over_decades_gets_small_relative_errors_and_extrapolates():
    X, new = 0.1 + 5 * hypercube(50, 3), 0.05 + 10 * hypercube(500, 3, seed=1)
    assert np.quantile(np.abs(fitted(X, stress(X)).predict(new) / stress(new) - 1), 0.95) < 0.01


def test_a_target_that_was_never_negative_stays_so():
    X, new = hypercube(60, 2), 1.4 * hypercube(500, 2, seed=1) - 0.2
    model = fitted(X, (X[:, 0] - X[:, 1] + 0.1 * np.random.default_rng(0).normal(size=60)).clip(0))
    assert model.predict(new).min() >= 0 and model.predict_interval(new, 0.99)[0].min() == 0


@pytest.mark.parametrize("rows", [150, 600])
def test_intervals_hold_where_the_fit_is_exact_to_rounding(rows):
    X = np.random.default_rng(0).random((rows + 1000, 2))
    y = X[:, 0] ** 2 + np.sin(2 * X[:, 0]) * X[:, 1]
    lower, upper = fitted(X[:rows], y[:rows]).predict_interval(X[rows:])
    assert np.median(upper - lower) < 1e-5 and np.mean((lower <= y[rows:]) & (y[rows:] <= upper)) > 0.75
