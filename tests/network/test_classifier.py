import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_moons
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

from somrbf import RBFClassifier

MEANS = np.array([[0, 0], [2, 0], [0, 2.0]])


def blobs(rows, seed):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    return MEANS[labels] + random.normal(size=(rows, 2)), labels


@pytest.mark.parametrize("centres", ["all", "kmeans", "svm"])
def test_probabilities_are_nearly_as_good_as_the_true_ones(centres):
    X, y = blobs(3000, seed=1)
    truth = softmax(-((X[:, None] - MEANS) ** 2).sum(axis=2) / 2, axis=1)
    model = RBFClassifier(centres=centres, random_state=0).fit(*blobs(500, seed=0))
    assert log_loss(y, model.predict_proba(X)) < 1.15 * log_loss(y, truth)


def test_it_learns_a_curved_boundary():
    model = RBFClassifier().fit(*make_moons(200, noise=0.1, random_state=0))
    assert model.score(*make_moons(500, noise=0.1, random_state=1)) > 0.98


def test_labels_that_cannot_be_predicted_get_their_share():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 4)), random.uniform(size=300) < 0.2
    assert RBFClassifier().fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.03)


def test_it_follows_the_conventions_of_scikit_learn():
    check_estimator(RBFClassifier(), on_skip=None)
