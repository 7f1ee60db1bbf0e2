"""Hexagons and tori, their plots, and the clusters of a map."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from somrbf import SOM, InputError
from somrbf.projection.clusters import find_clusters, nearest_centre
from somrbf.projection.lattice import Lattice
from somrbf.projection.quality import map_quality

SHAPE = (9, 8)
KINDS = [("hexagonal", False), ("rectangular", True), ("hexagonal", True)]


def distances(topology, toroidal):
    """Between all nodes, from the definition."""
    height = 3**0.5 / 2 if topology == "hexagonal" else 1
    places = np.array([(i + (j % 2 / 2 if height < 1 else 0), j) for i, j in np.ndindex(*SHAPE)])
    steps = np.abs(places[:, None] - places)
    if toroidal:
        steps = np.sin(np.pi * steps / SHAPE) / np.sin(np.pi / np.array(SHAPE))
    return np.linalg.norm(steps * [1, height], axis=2)


@pytest.mark.parametrize("algorithm", ["online", "batch"])
@pytest.mark.parametrize("neighbourhood", ["bubble", "gaussian"])
@pytest.mark.parametrize(("topology", "toroidal"), KINDS)
def test_training_matches_a_plain_loop(topology, toroidal, neighbourhood, algorithm):
    random, apart = np.random.default_rng(0), distances(topology, toroidal)
    rows, start = random.normal(size=(150, 3)), random.normal(size=(72, 3))
    expected = start.copy()
    for radius in 3.1 * 0.7 ** np.arange(4):
        gaussian = np.exp(-2 * (apart / radius) ** 2) * (apart < 1.5 * radius)
        weights = 1.0 * (apart < radius) if neighbourhood == "bubble" else gaussian
        if algorithm == "online":
            for x in rows:
                expected += (
                    0.1 * weights[((expected - x) ** 2).sum(axis=1).argmin(), :, None] * (x - expected)
                )
        else:
            pulls = weights[((expected - rows[:, None]) ** 2).sum(axis=2).argmin(axis=1)]
            moved = pulls.sum(axis=0) > 0
            expected[moved] = (pulls.T @ rows)[moved] / pulls.sum(axis=0)[moved, None]
    settings = {"neighbourhood": neighbourhood, "algorithm": algorithm, "init": start, "shuffle": False}
    som = SOM(SHAPE, topology=topology, toroidal=toroidal, epochs=4, radius=3.1, radius_decay=0.7, **settings)
    assert_allclose(som.fit(rows).prototypes_, expected, atol=1e-9)


@pytest.mark.parametrize(("topology", "neighbours"), [("rectangular", 4), ("hexagonal", 6)])
def test_on_a_torus_every_node_has_all_its_neighbours(topology, neighbours):
    assert set(np.bincount(Lattice(SHAPE, topology, toroidal=True).edges.ravel())) == {neighbours}
    assert np.bincount(Lattice(SHAPE, topology).edges.ravel()).min() == 2


def test_a_ring_closes_around_a_circle():
    turn = np.random.default_rng(0).uniform(0, 2 * np.pi, 300)
    rows = np.column_stack([np.cos(turn), np.sin(turn)])
    som = SOM((20,), toroidal=True, radius=8, random_state=0).fit(rows)
    assert map_quality(rows, som).topographic_error == 0 and som.u_matrix().max() < 0.5


def test_hexagonal_positions_lead_back_to_their_prototypes():
    som = SOM(SHAPE, topology="hexagonal", random_state=0).fit(np.random.default_rng(0).normal(size=(200, 3)))
    assert_allclose(som.inverse_transform(som.nodes_.positions), som.prototypes_, atol=1e-12)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"shape": (4, 4, 4), "topology": "hexagonal"}, "2 dimensions"),
        ({"shape": (4, 5), "topology": "hexagonal", "toroidal": True}, "even"),
        ({"toroidal": True, "interpolate": True}, "jump"),
        ({"topology": "hex"}, "hexagonal"),
    ],
)
def test_impossible_lattices_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        SOM(**settings).fit(np.random.default_rng(0).normal(size=(20, 3)))


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_each_plot_has_a_cell_for_each_node_in_true_proportions(topology):
    X, labels = make_blobs(120, 3, random_state=0)
    som, axes = SOM(SHAPE, topology=topology, random_state=0).fit(X), Figure().subplots(4)
    drawn = som.plot_u_matrix(axes[0]), som.plot_hits(X, axes[1]), som.plot_plane(2, axes[2])
    for ax, values in zip(drawn, (som.u_matrix(), som.hit_counts(X), som.prototypes_[:, 2]), strict=True):
        assert_allclose(ax.collections[0].get_array(), values.ravel())
        assert ax.get_aspect() == 1
    cells = som.plot_labels(X, labels, axes[3]).collections[0].get_array()
    assert np.mean(cells[som.winners(X)] == labels) > 0.95
    assert [each.get_text() for each in axes[3].get_legend().get_texts()] == ["0", "1", "2"]


def clusters_of(X):
    som = SOM((12, 12), random_state=0).fit(X)
    return nearest_centre(X, find_clusters(som.prototypes_, som.hit_counts(X).ravel(), X, None))


@pytest.mark.parametrize("count", [2, 5])
def test_separate_groups_are_found(count):
    X, labels = make_blobs(300, 6, centers=count, random_state=1)
    assert adjusted_rand_score(labels, clusters_of(X)) > 0.95


@pytest.mark.parametrize("columns", [2, 6])
@pytest.mark.parametrize("draw", ["normal", "uniform", "lognormal"])
def test_one_cloud_is_one_cluster(draw, columns):
    assert not clusters_of(getattr(np.random.default_rng(0), draw)(size=(400, columns))).any()
