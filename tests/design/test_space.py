"""Spaces, constraints and first designs."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.spatial.distance import cdist, pdist

from somrbf import InputError
from somrbf.design.constraints import parse_constraints
from somrbf.design.domain import Domain
from somrbf.design.first_runs import fill_space
from somrbf.design.space import Space, parse_space

MIXED = """
thickness = { low = 0.5, high = 4.0 }
flow = { low = 1e-3, high = 10.0, log = true }
ribs = { low = 2, high = 9, step = 1 }
alloy = { choices = ["6061", "7075"] }
load = { value = 1200 }
modulus = { mean = 69e9, sd = 2e9 }
gap = { low = 0.1, high = 0.45, step = 0.1 }
"""


def space_of(lines):
    return parse_space(f"[inputs]\n{lines}".encode(), "space.toml")


def domain_of(lines, *texts):
    space = space_of(lines)
    return Domain(space, tuple(parse_constraints(texts, space.names)))


def design(domain, count, earlier=None):
    return fill_space(domain, count, np.random.default_rng(0), earlier)


def test_a_first_design_has_a_run_in_each_stratum_of_each_kind_of_input():
    domain = domain_of(MIXED)
    runs = {name: column.to_pylist() for name, column in domain.space.columns(design(domain, 16)).items()}
    shares = [
        (np.array(runs["thickness"]) - 0.5) / 3.5,
        (np.log10(runs["flow"]) + 3) / 4,
        stats.norm.cdf(runs["modulus"], 69e9, 2e9),
    ]
    assert (np.sort(16 * np.array(shares)).astype(int) == np.arange(16)).all()
    assert sorted(runs["ribs"]) == sorted([*range(2, 10)] * 2)
    assert sorted(runs["gap"]) == sorted([0.1, 0.2, 0.3, 0.4] * 4)
    assert runs["alloy"].count("6061") == runs["alloy"].count("7075") == 8
    assert set(runs["load"]) == {1200}


def test_more_runs_go_between_the_earlier_ones():
    earlier = np.random.default_rng(1).random((30, 2)) * [0.5, 1]
    new = design(Domain(Space.of_bounds([(0, 1)] * 2)), 6, earlier)
    assert cdist(new, earlier).min() > 0.2
    assert pdist(new).min() > 0.2


def test_a_small_grid_is_run_once_and_no_more():
    runs = design(domain_of("a = { low = 1, high = 3, step = 1 }\nb = { choices = ['x', 'y'] }"), 10)
    assert sorted(map(tuple, runs)) == list(product([1, 2, 3], [0, 1]))


def test_a_design_keeps_sums_and_limits():
    lines = """
        a = { low = 0, high = 1 }
        b = { low = 0.01, high = 1, log = true }
        c = { low = 0, high = 1, step = 0.1 }
    """
    a, b, c = design(domain_of(lines, "a + b + c = 1", "a >= 2 * b"), 20).T
    assert_allclose(a + b + c, np.ones(20), atol=1e-11)
    assert (a >= 2 * b).all() and b.min() >= 0.01 and np.ptp(c) > 0.8
    assert_allclose(c, c.round(1), atol=0)
    with pytest.raises(InputError, match="No design within"):
        domain_of(lines, "a + b >= 2.5").check()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cost <= 40", [({"cost": 1}, -np.inf, 40)]),
        ("2*a - b/4 + 1 >= COST - 1e1", [({"a": 2, "b": -0.25, "cost": -1}, -11, np.inf)]),
        ("1 < a ≤ 2", [({"a": -1}, -np.inf, -1), ({"a": 1}, -np.inf, 2)]),
        ("Water (kg/m3) + 3 a = -5", [({"Water (kg/m3)": 1, "a": 3}, -5, -5)]),
        ("a-b - 'a' >= 0", [({"a-b": 1, "a": -1}, 0, np.inf)]),
    ],
)
def test_constraints_are_read_as_written(text, expected):
    found = parse_constraints([text], ["a", "b", "cost", "Water (kg/m3)", "a-b"])
    assert [(each.weights, each.low, each.high) for each in found] == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cots <= 4", 'Did you mean "cost"'),
        ("a * cost <= 4", "not linear"),
        ("1 / a <= 4", "not linear"),
        ("a ** 2 <= 4", "not linear"),
        ("a <=", "lacks a term"),
        ("a + cost", "compares nothing"),
        ("a / 0 <= 1", "limits no column"),
        ("a <= open('made', 'w')", "is no input or output"),
    ],
)
def test_any_other_text_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_constraints([text], ["a", "cost"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a = { low = 1, hihg = 2 }", '"a" in space.toml.*Did you mean "high"'),
        ("a = { low = 2, high = 1 }", "high must be above low"),
        ("a = { low = 0, high = 1, log = true }", "low is 0, but must be a number, above 0"),
        ("a = { low = 0, high = inf }", "high is inf"),
        ("a = { low = '0', high = 1 }", "low is '0'"),
        ("a = { choices = ['x', 'X'] }", "given twice"),
        ("a = [0, 1]", "give { low, high }"),
        ("a = {", "not valid TOML"),
        ("", "There are 0 inputs"),
    ],
)
def test_a_wrong_space_is_explained(line, cause):
    with pytest.raises(InputError, match=cause):
        space_of(line)
