import naive_networks as naive
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture
from sklearn.utils.estimator_checks import check_estimator

from somrbf import SOM, BayesianSOM
from somrbf.projection.bayesian_som import _learn
from somrbf.synthetic.manifolds import double_swiss_roll


def projected_roll(seed):
    rows = double_swiss_roll(np.random.default_rng(seed).uniform(-10, 10, (1000, 2)))
    return SOM((100, 100), epochs=300, radius_decay=0.99, init="random", random_state=seed).fit_transform(
        rows
    )


def stretched_clusters(seed):
    random = np.random.default_rng(seed)
    parts = [
        random.normal(size=(size, 3)) @ random.normal(size=(3, 3)) + random.normal(0, 6, 3)
        for size in random.integers(100, 500, 6)
    ]
    return np.concatenate(parts)


def test_the_kernel_follows_the_plain_rules():
    random = np.random.default_rng(0)
    rows, rates = random.normal(size=(150, 3)), np.linspace(0.05, 0.01, 150)
    means, priors, neighbours = (
        rows[:4] / 2,
        np.full(4, 0.25),
        np.abs(np.subtract.outer(*[range(4)] * 2)) <= 1,
    )
    covariances = np.tile(2 * np.eye(3), (4, 1, 1))
    expected = naive.bayesian_som(rows, rates, neighbours, means, covariances, priors)
    precisions, log_roots = np.linalg.inv(covariances), -np.linalg.slogdet(covariances)[1] / 2
    _learn(
        rows,
        np.arange(150),
        rates,
        neighbours,
        means,
        precisions,
        log_roots,
        priors,
        np.empty((4, 3)),
        *np.empty((2, 4)),
    )
    for ours, plain in zip((means, np.linalg.inv(precisions), priors), expected, strict=True):
        assert_allclose(ours, plain, atol=1e-6)


def shortfall(model, rows):
    return GaussianMixture(model.n_nodes, random_state=0).fit(rows).score(rows) - model.score(rows)


@pytest.mark.parametrize("seed", range(4))
def test_twenty_nodes_stay_alive_on_the_papers_map_with_a_likelihood_near_gaussian_mixtures(seed):
    rows = projected_roll(seed)
    ours = BayesianSOM(20, random_state=seed).fit(rows)
    assert np.bincount(ours.predict(rows), minlength=20).min() >= 10
    assert shortfall(ours, rows) < 0.05


def test_stretched_clusters_are_usually_fitted_as_well_as_by_gaussian_mixture():
    # Either method can end in a local optimum, so one sample would prove little.
    samples = map(stretched_clusters, range(9))
    assert np.median([shortfall(BayesianSOM(6, random_state=0).fit(rows), rows) for rows in samples]) < 0.03


def test_its_density_is_that_of_its_mixture():
    rows = stretched_clusters(0)
    ours = BayesianSOM(4, random_state=0).fit(rows)
    nodes = zip(ours.priors_, ours.means_, ours.covariances_, strict=True)
    assert_allclose(
        np.exp(ours.score_samples(rows)), sum(p * multivariate_normal(m, c).pdf(rows) for p, m, c in nodes)
    )


def test_it_follows_the_conventions_of_scikit_learn():
    check_estimator(BayesianSOM(3), on_skip=None)
