import runpy
from pathlib import Path

from sklearn.neighbors import KNeighborsRegressor

rates = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "calibration.py"))["rates"]


def neighbours(seed):
    return KNeighborsRegressor()


def test_on_folds_the_corrected_test_keeps_its_level_and_the_plain_one_does_not():
    _, corrected, plain = rates(neighbours, advantage=0, trials=150)
    assert corrected <= 0.06 and plain > 0.15


def test_the_corrected_test_finds_a_clear_difference():
    assert rates(neighbours, advantage=0.5, trials=30)[1] > 0.8
