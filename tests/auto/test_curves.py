"""Many related targets are fitted through their leading components."""

import naive_auto as naive
import numpy as np
import pytest
from numpy.testing import assert_allclose

from somrbf import AutoRBFRegressor

TIMES = np.linspace(0, 3, 120)


def responses(rows, seed):
    X = np.random.default_rng(seed).uniform([1, 0.2, 1], [2, 1, 5], (rows, 3))
    return X, X[:, [2]] * np.exp(-X[:, [1]] * TIMES) * np.sin(X[:, [0]] * TIMES)


def fitted(X, y):
    return AutoRBFRegressor(random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def curves():
    return fitted(*responses(50, 0))


def test_a_curve_takes_few_fits_and_comes_out_close_and_as_smooth_as_it_is(curves):
    X, y = responses(300, 1)
    predicted = curves.predict(X)
    assert len(curves.model_.blends) < 18
    assert np.std(predicted - y) < 0.002 * np.std(y)
    assert np.std(np.diff(predicted, 2)) == pytest.approx(np.std(np.diff(y, 2)), rel=0.05)


def test_its_intervals_hold_and_its_stated_error_is_above_a_typical_rows(curves):
    X, y = responses(300, 1)
    lower, upper = curves.predict_interval(X)
    assert 0.8 < np.mean((lower <= y) & (y <= upper)) < 0.98
    errors = np.sqrt(np.mean((curves.predict(X) - y) ** 2, axis=1))
    assert np.median(errors) < np.sqrt(curves.held_out_error_.mean()) < errors.max()


def test_its_gradient_importances_and_members_are_by_target(curves):
    X = responses(5, 2)[0]
    assert_allclose(curves.gradient(X), naive.differences(curves.predict, X, 1e-3).mT, atol=1e-3)
    assert curves.feature_importances_.min() > 0.05 and len(curves.members_) == len(TIMES)


def test_noise_at_each_point_is_counted_and_averaged_away():
    random, (X, y), (new, truth) = np.random.default_rng(0), responses(80, 0), responses(300, 1)
    model, measured = (
        fitted(X, y + random.normal(0, 0.05, y.shape)),
        truth + random.normal(0, 0.05, truth.shape),
    )
    lower, upper = model.predict_interval(new)
    assert 0.86 < np.mean((lower <= measured) & (measured <= upper)) < 0.95
    assert np.std(model.predict(new) - truth) < 0.03


def test_unrelated_and_partly_missing_targets_stay_separate():
    X, y = responses(60, 0)
    others = np.column_stack([1e6 * np.sin(9 * X[:, 1]), np.where(X[:, 0] > 1.8, np.nan, X[:, 2])])
    together = fitted(X, np.hstack([y, others])).predict(X[:9] + 0.01)
    assert_allclose(together[:, -2:], fitted(X, others).predict(X[:9] + 0.01), rtol=1e-9)
    noise = np.random.default_rng(0).normal(size=(60, 20))
    assert AutoRBFRegressor(1, random_state=0).fit(X, noise).model_.components is None


def test_curves_in_other_units_are_not_neglected():
    (X, y), new = responses(60, 0), responses(200, 1)[0]
    small, small_truth = (1e-9 * np.cos(each[:, [1]] * TIMES) for each in (X, new))
    predicted = fitted(X, np.hstack([y, small])).predict(new)[:, len(TIMES) :]
    assert np.std(predicted - small_truth) < 0.02 * np.std(small_truth)
