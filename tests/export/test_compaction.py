from pathlib import Path

import naive_auto as naive
import numpy as np
import pyarrow.parquet as pq
import pytest
from commands import measurements
from numpy.testing import assert_allclose

from somrbf import load
from somrbf.export.distillation import gradients
from somrbf.flows.cli import main
from somrbf.flows.fit import fit


def test_the_descent_follows_the_errors_true_slopes():
    random = np.random.default_rng(0)
    values = [random.normal(size=shape) for shape in [(3, 3), (5, 3), (5, 3), (5, 2), (3, 2), 2]]
    rows, targets = random.normal(size=(9, 3)), random.normal(size=(9, 2))

    def error(flat):
        parts = np.split(flat, np.cumsum([each.size for each in values])[:-1])
        mixing, centres, scales, weights, slopes, offsets = map(np.reshape, parts, map(np.shape, values))
        outputs = 1 / (1 + ((((rows @ mixing)[:, None] - centres) * scales) ** 2).sum(axis=2))
        return np.sum((outputs @ weights + rows @ mixing @ slopes + offsets - targets) ** 2) / 2

    expected = naive.differences(error, np.concatenate(values, axis=None))
    assert_allclose(np.concatenate(gradients(values, rows, targets), axis=None), expected, atol=1e-6)


@pytest.mark.usefixtures("server", "home")
def test_a_compact_model_is_nearly_as_good_and_holds_no_training_row(capsys):
    table, new = measurements(200), measurements(1000, seed=1)
    table.to_parquet("runs.parquet")
    full = fit(table="runs.parquet", target="yield", folds=2).folder
    assert main(["export", full, "--compact", "40", "--out", full]) != 0
    assert main(["export", full, "--compact", "40", "--out", "shared"]) == 0
    assert "differs from the full model by RMSE" in capsys.readouterr().out
    model, original = load("shared"), load(full)
    errors = [np.std(each.predict(new) - new["yield"]) for each in (model, original)]
    assert errors[0] < 1.1 * errors[1]
    assert 0.85 < new["yield"].between(*model.predict_interval(new)).mean() < 0.97
    assert np.mean(model.columns(new)["prediction_distance"] > 1) < 0.03

    X = original.encode(table).values
    assert not len(model.row_hashes) and len(model.predictor.centres) == 40
    landmarks = model.known.scaling.undo(model.known.landmarks)
    assert np.abs(landmarks[:, None] - X).max(axis=2).min() > 1e-6
    stored = np.concatenate(
        [pq.read_table(file).to_pandas().to_numpy(float) for file in Path("shared").glob("*.parquet")],
        axis=None,
    )
    for values in (X[:, 0], original.known.scaling.apply(X)[:, 0], table["yield"]):
        assert not np.isin(values, stored).any()

    network = model.predictor
    assert_allclose(network.gradient(X)[:, :, 0], naive.differences(network.predict, X)[:, 0], atol=1e-4)
    assert main(["export", "shared", "--out", "shared.onnx"]) == 0
    assert "holds training rows" not in capsys.readouterr().out
