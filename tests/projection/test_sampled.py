"""The sampled rule, which is the default for a compact, flat map."""

import naive
import numpy as np
import pytest

from somrbf import SOM, SOMRBFRegressor
from somrbf.projection.quality import map_quality

random = np.random.default_rng(0)
ROWS = np.sin(random.uniform(-1, 1, (3000, 3)) @ random.normal(size=(3, 60))) + 1e6


@pytest.mark.parametrize(
    ("settings", "rule"),
    [
        ({"shape": (6, 5)}, "sampled"),
        ({"shape": (6, 5), "epochs": 3, "topology": "hexagonal", "neighbourhood": "gaussian"}, "sampled"),
        ({}, "online"),
        ({"shape": (20, 20)}, "online"),
        ({"shape": (30,)}, "online"),
        ({"shape": (6, 5), "radius_decay": 0.99}, "online"),
        ({"shape": (6, 5), "init": "random"}, "online"),
        ({"shape": (6, 5), "shuffle": False}, "online"),
    ],
    ids=str,
)
def test_it_is_the_default_only_for_a_compact_map_with_no_schedule(settings, rule):
    assert SOM(**settings).fit(ROWS[:50]).algorithm_ == rule


def test_the_two_step_regressor_keeps_the_online_rule():
    assert SOMRBFRegressor(SOM((6, 5))).fit(ROWS[:50], ROWS[:50, 0]).projection_.algorithm_ == "online"


def test_on_a_small_narrow_table_it_is_the_batch_rule():
    rows, start = ROWS[:60, :5], ROWS[60:90, :5]
    som = SOM((6, 5), algorithm="sampled", init=start, epochs=4, radius=4, radius_decay=0.8).fit(rows)
    expected = naive.batch_som(rows, start, (6, 5), 4, 4, 0.8, "gaussian")
    np.testing.assert_allclose(som.prototypes_, expected, rtol=1e-13)


@pytest.mark.parametrize("lattice", [{}, {"topology": "hexagonal", "toroidal": True}], ids=str)
def test_its_map_is_as_good_as_that_of_all_rows_and_columns(lattice):
    som = SOM((14, 12), random_state=0, **lattice).fit(ROWS)
    schedule = {"epochs": som.epochs_, "radius": som.radius_, "radius_decay": som.radius_decay_}
    full = SOM((14, 12), algorithm="batch", neighbourhood="gaussian", **schedule, **lattice).fit(ROWS)
    ours, expected = (map_quality(ROWS, each, max_rows=1000) for each in (som, full))
    assert ours.quantisation_error < 1.05 * expected.quantisation_error
    assert ours.topographic_error < expected.topographic_error + 0.05


@pytest.mark.parametrize(
    "rows",
    [np.ones((40, 30)), np.eye(30).repeat(2, 0)[:, ::-1] * 1e140, (ROWS[:99] - 1e6).astype(np.float32)],
)
def test_odd_tables_give_prototypes_within_their_range_and_precision(rows):
    prototypes = SOM((5, 4), random_state=0).fit(rows).prototypes_
    assert prototypes.dtype == rows.dtype and np.abs(prototypes).max() <= 1.5 * np.abs(rows).max()
