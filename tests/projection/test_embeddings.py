import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn import decomposition
from sklearn.utils.estimator_checks import check_estimator

from somrbf import InputError
from somrbf.projection.embeddings import EMBEDDINGS, LLE, MDS, PCA, PROJECTIONS, Isomap, make_projection
from somrbf.projection.nearest import NearestPoints


@pytest.mark.parametrize("name", EMBEDDINGS)
def test_they_follow_scikit_learn(name):
    check_estimator(make_projection(name), on_skip=None)


def test_pca_agrees_with_scikit_learn(roll):
    np.testing.assert_allclose(
        PCA(2).fit_transform(roll[0]), decomposition.PCA(2).fit_transform(roll[0]), atol=1e-9
    )


def test_mds_has_less_stress_than_pca(roll):
    rows = roll[0][:400]
    mds, pca = (
        np.sum((pdist(kind(2, random_state=0).fit_transform(rows)) - pdist(rows)) ** 2) for kind in (MDS, PCA)
    )
    assert mds < 0.8 * pca


def test_isomap_places_new_rows_at_their_true_distances(roll):
    rows, flat = roll
    positions = Isomap(max_rows=1000, random_state=0).fit(rows[:1200]).transform(rows[1200:])
    assert np.linalg.norm(pdist(positions) - pdist(flat[1200:])) < 0.03 * np.linalg.norm(pdist(flat[1200:]))


def test_lle_orders_new_rows_along_the_roll(roll):
    rows, flat = roll
    positions = LLE(random_state=0).fit(rows[:1200]).transform(rows[1200:])
    fitted = positions @ np.linalg.lstsq(positions, flat[1200:, 0] - flat[:, 0].mean())[0]
    assert spearmanr(fitted, flat[1200:, 0]).statistic > 0.98


@pytest.mark.parametrize("name", PROJECTIONS)
def test_each_finds_the_dimension_and_the_distance_from_a_sheet(sheet, name):
    rows, axes = sheet
    projection = make_projection(name, random_state=0).fit(rows)
    assert projection.n_dimensions_ == 2
    np.testing.assert_allclose(projection.distance_from_manifold(rows + 0.5 * axes[3]), 0.5, atol=0.02)


@pytest.mark.parametrize("name", PROJECTIONS)
def test_separate_clusters_of_repeated_rows_stay_apart(name):
    labels = np.repeat(np.arange(3), 60)
    rows = np.random.default_rng(0).normal(size=(180, 4)) + 50 * np.eye(4)[labels]
    positions = make_projection(name, 2, 0).fit(np.repeat(rows, 15, axis=0)).transform(rows)
    assert np.mean(labels[cdist(positions, positions).argsort()[:, 1]] == labels) > 0.97


@pytest.mark.parametrize("name", PROJECTIONS)
@pytest.mark.parametrize("rows", [np.ones((1, 3)), np.ones((20, 3)), np.eye(5), np.arange(30.0)[:, None]])
def test_degenerate_tables_get_finite_positions(name, rows):
    projection = make_projection(name, 2, 0).fit(rows)
    assert np.isfinite(projection.transform(np.r_[rows, rows + 1e6])).all()
    assert np.isfinite(projection.distance_from_manifold(rows + 1)).all()


@pytest.mark.parametrize("columns", [3, 40])
def test_nearest_points_agree_with_all_distances(columns):
    points = np.random.default_rng(0).normal(size=(300, columns)) + 1e6
    distances, indices = NearestPoints(points[50:])(points, 5)
    np.testing.assert_array_equal(indices, cdist(points, points[50:]).argsort()[:, :5])
    np.testing.assert_allclose(distances, np.sort(cdist(points, points[50:]))[:, :5])


def test_an_unknown_name_lists_the_known():
    with pytest.raises(InputError, match="isomap"):
        make_projection("tsne")


def test_pca_loses_no_digits_to_a_large_offset(roll):
    """scikit-learn's does, which is why its slightly faster one is not used."""
    np.testing.assert_allclose(PCA(2).fit_transform(roll[0] + 1e8), PCA(2).fit_transform(roll[0]), atol=1e-5)
