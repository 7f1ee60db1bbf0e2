"""The guard against spoiled rows, and the alarms, on batches whose truth is known."""

from datetime import UTC, datetime

import numpy as np
import pytest

from somrbf.core.scaling import Scaling
from somrbf.jobs.alarms import collapse
from somrbf.jobs.drift import Misses
from somrbf.jobs.forecasts import Forecasts
from somrbf.jobs.history import Record, records_of
from somrbf.jobs.screening import screen

ROWS, TRIALS = 60, 50
LATE = np.arange(ROWS) >= 45


def batches(draw, noise=0.1, trials=TRIALS):
    """`draw(f, X, random)` gives the targets, before their noise, from the old function's values."""
    random, order = np.random.default_rng(0), np.arange(ROWS)
    for _ in range(trials):
        X = random.uniform(-1, 1, (ROWS, 3))
        old = np.sin(3 * X[:, 0]) + X[:, 1] ** 2
        actual = draw(old, X, random) + random.normal(0, noise, ROWS)
        stds = np.full((ROWS, 1), 1.1 * noise)
        yield Forecasts(order, X, order, actual[:, None], old[:, None], 1.645 * stds, stds)


def refused_share(draw, noise=0.1):
    return np.mean([screen(rows).fault is not None for rows in batches(draw, noise)])


@pytest.mark.parametrize(
    ("draw", "noise"),
    [
        pytest.param(lambda f, X, random: random.permutation(f), 0.1, id="shuffled"),
        pytest.param(lambda f, X, random: random.permutation(f), 0.4, id="shuffled and noisy"),
        pytest.param(
            lambda f, X, random: f + random.normal(0, 5, ROWS) * (random.random(ROWS) < 0.2), 0.1, id="wild"
        ),
    ],
)
def test_spoiled_targets_are_refused(draw, noise):
    assert refused_share(draw, noise) >= 0.95


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda f, X, random: f, id="steady"),
        pytest.param(lambda f, X, random: f + 3, id="shifted"),
        pytest.param(lambda f, X, random: f + 3 * LATE, id="shifted late in the batch"),
        pytest.param(lambda f, X, random: -f, id="reversed"),
        pytest.param(lambda f, X, random: 1000 * f, id="other units"),
        pytest.param(lambda f, X, random: f + 2 * X[:, 2], id="a new effect"),
        pytest.param(lambda f, X, random: 0 * f + 5, id="new operating point"),
    ],
)
def test_a_change_in_the_process_is_accepted(draw):
    assert refused_share(draw) <= 0.04


def test_a_single_wild_target_is_set_aside_alone():
    for rows in batches(lambda f, X, random: f + 1e6 * (np.arange(ROWS) == 7), trials=5):
        assert np.flatnonzero((found := screen(rows)).wild).tolist() == [7] and not found.fault


def test_a_collapse_is_told_from_chance():
    def alarms(draw):
        return [collapse(records_of(("y",), 1, rows, None)) is not None for rows in batches(draw, trials=200)]

    assert not any(alarms(lambda f, X, random: f)) and all(alarms(lambda f, X, random: f + 0.4))


def test_runs_of_one_row_add_up_to_a_collapse():
    miss = Record(datetime.now(UTC), "y", 1, 1, rmse=197, stated_rmse=35, bias=197, coverage=0)
    assert not collapse([miss] * 2) and "RMSE 197 against a stated 35" in collapse([miss] * 6)


@pytest.mark.parametrize(("memory", "carried"), [(1, 0), (300, 1)])
def test_a_bias_is_forgotten_as_fast_as_earlier_ones_faded(memory, carried):
    random, times = np.random.default_rng(0), np.arange(300.0)
    X = random.normal(size=(300, 2))
    misses = random.multivariate_normal(0 * times, np.exp(-np.abs(times[:, None] - times) / memory))
    misses[-3:] += np.sign(misses[-1]) * 0.2
    forecast = Misses.of(Scaling.of(X, True), X, times, misses).forecast(30).predict(X).mean()
    assert forecast == pytest.approx(carried * misses[-1], abs=0.3)
