"""A SOM leaves a row's gaps out of its distances and updates."""

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from somrbf import SOM
from somrbf.core.errors import InputError
from somrbf.projection.projector import fit_projection
from somrbf.projection.quality import map_quality


def with_gaps(rows, share=0.3):
    gaps = np.random.default_rng(1).random(rows.shape) < share
    gaps[np.arange(len(rows)), np.arange(len(rows)) % rows.shape[1]] = False
    return np.where(gaps, np.nan, rows)


@pytest.mark.parametrize(("shape", "columns"), [((7,), 2), ((17, 9), 3), ((10, 10), 37)])
def test_both_rules_follow_the_plain_loops(shape, columns):
    rows, start = np.split(np.random.default_rng(0).normal(size=(40 + np.prod(shape), columns)), [40])
    rows, given = with_gaps(rows), {"init": start, "radius": 3, "radius_decay": 0.7, "shuffle": False}
    online = SOM(shape, epochs=20, **given).fit(rows).prototypes_
    assert_array_equal(online, naive.online_som(rows, start, shape, 20, 3, 0.7))
    batch = SOM(shape, epochs=1, algorithm="batch", **given).fit(rows).prototypes_
    assert_allclose(batch, naive.batch_som(rows, start, shape, 1, 3, 0.7), atol=1e-12)


def test_a_row_is_placed_by_the_columns_that_it_has():
    rows = np.random.default_rng(0).normal(size=(300, 40))
    som, some = SOM((9, 9), interpolate=True, random_state=0).fit(rows), with_gaps(rows, 0.03)
    winners = naive.winners(some, som.prototypes_)
    assert_array_equal(som.winners(some), winners)
    filled = np.where(np.isnan(some), som.prototypes_[winners], some)
    assert_array_equal(som.fill_gaps(some), filled)
    assert_array_equal(som.transform(some), som.transform(filled))
    assert map_quality(some, som) == map_quality(filled, som)


@pytest.mark.parametrize("settings", [{}, {"shape": (40, 2)}, {"n_nodes": 50, "init": "random"}], ids=str)
def test_gaps_do_not_pull_the_map_off_a_line(settings):
    line = np.linspace(-1, 1, 400)[:, None] * [1, 20, -3, 4] + 100
    projector = fit_projection(with_gaps(line), SOM(**settings, random_state=0), standardize=True)
    errors = (projector.completed(with_gaps(line)) - line) / line.std(axis=0)
    assert np.sqrt(np.mean(errors**2)) < 0.1  # Means in the gaps give 0.47.
    assert_allclose(1 / projector.scaling.factor, np.nanstd(with_gaps(line), axis=0))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 2], [np.nan, np.nan]], "Row 1"),
        ([[1, np.nan], [2, np.nan]], "Column 1"),
        ([[np.nan, np.inf], [1, 1]], "inf"),
    ],
)
def test_an_empty_row_or_column_is_named_and_infinity_is_no_gap(rows, message):
    with pytest.raises(InputError, match=message):
        SOM().fit(rows)
