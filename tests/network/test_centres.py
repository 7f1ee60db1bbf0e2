import naive_networks as naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVR

from somrbf import RBFRegressor
from somrbf.network.support_vectors import prune

X = np.random.default_rng(0).uniform(-3, 3, (400, 2))
Y = np.sin(X[:, 0]) * np.cos(X[:, 1])
PAPER = {"width": "heuristic", "smoothing": 0, "standardize": False, "random_state": 0}


@given(st.integers(0, 999), st.integers(1, 12))
def test_pruning_drops_what_refitting_would(seed, count):
    random = np.random.default_rng(seed)
    design, target = (
        naive.activations("gaussian", X[:60], random.uniform(-3, 3, (14, 2)), 1.0),
        random.normal(size=60),
    )
    assert sorted(prune(design.T @ design, design.T @ target, count)) == naive.prune(design, target, count)


def test_pruning_drops_a_repeated_column_first():
    design = np.random.default_rng(0).normal(size=(30, 4))[:, [0, 1, 2, 3, 3]]
    assert {0, 1, 2} < set(prune(design.T @ design, design.T @ design[:, 3], 4))


def test_svm_centres_are_support_vectors_and_beat_random_rows():
    model = RBFRegressor(centres="svm", **PAPER).fit(X, Y)
    regression = SVR(C=3, epsilon=0.1, gamma=0.5 / model.width_**2, tol=1e-6).fit(X, (Y - Y.mean()) / Y.std())
    misses = np.abs(
        regression.predict(model.centres_)
        - (np.sin(model.centres_[:, 0]) * np.cos(model.centres_[:, 1]) - Y.mean()) / Y.std()
    )
    assert len(model.centres_) == 20
    assert misses.min() > 0.085
    assert model.score(X, Y) > RBFRegressor(centres="random", **PAPER).fit(X, Y).score(X, Y)


def test_a_constant_target_has_no_support_vectors_and_gets_random_rows():
    centres = [
        RBFRegressor(centres=how, **PAPER).fit(X, np.ones(len(X))).centres_ for how in ("svm", "random")
    ]
    assert_allclose(*centres)


def test_a_kmeans_neuron_is_as_wide_as_its_cluster():
    clusters = [X[:50], X[50:100] * [0.5, 3] + [13, 0]]
    model = RBFRegressor(centres="kmeans", n_centres=2, **PAPER).fit(np.concatenate(clusters), Y[:100])
    order = model.centres_[:, 0].argsort()
    assert_allclose(model.centres_[order], [cluster.mean(axis=0) for cluster in clusters])
    gap = np.linalg.norm(np.subtract(*model.centres_))
    assert_allclose(model.width_[order], [gap, pdist(clusters[1]).max()])


@pytest.mark.parametrize("centres", ["random", "kmeans", "svm", "bsom"])
def test_the_count_search_stops_where_one_centre_fewer_would_not_do(centres):
    found = RBFRegressor(centres=centres, n_centres="auto", tolerance=3e-3, random_state=0).fit(X, Y)
    fewer = RBFRegressor(centres=centres, n_centres=len(found.centres_) - 1, random_state=0).fit(X, Y)
    assert found.held_out_error_ <= 3e-3 < fewer.held_out_error_


def test_the_count_search_stops_at_the_noise_and_warns_of_a_tolerance_below_it():
    noisy = Y + np.random.default_rng(1).normal(0, 0.3, len(Y))
    found = RBFRegressor(centres="random", n_centres="auto", random_state=0).fit(X, noisy)
    assert 8 < len(found.centres_) < 60
    assert found.score(X, Y) > 0.9
    with pytest.warns(ConvergenceWarning, match="reaches tolerance"):
        RBFRegressor(centres="random", n_centres="auto", tolerance=1e-4, random_state=0).fit(
            X[:40], noisy[:40]
        )
