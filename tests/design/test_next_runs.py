"""Choosing runs: the formulas against sampling, and the search against known optima."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc

from somrbf import InputError, suggest
from somrbf.design.domain import Domain
from somrbf.design.goal import Goal
from somrbf.design.improvement import log_box_improvement, log_shortfall
from somrbf.design.next_runs import model_runs, propose
from somrbf.design.pareto import hypervolume, open_boxes
from somrbf.design.runs import Runs
from somrbf.design.space import Space, Variable
from somrbf.design.suggestions import suggestion_table

SQUARE = [(0, 1), (0, 1)]


def first_runs(count=6, columns=2):
    return qmc.LatinHypercube(columns, rng=0).random(count)


def bowl(X):
    return ((X - [0.7, 0.3]) ** 2).sum(axis=1) + 0.1 * np.sin(3 * (X[:, 0] - 0.7)) ** 2


def searched(function, steps, space=None, **wishes):
    space = space or Space.of_bounds(SQUARE)
    goal = Goal.parse(wishes, space.names, None)
    X = space.from_unit(first_runs(8, len(space)))
    for _ in range(steps):
        runs = Runs(X, function(*X.T), np.zeros(len(X), bool))
        X = np.vstack([X, propose(Domain(space, goal.on_inputs), goal, runs, 1, 0)])
    return X, function(*X.T)


@pytest.mark.parametrize("objectives", [1, 2, 3])
def test_hypervolume_and_its_expected_gain_match_counting(objectives):
    random = np.random.default_rng(objectives)
    losses, reference = random.integers(2, 9, (6, objectives)).astype(float), np.full(objectives, 8.0)
    cells = np.array(list(product(np.arange(-2, 8) + 0.5, repeat=objectives)))
    assert hypervolume(losses, reference) == (cells[:, None] > losses).all(axis=2).any(axis=1).sum()
    mean, std = np.full((1, objectives), 3.0), np.linspace([1.0], [1.5], objectives).T
    draws = mean + std * qmc.MultivariateNormalQMC(np.zeros(objectives), rng=0).random(512)
    gains = [
        hypervolume(np.vstack([losses, each]), reference) - hypervolume(losses, reference) for each in draws
    ]
    found = log_box_improvement(open_boxes(losses, reference), mean, std, [False] * objectives)
    assert_allclose(np.exp(found), np.mean(gains), rtol=0.02)


def test_improvement_is_right_for_a_value_to_hit_and_far_in_the_tail():
    draws = 0.4 + np.random.default_rng(0).normal(size=10**6)
    found = log_box_improvement(np.array([[[-np.inf], [0.5]]]), np.array([[0.4]]), np.ones((1, 1)), [True])
    assert_allclose(np.exp(found), (0.5 - np.abs(draws)).clip(0).mean(), rtol=0.01)
    z = np.array([50.0, 1e6])
    assert_allclose(
        log_shortfall(-z, np.zeros(2), np.ones(2)), -(z**2) / 2 - np.log(z**2 * np.sqrt(2 * np.pi)), rtol=1e-5
    )


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-6), (0.02, 5e-3)])
def test_suggestions_reach_the_minimum(noise, tolerance):
    X, errors = first_runs(), noise * np.random.default_rng(0).normal(size=30)
    while len(X) < 24:
        X = np.vstack([X, suggest(X, bowl(X) + errors[: len(X)], SQUARE)])
    assert bowl(X).min() < tolerance


def test_a_batch_is_diverse_and_is_what_pending_runs_would_lead_to():
    X = first_runs(12)
    batch = suggest(X, bowl(X), SQUARE, n=5)
    assert pdist(batch).min() >= 0.02
    assert_array_equal(suggest(np.vstack([X, batch[:2]]), [*bowl(X), np.nan, np.nan], SQUARE, n=3), batch[2:])


def test_failures_steer_the_search_to_the_edge_of_what_runs():
    def results(X):
        return np.where(X[:, 0] > 0.55, np.inf, bowl(X))

    X = first_runs(10)
    while len(X) < 34:
        X = np.vstack([X, suggest(X, results(X), SQUARE)])
    assert results(X).min() < 1.3 * bowl(np.array([[0.55, 0.3]]))[0]
    assert np.isfinite(results(X[10:])).sum() >= 8


def test_constraints_on_outputs_and_inputs_hold_at_the_optimum():
    X, outputs = searched(
        lambda a, b: {"gain": a + 2 * b, "load": np.exp(4 * (a**2 + b**2))},
        14,
        maximize=["gain"],
        constraint=[f"load <= {np.exp(4 * 0.5)}", "x1 <= x0"],
    )
    feasible = (outputs["load"] <= np.exp(2)) & (X[:, 1] <= X[:, 0])
    assert (X[8:, 1] <= X[8:, 0]).all()
    assert_allclose(outputs["gain"][feasible].max(), 1.5, rtol=0.01)


def test_cheap_runs_inform_the_model_but_are_no_results():
    cheap, costly = first_runs(25), first_runs(3) * 0.4
    X = np.column_stack([np.vstack([cheap, costly]), np.repeat([0, 1], [25, 3])])
    y = np.append(bowl(cheap) - 1, bowl(costly))
    new = suggest(X, y, [*SQUARE, (1, 1)], n=2)
    assert (new[:, 2] == 1).all() and bowl(new[:, :2]).min() < 0.01


def test_a_value_is_hit():
    _, outputs = searched(lambda a, b: {"y": np.exp(a) + b**2}, 6, hit=["y = 2.345"])
    assert np.abs(outputs["y"] - 2.345).min() < 1e-3


def test_steps_choices_and_logarithms_are_searched_together():
    space = Space(
        (Variable("n", 1, 9, step=1), Variable.among("kind", "abc"), Variable("rate", 1e-3, 10, log=True))
    )
    X, outputs = searched(
        lambda n, kind, rate: {"y": (n - 6) ** 2 / 9 + (kind != 1) + np.log10(rate / 0.05) ** 2},
        18,
        space,
        minimize=["y"],
    )
    assert_allclose(X[outputs["y"].argmin()], [6, 1, 0.05], rtol=0.1)
    assert len(np.unique(X, axis=0)) == len(X)


def test_two_objectives_spread_along_their_front():
    _, outputs = searched(
        lambda a, b: {"f": a + (b - 0.5) ** 2, "g": 1 - a + (b - 0.5) ** 2}, 12, minimize=["f", "g"]
    )
    # Twelve even points on the line f + g = 1 would dominate 0.46.
    assert hypervolume(np.column_stack([outputs["f"], outputs["g"]]), np.ones(2)) > 0.43


def test_three_objectives_gain_more_hypervolume_than_as_many_spread_runs():
    corners, reference = np.array([[0.3, 0.3], [0.6, 0.3], [0.45, 0.6]]), np.full(3, 0.4)

    def distances(*columns):
        return dict(zip("abc", cdist(corners, np.column_stack(columns)), strict=True))

    found = searched(distances, 10, minimize=["a", "b", "c"])[1], distances(*first_runs(18).T)
    ours, spread = (hypervolume(np.column_stack([*each.values()]), reference) for each in found)
    assert ours > 1.3 * spread


def test_without_an_objective_runs_go_where_the_model_knows_least():
    X, space = first_runs(25) * [0.5, 1], Space.of_bounds(SQUARE)
    runs = Runs(X, {"y": np.sin(6 * X[:, 0]) * np.cos(4 * X[:, 1])}, np.zeros(25, bool))
    new = propose(Domain(space), Goal(outputs=("y",)), runs, 4, 0)
    assert new[:, 0].min() > 0.55
    assert pdist(new).min() > 0.1


@pytest.mark.parametrize("y", [[], [1.0, 2.0], [3.0] * 6, [np.inf] * 6])
def test_until_a_model_can_be_fitted_runs_fill_the_space(y):
    X = first_runs()[: len(y)]
    new = suggest(X, y, SQUARE, n=3)
    assert min(pdist(new).min(), cdist(new, X).min(initial=1)) > 0.2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bounds": [(0, 1)]}, "these bounds need"),
        ({"bounds": [(1, 0)] * 2}, "lower one first"),
        ({"n": 0}, "n is 0"),
    ],
)
def test_wrong_arguments_are_explained(change, cause):
    with pytest.raises(InputError, match=cause):
        suggest(**{"X": first_runs(), "y": np.arange(6), "bounds": SQUARE} | change)


@pytest.mark.parametrize(("at_random", "chance"), [(True, 0.7), (False, 1.0)])
def test_the_chance_of_finishing_allows_for_crashes_that_strike_anywhere(at_random, chance):
    X, space = first_runs(100), Space.of_bounds(SQUARE)
    failed = np.arange(100) < 30 if at_random else X[:, 0] > 0.7
    runs = Runs(X, {"y": np.where(failed, np.nan, bowl(X))}, failed)
    modelled = model_runs(Domain(space), Goal.parse({"minimize": ["y"]}, space.names, None), runs, 0)
    beside_successes = X[~failed & (X[:, 0] < 0.5)] + 1e-4
    assert_allclose(suggestion_table(modelled, beside_successes)["chance_feasible"], chance, atol=0.1)
