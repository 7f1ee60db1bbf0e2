from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose

from somrbf.core.importance import permutation_importance

ROWS = np.random.default_rng(0).normal(0, [1, 3, 1], (20_000, 3))


def model(formula):
    return SimpleNamespace(predict=formula)


def test_a_linear_term_matters_by_twice_its_variance():
    slopes = np.array([[2.0, 0.0], [1.0, -2.0], [0.0, 0.0]])
    before = ROWS.copy()
    found = permutation_importance(model(lambda X: X @ slopes), ROWS, range(3))
    assert_allclose(found, [[8, 0], [18, 72], [0, 0]], rtol=0.05)
    assert (before == ROWS).all()


def test_the_columns_of_one_input_are_shuffled_together():
    twins = ROWS[:, [0, 0]]
    found = permutation_importance(model(lambda X: X[:, 0] - X[:, 1]), twins, [slice(0, 2), 0])
    assert_allclose(found, [0, 2], rtol=0.05)


def test_bounds_discount_what_a_model_does_on_rows_that_cannot_occur():
    twins = np.array([[0.0, 0.0], [1.0, 1.0]])
    wild = model(lambda X: X[:, 0] + 100 * (X[:, 0] - X[:, 1]))
    assert permutation_importance(wild, twins, [0]) == [101**2]
    assert permutation_importance(wild, twins, [0], bounded=True) == [1]
