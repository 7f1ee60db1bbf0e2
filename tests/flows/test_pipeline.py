"""Curves from the command line, and a model as one step of a pipeline."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pages import readable_page

from somrbf import InputError, load
from somrbf.flows.cli import main
from somrbf.flows.fit import fit

pytestmark = pytest.mark.usefixtures("home")
FIXTURES = Path(__file__).parents[1] / "fixtures" / "format-1"
RECORDS = [{"a": 0.5, "b": 0.8, "c": 1.0, "kind": "x"}, {"c": 2.0, "a": 0.1, "kind": "y", "note": [1]}]


def test_a_pattern_names_a_curve_whose_verdict_is_one_line(server):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"rate": random.uniform(1, 2, 30), "start": random.uniform(1, 3, 30)})
    table = table.assign(**{f"T_{t / 4}": table.start * np.exp(-table.rate * t / 6) for t in range(24)})
    table.to_csv("cooling.csv", index=False)
    outcome = fit(table="cooling.csv", target="t_*", folds=2)
    line, where = outcome.verdict
    assert where.startswith("Model:")
    assert line.startswith("auto predicts the 24 targets from T_0.0 to T_5.75") and "explains 99" in line
    assert "The held-out error at each point" in readable_page(outcome.folder)
    assert_allclose(load(outcome.folder).predict(table), table.iloc[:, 2:], atol=0.01)
    with pytest.raises(InputError, match=r"stress_\*"):
        fit(table="cooling.csv", target="stress_*")


def test_a_list_of_records_is_a_table():
    model = load(FIXTURES / "table-auto")
    assert_allclose(model.predict(RECORDS), model.predict(pd.DataFrame(RECORDS)))
    assert model.predict([]).shape == (0,)


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet"])
def test_predict_reads_standard_input(writer, monkeypatch, capfd):
    content, table = io.BytesIO(), pd.DataFrame(RECORDS).drop(columns="note")
    getattr(table, writer)(content, index=False)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.getvalue())))
    assert main(["predict", str(FIXTURES / "table-auto"), "-"]) == 0
    found = pd.read_csv(io.StringIO(capfd.readouterr().out))
    assert_allclose(found.prediction, load(FIXTURES / "table-auto").predict(table))


def test_load_takes_a_jobs_name_unless_a_models_folder_has_it(home):
    shutil.copytree(FIXTURES / "job" / "jobs", home / "jobs")
    assert (
        load("kiln").predict(RECORDS).tolist() == load(home / "jobs/kiln/models/2").predict(RECORDS).tolist()
    )
    shutil.copytree(FIXTURES / "table-mean", "kiln")
    assert load("kiln").name == "mean"
    with pytest.raises(InputError, match="not a model"):
        load("oven")
