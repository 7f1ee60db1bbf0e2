import itertools

import numpy as np
import pyarrow as pa
import pytest
from scipy.signal import lfilter

from somrbf.training.logs import looks_like_a_log

ROWS = 400


def is_log(**columns):
    return looks_like_a_log(pa.table(columns), [name for name in columns if name != "y"], ["y"])


def drifting(seed, memory=0.95):
    return lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=ROWS))


def noise(seed):
    return drifting(seed, memory=0)


def log():
    return {"a": drifting(1), "b": drifting(2), "c": drifting(3), "y": drifting(4)}


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"c": noise(5), "d": noise(6)},
        {"y": np.where(np.arange(ROWS) % 4, np.nan, drifting(4, 0.99))},
        {"a": drifting(1).round(), "b": drifting(2).round(1)},
        {"hours run": np.arange(ROWS) / 6, "pump": np.arange(ROWS) // 50 % 2},
        {"id": np.arange(ROWS)},
        {"a": noise(1), "b": noise(2), "c": noise(3), "time_s": np.arange(ROWS) / 2},
    ],
    ids=["plain", "some noise", "sparse target", "quantised", "counter", "row number", "clock"],
)
def test_a_log_is_one(change):
    assert is_log(**log() | change)


def test_a_shuffled_log_is_none():
    order = np.random.default_rng(0).permutation(ROWS)
    assert not is_log(**{name: values[order] for name, values in log().items()})


@pytest.mark.parametrize("key", ["a", "b", "y"])
@pytest.mark.parametrize("scatter", [0.1, 1])
def test_a_table_that_is_sorted_by_one_column_is_none(key, scatter):
    columns = {"a": noise(1), "b": noise(1) + scatter * noise(2), "y": noise(1) + scatter * noise(3)}
    order = np.argsort(columns[key])
    assert not is_log(**{name: values[order] for name, values in columns.items()})


@pytest.mark.parametrize("jitter", [0, 1e-3])
@pytest.mark.parametrize("levels", [(5, 5, 5), (4, 3, 12), (2, 30, 30)])
def test_a_factorial_design_in_standard_order_is_none(levels, jitter):
    X = np.array(list(itertools.product(*(np.linspace(0, 1, count) for count in levels))))
    a, b, c = (X + jitter * np.random.default_rng(0).normal(size=X.shape)).T
    assert not is_log(a=a, b=b, c=c, y=a + b * b + c / 10)


def test_subjects_in_blocks_are_none():
    subject = np.arange(ROWS) // 20
    columns = {name: noise(at)[subject] + 0.05 * noise(9 + at) for at, name in enumerate("aby")}
    assert not is_log(subject=subject, **columns)


def test_a_sweep_of_one_input_is_none():
    time = np.linspace(0, 9, ROWS)
    assert not is_log(time=time, y=np.sin(time))
