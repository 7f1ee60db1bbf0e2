"""Searching a saved model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from scipy.stats import norm
from table_models import model_of_noise, saved_model

from somrbf import InputError
from somrbf.design.goal import Goal
from somrbf.design.optimum import Optimiser
from somrbf.reports.optimum import optimum_report

FREE = dict(zip("ab", np.random.default_rng(0).random((2, 200)), strict=True))


def best(saved, count=1, anywhere=False, confidence=0.5, **wishes):
    goal = Goal.parse(wishes, saved.space.names, saved.model.targets)
    return Optimiser(saved, goal, anywhere, confidence).best(count, 0)


def test_distinct_designs_come_best_first():
    saved = saved_model(
        lambda a, b: {"y": (a - 0.2) ** 2 * (a - 0.8) ** 2 * 100 + (b - 0.5) ** 2 + a / 100}, FREE
    )
    designs = best(saved, 3, minimize=["y"])
    assert_allclose(designs[:2], [[0.2, 0.5], [0.8, 0.5]], atol=2e-3)
    assert pdist(designs).min() > 0.14


def test_constraints_bind_and_confidence_adds_a_margin():
    saved = saved_model(lambda a, b: {"y": a + b, "cost": a**2 + b**2}, FREE, error=0.1)
    wishes = {"maximize": ["y"], "constraint": ["cost <= 0.72"]}
    assert_allclose(best(saved, **wishes), [[0.6, 0.6]], atol=2e-3)
    assert_allclose((best(saved, confidence=0.975, **wishes) ** 2).sum(), 0.72 - 0.196, atol=1e-3)
    with pytest.raises(InputError, match='predicted to keep "cost <= -1"'):
        best(saved, maximize=["y"], constraint=["cost <= -1"])


def test_the_chance_of_a_range_is_that_of_one_error():
    saved = saved_model(lambda a, b: {"y": a + b}, FREE, error=0.1)
    goal = Goal.parse({"constraint": ["0.9 <= y", "2 * y <= 2.2"]}, ["a", "b"], ["y"])
    chances = Optimiser(saved, goal).chance_feasible(np.array([[0.5, 0.5], [0.5, 0.8]]))
    assert_allclose(chances, [norm.cdf(1) - norm.cdf(-1), norm.cdf(-2) - norm.cdf(-4)], rtol=5e-3)


def test_inputs_can_be_fixed_bounded_stepped_and_chosen():
    inputs = FREE | {"kind": ["p", "q", "r", "p"] * 50, "n": np.arange(200) % 7}

    def function(a, b, p, q, r, n):
        return {"y": a + b + q + 2 * r - (n - 3.3) ** 2}

    saved = saved_model(
        function, inputs, "b = { low = 0.1, high = 0.4 }\nkind = { choices = ['Q', 'p'] }", ["A = 0.5"]
    )
    assert saved.table(best(saved, maximize=["y"])).to_pylist() == [{"a": 0.5, "b": 0.4, "kind": "Q", "n": 3}]
    for fixed, cause in [
        ("kind=s", 'It knows "p", "q", "r"'),
        ("c=1", 'no column "c"'),
        ("a", "--fix takes"),
        ("a=x", '"x"'),
    ]:
        with pytest.raises(InputError, match=cause):
            saved_model(function, inputs, fixed=[fixed])


def test_shares_go_on_adding_up():
    shares = dict(zip("abc", np.random.default_rng(0).dirichlet([2, 2, 2], 200).T, strict=True))
    saved = saved_model(lambda a, b, c: {"y": a + b + c - (a - 0.5) ** 2 - (b - 0.3) ** 2}, shares)
    designs = best(saved, 3, maximize=["y"])
    assert_allclose(designs.sum(axis=1), 1, atol=1e-8)
    assert_allclose(designs[0], [0.5, 0.3, 0.2], atol=2e-3)
    assert best(saved, anywhere=True, maximize=["y"]).sum() > 2


def test_inputs_that_vary_together_along_a_curve_stay_on_it():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 200)
    saved = saved_model(
        lambda x, y, b: {"z": x + y + b}, {"x": np.cos(angle), "y": np.sin(angle), "b": FREE["b"]}
    )
    [(x, y, b)] = best(saved, maximize=["z"])
    assert_allclose([np.hypot(x, y), x + y, b], [1, np.sqrt(2), 1], rtol=0.03)


def test_the_front_is_found_from_end_to_end_also_where_it_is_concave():
    saved = saved_model(lambda a, b: {"f": a, "g": 1 - a**2 + (b - 0.5) ** 2}, FREE)
    a, b = best(saved, 8, minimize=["f", "g"]).T
    assert_allclose(b, np.full(8, 0.5), atol=0.02)
    assert a[0] < 0.02 and a[-1] > 0.98 and np.diff(a).max() < 0.3


def test_the_best_design_of_a_model_of_noise_comes_with_a_caution():
    def verdict(saved):
        goal = Goal.parse({"minimize": ["y"]}, saved.space.names, saved.model.targets)
        values = np.array([[0.5, 0.5]])
        return " ".join(optimum_report(Optimiser(saved, goal), values, saved.table(values)).verdict)

    assert "no pattern in y" in verdict(model_of_noise())
    assert "no pattern" not in verdict(saved_model(lambda a, b: {"y": a + b}, FREE, error=0.4))
