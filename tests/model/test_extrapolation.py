from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from somrbf.evaluation.calibration import Calibration
from somrbf.model.encoding import fit_encoding
from somrbf.model.known_region import KnownRegion
from somrbf.model.table_model import TableModel

NORMAL_95TH = 1.645


class Formula:
    """2 × load + speed + 3 for steel; `idle` has no effect."""

    def predict(self, X):
        return X @ np.array([[2.0], [1.0], [0.0], [3.0]])


def rows(count, seed):
    random = np.random.default_rng(seed)
    return {
        "load": random.normal(size=count),
        "speed": random.choice([10.0, 20.0, 40.0], count),
        "idle": random.normal(size=count),
        "metal": np.resize(["steel", "steel", "brass"], count),
    }


@pytest.fixture(scope="module")
def model():
    table = pa.table(rows(600, seed=0))
    encoding = replace(fit_encoding(table, table.column_names), targets=("y",))
    known = KnownRegion.of(encoding.encode(table).values)
    return TableModel(
        "formula",
        encoding,
        Formula(),
        (Calibration.normal(0.001),),
        np.array([-np.inf]),
        known,
        np.arange(0),
        [],
    )


def scored(model, **changes):
    columns = model.columns({"load": 0.0, "speed": 20.0, "idle": 0.0, "metal": "steel"} | changes)
    return (columns["prediction_upper"] - columns["prediction"])[0], columns["prediction_flag"][0].as_py()


def test_an_input_that_is_known_or_has_no_effect_widens_nothing(model):
    assert scored(model) == (pytest.approx(0.001), "")
    assert scored(model, speed=20.00001) == (pytest.approx(0.001), "")
    assert scored(model, idle=np.nan) == (pytest.approx(0.001), "idle missing")


def test_intervals_still_hold_when_an_input_is_missing(model):
    new = rows(2000, seed=1)
    truth, columns = model.predict(new), model.columns(new | {"load": np.full(2000, np.nan)})
    inside = (columns["prediction_lower"] <= truth) & (truth <= columns["prediction_upper"])
    assert 0.85 < inside.mean() < 0.95


def test_an_unseen_category_may_be_any_known_one(model):
    assert scored(model, metal="tin")[0] == pytest.approx(NORMAL_95TH * 3 * (2 / 9) ** 0.5, rel=0.1)


def test_a_value_off_the_levels_is_flagged_and_as_doubtful_as_the_way_there(model):
    half, flag = scored(model, speed=24.0)
    assert (half, flag) == (pytest.approx(NORMAL_95TH * 4, rel=1e-3), "speed between its training levels")
    half, flag = scored(model, speed=140.0)
    assert half == pytest.approx(NORMAL_95TH * 100, rel=1e-3)
    assert flag.endswith("speed outside its training range")


def test_codes_for_gaps_apply_to_tables_in_memory_too(model):
    coded = replace(model, missing=["-200", "void"])
    assert scored(coded, load=-200, metal="void") == scored(model, load=np.nan, metal=None)
    assert scored(coded, load=-200)[1] == "load missing"
    lower, upper = coded.predict_interval(pa.table({**rows(5, seed=2), "load": [-200] * 5}))
    assert (upper - lower > 5).all()
