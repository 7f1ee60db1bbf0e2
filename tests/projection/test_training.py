import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from somrbf import SOM
from somrbf.projection.lookup import find_winners, winners_by_tiles
from somrbf.projection.products import ProductSearch
from somrbf.projection.tiles import tile_nodes, to_tiles

shapes = st.sampled_from([(1,), (5,), (150,), (3, 2), (10, 10), (17, 9), (1, 70), (5, 6, 7), (3, 4, 3, 5)])
columns = st.sampled_from([1, 3, 16, 37])
dtypes = st.sampled_from([np.float64, np.float32])
radii = st.sampled_from([0.5, 1.0, 2.0, 2.7, 5.0, 1000.0])
seeds = st.integers(0, 1000)


def draw(seed, shape, width, dtype=np.float64, ties=False, rows=30):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows + np.prod(shape), width))
    values = (values.round() if ties else values).astype(dtype)
    return values[:rows], values[rows:]


def trained(rows, start, shape, epochs, radius, decay, **settings):
    som = SOM(shape, init=start, epochs=epochs, radius=radius, radius_decay=decay, shuffle=False, **settings)
    return som.fit(rows).prototypes_


@given(seeds, shapes, columns, dtypes, radii, st.booleans())
def test_online_training_equals_the_plain_loop_bit_for_bit(seed, shape, width, dtype, radius, ties):
    job = (*draw(seed, shape, width, dtype, ties), shape, 20, radius, 0.6)
    np.testing.assert_array_equal(trained(*job), naive.online_som(*job), strict=True)


def test_a_map_of_more_than_64_tiles_equals_the_plain_loop():
    job = (*draw(0, (75, 70), 3), (75, 70), 12, 14.0, 0.6)
    np.testing.assert_array_equal(trained(*job), naive.online_som(*job))


@given(seeds, shapes, columns, dtypes, radii)
def test_a_gaussian_neighbourhood_follows_the_plain_loop(seed, shape, width, dtype, radius):
    job = (*draw(seed, shape, width, dtype, rows=10), shape, 2, radius, 0.5)
    expected = naive.online_som(*job, neighbourhood="gaussian")
    np.testing.assert_allclose(
        trained(*job, neighbourhood="gaussian"), expected, atol=100 * np.finfo(dtype).eps
    )


@given(seeds, shapes, columns, dtypes, radii, st.sampled_from(["bubble", "gaussian"]))
def test_a_batch_epoch_gives_each_node_its_neighbourhood_mean(seed, shape, width, dtype, radius, kind):
    job = (*draw(seed, shape, width, dtype), shape, 1, radius, 0.5)
    prototypes = trained(*job, neighbourhood=kind, algorithm="batch")
    assert prototypes.dtype == dtype
    np.testing.assert_allclose(prototypes, naive.batch_som(*job, kind), atol=100 * np.finfo(dtype).eps)


def test_batch_epochs_follow_the_plain_loop_on_a_large_map():
    job = (*draw(0, (70, 66), 40, rows=400), (70, 66), 2, 30.0, 0.3)
    prototypes = trained(*job, neighbourhood="gaussian", algorithm="batch")
    np.testing.assert_allclose(prototypes, naive.batch_som(*job, "gaussian"), atol=1e-12)


@given(seeds, shapes, columns, dtypes, st.booleans(), st.sampled_from([0, 1e4]), st.sampled_from([1, 1e9]))
def test_every_lookup_finds_the_first_nearest_node(seed, shape, width, dtype, ties, offset, far):
    rows, prototypes = draw(seed, shape, width, dtype, ties, rows=130)
    rows[:5] *= far
    rows, prototypes = rows + offset, prototypes + offset
    tiles, expected = to_tiles(prototypes, tile_nodes(shape)), naive.winners(rows, prototypes)
    np.testing.assert_array_equal(winners_by_tiles(rows, tiles)[0], expected)
    np.testing.assert_array_equal(ProductSearch(prototypes).winners(rows), expected)
    np.testing.assert_array_equal(find_winners(rows, ProductSearch(prototypes), tiles), expected)


@given(
    seeds,
    st.sampled_from([1, 30, 64, 150]),
    st.sampled_from([1, 5, 70]),
    st.booleans(),
    st.sampled_from([0, 1e3, 1e18]),
    st.sampled_from([1, 35]),
)
def test_a_product_finds_the_nearest_points_beside_far_ones(seed, width, count, ties, far, strays):
    rows, points = draw(seed, (70,), width, ties=ties)
    points[:strays] += far
    rows[:3] = points[:3] + 1e-7
    distances, indices = ProductSearch(points).nearest(rows, count)
    every = np.linalg.norm(rows[:, None] - points, axis=2)
    np.testing.assert_allclose(distances, np.sort(every)[:, :count], rtol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(every, indices, 1), rtol=1e-12)
    assert all(len(set(each)) == count for each in indices)
    np.testing.assert_array_equal(ProductSearch(points).winners(rows), naive.winners(rows, points))


@pytest.mark.parametrize("algorithm", ["online", "batch"])
def test_the_thread_count_changes_nothing(algorithm, monkeypatch):
    rows, results = draw(0, (1,), 30, rows=800)[0], []
    monkeypatch.setattr("somrbf.core.threads._WORK_PER_CHUNK", 200_000)
    monkeypatch.setattr("somrbf.core.threads._NUMBERS_PER_CHUNK", 50_000)
    for threads in (1, 3):
        monkeypatch.setattr("somrbf.core.threads.thread_count", lambda threads=threads: threads)
        som = SOM((30, 30), epochs=2, algorithm=algorithm, interpolate=True, random_state=0).fit(rows)
        results.append((som.prototypes_, som.transform(rows)))
    np.testing.assert_equal(*results)


def test_threaded_lookups_leave_the_blas_limit_as_it_was():
    rows = draw(0, (1,), 64, rows=2000)[0]
    som = SOM((100, 100), init="random", epochs=0, interpolate=True, random_state=0).fit(rows)
    before = threadpool_info()
    som.winners(rows)
    som.transform(rows)
    assert threadpool_info() == before
