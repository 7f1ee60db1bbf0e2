import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import norm

from somrbf.evaluation.calibration import Calibration

benchmark = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))
rates, neighbours = benchmark["rates"], benchmark["Case"]("nearest neighbours")


def test_on_folds_the_corrected_test_keeps_its_level_and_the_plain_one_does_not():
    _, corrected, _, plain = rates(neighbours, advantage=0, trials=150)
    assert corrected <= 0.06 and plain > 0.15


def test_the_corrected_test_finds_a_clear_difference():
    assert rates(neighbours, advantage=0.5, trials=30)[1] > 0.8


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
@pytest.mark.parametrize("count", [8, 200])
def test_a_new_error_falls_inside_at_least_as_often_as_promised(count, coverage):
    random = np.random.default_rng(0)
    factors = [Calibration.of(random.normal(size=count)).factor(coverage) for _ in range(2000)]
    assert coverage - 0.01 < np.mean(2 * norm.cdf(factors) - 1) < coverage + 0.04


def test_few_groups_count_as_few_rows():
    errors = np.random.default_rng(0).normal(size=500)
    assert Calibration.of(errors, units=5).factor(0.9) > 1.5 * Calibration.of(errors).factor(0.9)
