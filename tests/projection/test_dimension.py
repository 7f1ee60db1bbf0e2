import numpy as np
import pandas as pd
import pytest

from somrbf import InputError, intrinsic_dimension
from somrbf.projection.dimension import METHODS


def curved(dimension, rows=1500, seed=0):
    random = np.random.default_rng(seed)
    return np.sin(
        random.uniform(-1, 1, (rows, dimension)) @ random.normal(size=(dimension, 50)) + np.arange(50)
    )


@pytest.mark.parametrize("dimension", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize("copies", [1, 3])
def test_the_default_finds_curved_manifolds(dimension, noise, copies):
    rows = curved(dimension) + np.random.default_rng(1).normal(0, noise, (1500, 50))
    assert round(intrinsic_dimension(np.repeat(rows, copies, axis=0))) == dimension


@pytest.mark.parametrize("dimension", [1, 2, 3, 4])
def test_the_default_sees_through_repeated_measurements(dimension):
    rows = np.repeat(curved(dimension), 3, axis=0) + np.random.default_rng(1).normal(0, 0.03, (4500, 50))
    assert round(intrinsic_dimension(rows)) == dimension


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_every_method_finds_a_flat_box_in_any_units(method, dimension):
    random = np.random.default_rng(dimension)
    rows = (
        random.uniform(0, [1, 0.85, 0.7], (2000, 3))[:, :dimension]
        @ np.linalg.qr(random.normal(size=(8, 8)))[0][:dimension]
    )
    estimate = intrinsic_dimension(rows, method)
    assert round(estimate) == dimension
    assert intrinsic_dimension(1e9 * rows + 1e10, method) == pytest.approx(estimate)


@pytest.mark.parametrize("method", METHODS)
def test_degenerate_tables_get_a_bounded_estimate(method):
    assert intrinsic_dimension(np.ones((9, 3)), method) == 0
    assert intrinsic_dimension([[0, 0], [1, 1]], method) == 1
    for rows in (np.eye(3), np.eye(40), np.indices((9, 9)).reshape(2, -1).T):
        assert 0 < intrinsic_dimension(rows, method) <= rows.shape[1]


def test_faces_vary_in_about_three_ways(shared):
    faces = pd.read_parquet(shared / "data/clean/isomap_faces.parquet").drop(columns="target")
    assert 2.5 < intrinsic_dimension(faces) < 4.5


def test_an_unknown_method_lists_the_known():
    with pytest.raises(InputError, match="twonn"):
        intrinsic_dimension(np.eye(4), "guess")
