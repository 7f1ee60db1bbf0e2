"""An exported file answers as the model does, on other rows than the export's own check."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from commands import measurements
from fixtures.make import new_rows, rows
from numpy.testing import assert_allclose

from somrbf import SOM, BayesianSOM, InputError, RBFRegressor, SOMRBFRegressor, export_onnx, load
from somrbf.core.predictor import Constant
from somrbf.flows.cli import main
from somrbf.flows.fit import fit
from somrbf.model.corrected import Corrected
from somrbf.network.basis import FAMILIES
from somrbf.projection.embeddings import make_projection
from somrbf.training.catalogue import SAVED_MODELS

pytestmark = pytest.mark.usefixtures("home")
FIXTURES = Path(__file__).parents[1] / "fixtures"


def run(feeds, file="model.onnx"):
    session = onnxruntime.InferenceSession(file)
    return dict(zip((each.name for each in session.get_outputs()), session.run(None, feeds), strict=True))


def assert_agrees(model):
    X = new_rows()[:16]
    export_onnx(model, "model.onnx")
    found = run({"X": X.to_numpy()})
    assert found["prediction"].dtype == np.float64
    assert_allclose(found["prediction"], model.predict(X), atol=1e-6, rtol=1e-6)
    return found, X


@pytest.mark.parametrize(
    "settings",
    [*({"kernel": kernel} for kernel in FAMILIES), {"degree": 2}, {"output": "average", "centres": "kmeans"}],
    ids=str,
)
def test_each_kernel_and_form(settings):
    X, y = rows(50, 0)
    assert_agrees(RBFRegressor(**settings, smoothing=1e-6, random_state=0).fit(X, np.c_[y, y**2]))


@pytest.mark.parametrize(
    ("projection", "fade"),
    [
        (SOM((6, 5)), False),
        (SOM((6, 5), interpolate=True), True),
        (BayesianSOM(6), False),
        (make_projection("pca", 2, 0), 0.1),
        (make_projection("isomap", 2, 0), 0.02),
    ],
    ids=str,
)
def test_each_projection(projection, fade):
    assert_agrees(SOMRBFRegressor(projection, fade=fade, random_state=0).fit(*rows(60, 0)))


@pytest.mark.parametrize(
    "name",
    [
        *(f"format-1/auto-{name}" for name in ("bounded", "cells", "few-labels", "replicated", "skewed")),
        *(f"format-2/auto-{name}" for name in ("curve", "grid", "overload", "peak", "power-law")),
    ],
)
def test_each_part_of_auto_with_its_intervals(name):
    model = load(FIXTURES / name)
    found, X = assert_agrees(model)
    assert_allclose(
        [found["prediction_lower"], found["prediction_upper"]],
        model.predict_interval(X),
        atol=1e-5,
        rtol=1e-5,
    )


@pytest.mark.parametrize("name", SAVED_MODELS)
def test_every_model_that_a_fit_can_save(name, server, capsys):
    measurements(60).to_csv("runs.csv", index=False)
    folder = fit(table="runs.csv", target="yield", model=name, folds=2, missing="-200").folder
    assert main(["export", folder, "--out", "model.onnx", "--coverage", "0.8"]) == 0
    assert "holds training rows" in capsys.readouterr().out
    new = measurements(40, seed=5).drop(columns="yield")
    new.loc[:1, "heat"], new.loc[2:4, "alloy"], new.loc[5, "flow"] = (
        [np.nan, -200],
        ["", "tin", new.alloy[9].upper()],
        9,
    )
    found = run({name: np.array(new[name], object if name == "alloy" else float) for name in new})
    expected = load(folder).columns(new.replace("", None), coverage=0.8)
    assert set(found) == set(expected) - {"prediction_flag"}
    # Where weights nearly cancel, Python's own answer depends on the inputs' last digits.
    nudged = load(folder).predict(new.assign(flow=new.flow * (1 + 1e-15)).replace("", None))
    allowed = max(1e-6, 10 * np.abs(nudged - expected["prediction"]).max())
    for output, values in found.items():
        assert_allclose(values, expected[output], atol=allowed, rtol=1e-6, err_msg=output)


def test_names_units_and_ranges_are_in_the_metadata():
    export_onnx(load(FIXTURES / "format-2/table-typed"), "model.onnx")
    (entry,) = onnx.load("model.onnx").metadata_props
    about = json.loads(entry.value)
    assert [each["name"] for each in about["targets"]] == ["y", "z"] and about["coverage"] == 0.9
    assert about["inputs"][0] | {"low": -1, "high": 1} == {
        "name": "a",
        "column": "a",
        "kind": "number",
        "unit": "mm",
        "low": -1,
        "high": 1,
    }
    assert about["inputs"][3]["labels"] == ["x", "y"]


@pytest.mark.parametrize("count", [0, 1, 1024, 2500])
def test_any_number_of_rows_goes_through_in_batches(count):
    X, y = rows(20, 0)
    model, new = RBFRegressor("cubic").fit(X.to_numpy(), y), rows(2500, 1)[0].to_numpy()
    export_onnx(model, "model.onnx")
    assert_allclose(run({"X": new[:count]})["prediction"], model.predict(new)[:count], atol=1e-9)


def test_a_file_that_disagrees_is_not_written_and_no_other_file_is_replaced():
    @dataclass(frozen=True)
    class Shifted(Constant):
        def predict(self, X):
            return super().predict(X) + 1

    model = load(FIXTURES / "format-2/table-mean")
    with pytest.raises(InputError, match="differs from Python"):
        export_onnx(replace(model, predictor=Shifted(model.predictor.levels)), "model.onnx")
    assert not Path("model.onnx").exists()
    Path("mine.onnx").write_text("mine")
    with pytest.raises(InputError, match="no earlier export"):
        export_onnx(model, "mine.onnx")
    export_onnx(model, "model.onnx")
    export_onnx(model, "model.onnx", consumer="fmu")
    feeds = {name: np.zeros(1, np.float32) for name in ("a", "b", "c", "kind")}
    assert run(feeds)["prediction"] == pytest.approx(model.predictor.levels)


def test_what_predicts_nothing_is_refused():
    with pytest.raises(InputError, match="cannot be exported"):
        export_onnx(load(FIXTURES / "format-2" / "som"), "model.onnx")


def test_a_date_is_given_in_days(server):
    day = pd.date_range("2026-01-01", periods=40)
    pd.DataFrame({"day": day, "y": np.arange(40.0)}).to_csv("log.csv", index=False)
    export_onnx(load(fit(table="log.csv", target="y", model="ridge").folder), "model.onnx")
    days = (day[[7]] - pd.Timestamp("1970-01-01")).days.to_numpy(float)
    assert run({"day": days})["prediction"] == pytest.approx(7, abs=0.01)


def test_lagged_inputs_are_columns_of_their_own_and_a_jobs_correction_is_kept():
    model = load(FIXTURES / "format-2/table-lags")
    model = replace(model, predictor=Corrected(model.predictor, Constant(np.array([5.0]))))
    export_onnx(model, "model.onnx")
    table = rows(30, 3)[0].assign(kind="x", t=np.arange(30) / 2)
    encoded = model.encode(table)
    numbers = np.where(encoded.filled, np.nan, encoded.values)
    feeds = dict(zip(encoded.inputs, numbers.T.copy(), strict=True)) | {"kind": np.array(table.kind, object)}
    assert_allclose(run(feeds)["prediction"], model.predict(table), atol=1e-5)
