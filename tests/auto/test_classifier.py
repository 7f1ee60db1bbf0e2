"""The classifier's probabilities come true, on classes whose true chances are known."""

import numpy as np
import pytest
from naive_auto import differences
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from somrbf import AutoRBFClassifier, RBFClassifier


def true_chances(X):
    return softmax(3 * np.column_stack([np.sin(2 * X[:, 0]), X[:, 0] * X[:, 1] / 2, 0 * X[:, 0]]), axis=1)


def sample(rows, seed=0, columns=6):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, columns))
    return X, (true_chances(X).cumsum(axis=1) < random.random((rows, 1))).sum(axis=1)


def fitted(X, y, **more):
    return AutoRBFClassifier(random_state=0).fit(X, y, **more)


def gap(model, X):
    return ((model.predict_proba(X) - true_chances(X)) ** 2).sum(axis=1).mean()


def test_it_follows_scikit_learn():
    check_estimator(AutoRBFClassifier(effort=1), on_skip=None)


@pytest.mark.parametrize("rows", [600, 4000])
def test_the_probabilities_and_the_stated_error_come_true_despite_useless_columns(rows):
    model, (new, truth) = fitted(*sample(rows)), sample(5000, seed=1)
    chances = model.predict_proba(new)
    assert gap(model, new) < gap(RBFClassifier().fit(*sample(600)), new) / 2
    assert chances.max(axis=1).mean() == pytest.approx(np.mean(chances.argmax(axis=1) == truth), abs=0.04)
    assert model.held_out_error_ == pytest.approx(
        ((chances - np.eye(3)[truth]) ** 2).sum(axis=1).mean(), rel=0.15
    )


def test_many_columns_and_few_rows_do_not_make_it_too_sure():
    random, stated, realised = np.random.default_rng(0), [], []
    for _ in range(3):
        hidden = random.normal(size=(1150, 20))
        X, y = (
            hidden @ random.normal(size=(20, 20)),
            hidden[:, :3].sum(axis=1) + 0.5 * random.normal(size=1150) > 0,
        )
        model = AutoRBFClassifier(effort=1, random_state=0).fit(X[:150], y[:150])
        stated.append(model.predict_proba(X[150:]).max(axis=1).mean())
        realised.append(model.score(X[150:], y[150:]))
    assert np.mean(stated) < np.mean(realised) + 0.03


def test_a_dozen_rows_of_one_class_among_many_give_no_certainty():
    random = np.random.default_rng(4)
    X = random.normal(size=(2240, 5))
    y = X[:, 0] + 0.7 * X[:, 1] + 0.4 * random.normal(size=2240) > 2
    chances = fitted(X[:240], y[:240]).predict_proba(X[240:])[np.arange(2000), 1 * y[240:]]
    assert -np.log(chances + 1e-300).mean() < 0.13 and chances.min() > 1e-5


def test_labels_that_are_noise_get_their_shares():
    X, labels = sample(300)[0], np.random.default_rng(1).random(300) < 0.3
    chances = fitted(X, labels).predict_proba(sample(1000, seed=2)[0])[:, 1]
    assert np.sqrt(np.mean((chances - 0.3) ** 2)) < 0.07


def test_a_rare_class_in_a_large_table_is_found_and_keeps_its_share():
    X, new = sample(6000, columns=3)[0], sample(20_000, seed=1, columns=3)[0]

    def is_odd(rows):
        return np.hypot(rows[:, 0] - 1, rows[:, 1]) < 0.2

    chances = AutoRBFClassifier(effort=1, random_state=0).fit(X, is_odd(X)).predict_proba(new)[:, 1]
    assert np.mean(chances[is_odd(new)] > 0.5) > 0.7
    assert chances.mean() == pytest.approx(is_odd(new).mean(), rel=0.25)


def test_a_few_settings_that_are_each_tried_many_times_get_their_own_rates():
    corners, rates = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0.1, 0.8, 0.9, 0.3])
    X, y = corners.repeat(200, axis=0), (np.arange(200) < 200 * rates[:, None]).ravel()
    model = fitted(X, y)
    assert_allclose(model.predict_proba(corners)[:, 1], rates, atol=0.02)
    assert_allclose(
        model.model_.gradient(corners + 0.1),
        differences(model.model_.predict, corners + 0.1, 1e-6).mT,
        atol=1e-5,
    )


def test_with_groups_it_does_not_take_a_subjects_own_label_for_a_rule():
    random = np.random.default_rng(0)
    subjects, labels, groups = random.normal(size=(80, 4)), random.integers(2, size=80), np.arange(320) // 8
    model = fitted(subjects[groups] + 0.1 * random.normal(size=(320, 4)), labels[groups], groups=groups)
    assert model.held_out_error_ > 0.35 and model.predict_proba(subjects[40:]).max(axis=1).mean() < 0.72


def test_a_rule_for_whole_subjects_is_learned():
    random, groups = np.random.default_rng(0), np.arange(320) // 8
    subjects = random.normal(size=(540, 4))
    X, labels = subjects[groups] + 0.1 * random.normal(size=(320, 4)), subjects[:, 0] > 0
    assert fitted(X, labels[groups], groups=groups).score(subjects[40:], labels[40:]) > 0.85


def test_a_class_of_one_row_and_a_table_of_one_class_are_fitted():
    X, y = sample(60)
    assert fitted(X, np.r_[y[:-1], 7]).predict_proba(X)[:-1, 3].mean() < 0.05
    assert_array_equal(fitted(X, np.full(60, "ok")).predict_proba(X), np.ones((60, 1)))


def test_the_gradient_matches_differences_and_cores_change_nothing():
    (X, y), new = sample(450, columns=3), sample(20, seed=1, columns=3)[0]
    model = fitted(X, y)
    assert any("cells" in name for name in model.members_)
    smooth = model.model_
    assert_allclose(smooth.gradient(new), differences(smooth.predict, new, 1e-7).mT, atol=1e-5)
    with threadpool_limits(1):
        assert_array_equal(fitted(X, y).predict_proba(new), model.predict_proba(new))
