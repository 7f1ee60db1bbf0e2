import pickle

import naive
import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial.distance import pdist
from sklearn.utils.estimator_checks import check_estimator

from somrbf import SOM, InputError


def grid_map(shape, **settings):
    """A map whose prototypes are its own lattice positions, with one more column of zeros."""
    start = np.pad(naive.lattice(shape), ((0, 0), (0, 1)))
    return SOM(shape, init=start, epochs=0, **settings).fit(start)


@pytest.mark.parametrize("settings", [{}, {"algorithm": "batch", "interpolate": True, "epochs": 3}])
def test_it_follows_scikit_learn(settings):
    check_estimator(SOM(**settings), on_skip=None)


def test_defaults_come_from_the_table(sheet):
    som = SOM(random_state=0).fit(sheet[0])
    assert len(som.prototypes_) == pytest.approx(6000, rel=0.02)
    assert som.shape_[0] / som.shape_[1] == pytest.approx(4, rel=0.1)
    assert np.count_nonzero(som.hit_counts(sheet[0])) > 0.95 * 600


def test_the_default_radius_is_a_tenth_of_the_diagonal(sheet):
    assert SOM((100, 100), epochs=0, init="random").fit(sheet[0]).radius_ == pytest.approx(14, abs=0.01)


@pytest.mark.parametrize("init", ["random", "pca", "isomap", "lle", "mds"])
@pytest.mark.parametrize("dimensions", [1, 2, 3, 6])
def test_dimension_and_size_can_be_asked_for(sheet, init, dimensions):
    som = SOM(n_dimensions=dimensions, n_nodes=729, init=init, epochs=2, random_state=0).fit(sheet[0][:200])
    assert som.transform(sheet[0]).shape == (600, dimensions)
    assert len(som.prototypes_) == pytest.approx(729, rel=0.15)


def test_a_start_from_isomap_unrolls_the_roll(roll):
    rows, flat = roll
    positions = SOM(init="isomap", random_state=0).fit_transform(rows)
    assert np.corrcoef(pdist(positions[:300]), pdist(flat[:300]))[0, 1] > 0.98


def test_a_subsample_trains_the_map(sheet):
    som = SOM((10, 10), init="random", epochs=0, max_rows=7, random_state=0).fit(sheet[0])
    assert len(np.unique(som.prototypes_, axis=0)) == 7


@pytest.mark.parametrize("shape", [(30,), (12, 9), (9, 8, 7)])
def test_continuous_positions_and_distances_are_those_of_a_flat_map(shape):
    rows = np.random.default_rng(0).uniform(0, [*(np.array(shape) - 1), 3], (200, len(shape) + 1))
    som = grid_map(shape, interpolate=True)
    inner = rows[((rows[:, :-1] > 2) & (rows[:, :-1] < np.array(shape) - 3)).all(axis=1)]
    assert np.abs(som.transform(inner) - inner[:, :-1]).mean() < 0.1  # winners are 0.25 off
    np.testing.assert_allclose(som.distance_from_manifold(rows), rows[:, -1], atol=0.01)


@pytest.mark.parametrize(
    ("shape", "inside", "at_an_edge"), [((30,), 0.22, 1.4), ((12, 9), 0.2, 0.6), ((9, 8, 8), 0.12, 0.41)]
)
def test_no_continuous_position_errs_more_than_the_manual_says(shape, inside, at_an_edge):
    random, last = np.random.default_rng(0), np.array(shape) - 1
    true = random.uniform(-0.5, last + 0.5, (20_000, len(shape))).clip(0, last)
    heights = random.choice([0, 1, 3, 300], len(true))
    errors = np.abs(grid_map(shape, interpolate=True).transform(np.c_[true, heights]) - true).max(axis=1)
    steps_from_edge = np.minimum(true, last - true).min(axis=1)
    assert errors[steps_from_edge >= 3].max() < inside
    assert errors.max() < at_an_edge


def test_a_row_between_two_folds_is_placed_on_the_nearer():
    out = np.c_[np.arange(30.0), np.zeros(30)]
    hairpin = np.r_[out, out[::-1] + np.array([0, 1.5])]
    som = SOM((60,), init=hairpin, epochs=0, interpolate=True).fit(hairpin)
    np.testing.assert_allclose(som.transform([[10.3, 0.3], [10.3, 1.2]]).ravel(), [10.3, 48.7], atol=0.2)


def test_a_row_beyond_the_edge_is_far_from_the_manifold():
    assert grid_map((12, 9)).distance_from_manifold([[111.0, 4, 0]])[0] == pytest.approx(100, rel=0.05)


def test_continuous_positions_do_not_jump(sheet):
    som = SOM((40, 10), interpolate=True, random_state=0).fit(sheet[0])
    jumps = [
        np.abs(np.diff(som.transform(np.linspace(*sheet[0][:2], steps)), axis=0)).max()
        for steps in (1000, 10_000)
    ]
    assert jumps[1] < jumps[0] / 8


def test_inverse_transform_interpolates_the_prototypes(sheet):
    som = SOM((7, 4, 3), random_state=0).fit(sheet[0])
    positions = np.random.default_rng(0).uniform(-1, 7, (50, 3))
    axes, values = [np.arange(side) for side in som.shape_], som.prototypes_.reshape(7, 4, 3, -1)
    expected = RegularGridInterpolator(axes, values, bounds_error=False, fill_value=None)(positions)
    np.testing.assert_allclose(som.inverse_transform(positions), expected, atol=1e-10)


def test_u_matrix_and_hit_counts():
    som = SOM((2, 3), init=[[0], [1], [3], [10], [11], [15]], epochs=0).fit([[0.0]])
    np.testing.assert_allclose(som.u_matrix(), [[5.5, 13 / 3, 7], [5.5, 5, 8]])
    assert som.hit_counts([[0.1], [-4], [14]]).tolist() == [[2, 0, 0], [0, 0, 1]]


def test_data_frames_and_pickle(sheet):
    frame = pd.DataFrame(sheet[0], columns=list("abcde"))
    som = SOM(n_nodes=100, init="isomap", random_state=0).set_output(transform="pandas").fit(frame)
    positions = som.transform(frame)
    assert list(positions) == ["som0", "som1"]
    assert positions.equals(pickle.loads(pickle.dumps(som)).transform(frame))


@pytest.mark.parametrize(
    "settings",
    [
        {"shape": 5},
        {"shape": ()},
        {"shape": (3, 0)},
        {"shape": (3, 2.5)},
        {"shape": (3, 3), "n_nodes": 10},
        {"shape": (10**6, 10**6)},
        {"n_dimensions": 0},
        {"n_nodes": 0},
        {"epochs": -1},
        {"learning_rate": 0},
        {"radius": np.nan},
        {"radius_decay": 1.1},
        {"neighbourhood": "hat"},
        {"algorithm": None},
        {"init": "zeros"},
        {"init": np.zeros((4, 5))},
        {"init": np.zeros((4, 5)), "shape": (5,)},
        {"init": np.full((4, 5), np.nan), "shape": (4,)},
        {"shuffle": "no"},
        {"max_rows": 0},
    ],
    ids=str,
)
def test_an_impossible_setting_gets_one_line(sheet, settings):
    with pytest.raises(InputError, match=rf"\A.*({next(iter(settings))}|memory).*\Z"):
        SOM(**settings).fit(sheet[0])


@pytest.mark.parametrize(
    "rows",
    [[[1, np.nan]], [[np.inf]], [[1e160], [0]], [[1e-200], [0]], np.float32([[1e20]]), [["a"]], [], [1, 2]],
    ids=str,
)
def test_unusable_rows_get_one_line(rows):
    with pytest.raises(InputError, match=r"\A.+\Z"):
        SOM().fit(rows)
