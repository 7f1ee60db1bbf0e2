"""Sobol indices, Shapley effects and tolerances, against closed forms."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import norm, qmc
from table_models import model_of_noise, saved_model

from somrbf import AutoRBFRegressor, sobol_indices
from somrbf.analysis.sensitivity import analyse
from somrbf.design.constraints import parse_constraints
from somrbf.reports.sensitivity import sensitivity_report

CUBE = [(-np.pi, np.pi)] * 3
# Ishigami's partial variances: of the first input, of the second, and of the first with the third.
ONE, TWO, ONE_THREE = (1 + np.pi**4 / 50) ** 2 / 2, 49 / 8, 8 * np.pi**8 / 22_500
FIRST, TOTAL = np.array([[ONE, TWO, 0], [ONE + ONE_THREE, TWO, ONE_THREE]]) / (ONE + TWO + ONE_THREE)


def ishigami(X):
    return np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2


def fitted_to_ishigami(rows):
    X = np.pi * (2 * qmc.LatinHypercube(3, rng=0).random(rows) - 1)
    return AutoRBFRegressor(random_state=0).fit(X, ishigami(X))


def test_a_model_of_ishigami_has_its_indices():
    indices = sobol_indices(fitted_to_ishigami(200), CUBE)
    assert_allclose([indices.first, indices.total], [FIRST, TOTAL], atol=0.02)


def test_sobols_g_has_its_indices():
    a = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])
    parts = 1 / (3 * (1 + a) ** 2)
    whole = np.prod(1 + parts) - 1
    indices = sobol_indices(lambda X: ((np.abs(4 * X - 2) + a) / (1 + a)).prod(axis=1), [(0, 1)] * 8)
    assert_allclose(
        [indices.first, indices.total], [parts / whole, parts / (1 + parts) * (whole + 1) / whole], atol=0.02
    )


def test_intervals_widen_with_the_models_error():
    model = fitted_to_ishigami(40)
    with_error, without = sobol_indices(model, CUBE), sobol_indices(model.predict, CUBE)
    assert (np.ptp(with_error.total_interval, axis=0) > 2 * np.ptp(without.total_interval, axis=0)).all()


def test_a_saved_model_names_the_pair_that_interacts():
    inputs = dict(zip("abc", np.pi * (2 * qmc.Sobol(3, rng=0).random(512).T - 1), strict=True))
    found = analyse(saved_model(lambda *x: {"y": ishigami(np.column_stack(x))}, inputs), [], "auto", 0)
    assert found.method == "sobol"
    assert_allclose([found.indices["first"], found.indices["total"]], [FIRST, TOTAL], atol=0.02)
    assert_allclose(found.interactions["second"], [0, TOTAL[2], 0], atol=0.02)
    assert found.interactions.select(["input", "other"]).to_pylist()[1] == {"input": "a", "other": "c"}


def test_dependent_inputs_get_shapley_effects():
    """For y = a + c, with a and b correlated by ρ, b gets ρ² / 2 of a's variance."""
    covariance = [[1, 0.8, 0], [0.8, 1, 0], [0, 0, 1]]
    inputs = dict(
        zip("abc", qmc.MultivariateNormalQMC(np.zeros(3), covariance, rng=0).random(512).T, strict=True)
    )
    found = analyse(
        saved_model(lambda a, b, c: {"y": a + c}, inputs, "c = { mean = 0, sd = 1 }"), [], "auto", 0
    )
    assert (found.method, found.tied) == ("shapley", ["a", "b"])
    assert_allclose(found.indices["shapley"], [0.34, 0.16, 0.5], atol=0.02)


def test_tolerances_give_a_distribution_and_a_probability_with_the_models_error():
    inputs = dict(zip("ab", np.random.default_rng(0).uniform(0, 10, (2, 100)), strict=True))
    space = "a = { mean = 5, sd = 0.3 }\nb = { mean = 4, sd = 0.2 }"
    limits = parse_constraints(["y <= 14", "12 <= y <= 14"], ["y"])
    exact, rough = (
        analyse(saved_model(lambda a, b: {"y": a + 2 * b}, inputs, space, error=error), limits, "auto", 0)
        for error in (1e-9, 0.2)
    )
    [row], tail = exact.distributions.to_pylist(), norm.sf(2)
    assert_allclose([row["mean"], row["sd"], row["p95"]], [13, 0.5, norm.ppf(0.95, 13, 0.5)], rtol=2e-3)
    assert_allclose(exact.risks["probability"], [tail, 2 * tail, 2 * tail], rtol=0.03)
    assert (
        exact.risks["probability_upper"][0].as_py()
        < 1.05 * tail
        < 2 * tail
        < rough.risks["probability_upper"][0].as_py()
    )


def test_a_model_of_noise_gives_the_risk_of_that_noise_and_no_verdict_to_trust():
    saved = model_of_noise()
    found = analyse(saved, parse_constraints(["y <= 1"], ["y"]), "auto", 0)
    assert found.risks["probability"][0].as_py() < 0.01
    assert_allclose(found.risks["probability_with_noise"], norm.sf(1), atol=0.05)
    verdict = " ".join(sensitivity_report(saved, found).verdict)
    assert "With the noise that the inputs do not explain" in verdict
    assert "more than the scatter of y. For y, even the order and the intervals may be wrong" in verdict
