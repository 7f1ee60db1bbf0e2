"""Groups and masked arrays, as each estimator receives them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from somrbf import AutoRBFRegressor, InputError, RBFClassifier, RBFRegressor, SOMRBFRegressor
from somrbf.core.validation import group_codes

X = np.random.default_rng(0).uniform(size=(40, 2))
Y = np.sin(3 * X[:, 0]) + X[:, 1]
HIDDEN = np.arange(40) % 5 == 3


@pytest.mark.parametrize(
    "groups",
    [
        ["b", "a", "b"],
        [2.5, 1, 2.5],
        [[7], [3], [7]],
        pd.DataFrame({"site": ["b", "a", "b"]}),
        pd.Series(["b", "a", "b"], dtype="category"),
        pd.Series([7, 3, 7], dtype="Int64"),
        pd.Series([("b", 1), ("a", 1), ("b", 1)]),
        np.array(["2020-02", "2020-01", "2020-02"], "datetime64[ns]"),
        np.ma.array([7, 3, 7]),
    ],
    ids=lambda groups: type(groups).__name__,
)
def test_groups_may_be_any_one_column_of_labels(groups):
    assert group_codes(groups, X[:3]).tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["a", None, "b"], "no value in row 1"),
        (["a", np.nan, "b"], "no value in row 1"),
        ([1, np.nan, 2], "no value in row 1"),
        (pd.Series(["a", None, "b"], dtype="string"), "no value in row 1"),
        (np.array(["2020", "NaT", "2021"], "datetime64[ns]"), "no value in row 1"),
        (np.ma.array([1, 2, 3], mask=[0, 1, 0]), "masked in row 1"),
        (pd.Series(["a", 1, "b"]), "cannot be compared"),
        (np.ones((3, 2)), "one label for each of 3 rows"),
        ([1, 2], "one label for each of 3 rows"),
        ("site", "one label for each of 3 rows"),
    ],
)
def test_unusable_groups_are_named(groups, message):
    with pytest.raises(InputError, match=message):
        group_codes(groups, X[:3])


@pytest.mark.parametrize("kind", [AutoRBFRegressor, SOMRBFRegressor])
def test_a_masked_target_is_a_missing_label(kind):
    masked, gapped = np.ma.array(np.where(HIDDEN, 1e6, Y), mask=HIDDEN), np.where(HIDDEN, np.nan, Y)
    model = kind(random_state=0).fit(X, masked)
    assert_array_equal(model.predict(X), kind(random_state=0).fit(X, gapped).predict(X))
    assert model.score(X, masked) == model.score(X, gapped)


@pytest.mark.parametrize("kind", [RBFRegressor, RBFClassifier])
def test_an_estimator_that_needs_every_label_refuses_a_mask(kind):
    labels = (Y > 1).astype(int)
    with pytest.raises(InputError, match="y is masked in row 3"):
        kind().fit(X, np.ma.array(labels, mask=HIDDEN))
    with pytest.raises(InputError, match="sample_weight is masked in row 3"):
        kind().fit(X, labels, np.ma.array(np.ones(40), mask=HIDDEN))
    assert_array_equal(kind().fit(X, np.ma.array(labels)).predict(X), kind().fit(X, labels).predict(X))
