import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from somrbf import InputError, intrinsic_dimension
from somrbf.core.plugins import Plugin
from somrbf.synthetic.functions import PAPER_FUNCTIONS
from somrbf.synthetic.manifolds import MANIFOLDS, double_swiss_roll, embed
from somrbf.synthetic.sampling import Sampling, draw

LATENT = np.random.default_rng(0).uniform(-10, 10, (200_000, 2))
MEAN_SQUARES = [6215, 883, 27.6, 8.23, 7.99, 4.26, 33.4, 35.8, 166.6, 1]
VARIANCES = [1774, 627, 5.26, 8.22, 7.99, 1.85, 8.44, 4.67, 166.6, 0]


def sampling(**changes):
    return Sampling(Plugin("torus"), [Plugin("linear")], **{"rows": 500, "test_rows": 50} | changes)


def test_the_ten_functions_have_their_known_moments():
    values = np.array([function(LATENT) for function in PAPER_FUNCTIONS.values()])
    assert_allclose((values**2).mean(axis=1), MEAN_SQUARES, rtol=0.015)
    assert_allclose(values.var(axis=1), VARIANCES, rtol=0.015)


def test_the_papers_roll_lies_on_a_sphere_away_from_its_centre():
    outer = LATENT[np.hypot(*LATENT.T) > 5]
    assert_allclose(np.linalg.norm(double_swiss_roll(outer), axis=1), 10 * np.sqrt(2 / 5))
    assert not double_swiss_roll(np.zeros((1, 2))).any()


@pytest.mark.parametrize("manifold", MANIFOLDS)
def test_each_manifold_is_a_surface_in_any_number_of_columns(manifold):
    assert round(intrinsic_dimension(embed(manifold, LATENT[:5000], 15))) == 2


def test_more_columns_keep_the_distances():
    assert_allclose(pdist(embed("s_curve", LATENT[:50], 12)), pdist(embed("s_curve", LATENT[:50], None)))


def test_noise_and_missing_labels_change_nothing_else():
    clean, noisy = draw(sampling(), 3), draw(sampling(noise=0.1, target_noise=2, labels=400), 3)
    assert (noisy.inputs.train - clean.inputs.train).std() == pytest.approx(0.1, rel=0.1)
    assert (noisy.labels.train - clean.labels.train)[:400].std() == pytest.approx(2, rel=0.1)
    assert noisy.labels.labelled.sum() == 400
    assert_array_equal(noisy.labels.test, clean.labels.test)
    assert_array_equal(draw(sampling(rows=20), 3).inputs.test, clean.inputs.test)


@pytest.mark.parametrize(
    ("changes", "message"), [({"columns": 2}, "at least 3 columns"), ({"dimension": 3}, "has 2 dimensions")]
)
def test_an_impossible_manifold_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        draw(sampling(**changes), 0)
