"""What a fit says about its error, unasked, and the intervals of the model that it saves."""

import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import measurements, result
from numpy.testing import assert_allclose
from pages import readable_page

from somrbf import AutoRBFRegressor, load
from somrbf.flows.cli import main
from somrbf.flows.compare import compare
from somrbf.flows.fit import fit

pytestmark = pytest.mark.usefixtures("server", "home")
QUICK = {"target": "y", "folds": 3}


def written(**columns):
    pd.DataFrame(columns).to_csv("runs.csv", index=False)
    return "runs.csv"


def line(outcome, start):
    (found,) = (each for each in outcome.verdict if start in each)
    return found


def walks(count):
    return np.random.default_rng(0).normal(size=(count, 300)).cumsum(axis=1)


def test_the_saved_model_has_the_estimators_intervals_at_any_coverage(capsys):
    table = measurements(60).drop(columns="alloy")
    table.to_parquet("runs.parquet")
    folder = fit(table="runs.parquet", target="yield").folder
    assert result(folder).fold.nunique() == 10
    new = 1.2 * measurements(30, seed=3)[["heat", "flow"]]
    seed = int(np.random.SeedSequence(0).generate_state(1)[0])
    estimator = AutoRBFRegressor(random_state=seed).fit(table[["heat", "flow"]], table["yield"])
    assert_allclose(
        load(folder).predict_interval(new, 0.99), estimator.predict_interval(new, 0.99), atol=1e-6
    )
    new.to_csv("new.csv", index=False)
    assert main(["predict", folder, "new.csv", "--coverage", "0.5", "--out", "half.csv"]) == 0
    assert_allclose(
        pd.read_csv("half.csv").prediction_upper, estimator.predict_interval(new, 0.5)[1], atol=1e-6
    )
    assert main(["predict", folder, "new.csv", "--coverage", "90"]) != 0
    assert "--coverage" in capsys.readouterr().err


def test_a_log_is_tested_on_later_rows_unless_that_is_turned_off():
    a, b, c, y = walks(4)
    table = {"table": written(a=a, b=b, c=c, y=y), **QUICK}
    outcome = fit(**table, model="rbf-full")
    assert "on later rows" in outcome.verdict[0] and "explains" not in outcome.verdict[0]
    assert "--no-ordered" in line(outcome, "as a log's do")
    assert "explains" in fit(**table, model="rbf-full", ordered=False).verdict[0]
    assert "on later rows" in compare(**table, models=["ridge"], repetitions=2).verdict[0]


def test_a_date_among_the_inputs_orders_shuffled_rows():
    order = np.random.default_rng(0).permutation(300)
    day, y = pd.date_range("2026-01-01", periods=300)[order], walks(1)[0][order]
    outcome = fit(table=written(day=day, load=np.sin(order**2), y=y), model="rbf-full", **QUICK)
    assert "on later rows by day" in outcome.verdict[0]
    assert order[result(outcome.folder, "predictions").row].min() == 120


def test_the_error_on_new_subjects_is_given_unasked():
    random = np.random.default_rng(0)
    subject = random.permutation(np.arange(240) % 20)
    build, y = random.normal(size=(2, 20))[:, subject] + 0.01 * random.normal(size=(2, 240))
    table = {"table": written(subject=subject, build=build, y=y), "model": "rbf-full", "target": "y"}
    outcome, grouped = fit(**table), fit(**table, group="subject")
    error = re.search(r"RMSE (\S+)", grouped.verdict[0])[1]
    assert "explains 9" in outcome.verdict[0] and f"RMSE {error} " in line(
        outcome, 'On new values of "subject"'
    )
    assert "looks like the name" not in " ".join(outcome.verdict)


def test_a_factorial_gets_its_error_between_levels_and_measured_settings_are_still_levels():
    random = np.random.default_rng(0)
    a, b = np.array(list(itertools.product(np.linspace(0, 3, 6), repeat=2))).T + random.normal(
        0, 0.002, (2, 36)
    )
    outcome = fit(table=written(a=a, b=b, y=np.sin(2 * a) + b * a), **QUICK)
    stated = float(re.search(r"RMSE (\S+)", line(outcome, "Between the levels"))[1])
    model, (a, b) = load(outcome.folder), random.uniform(0, 3, (2, 500))
    assert 1 / 3 < stated / np.std(model.predict({"a": a, "b": b}) - np.sin(2 * a) - b * a) < 10
    flags = model.columns({"a": [0.601, 0.9], "b": [1.2, 1.2]})["prediction_flag"].to_pylist()
    assert flags == ["", "a between its training levels"]


def test_a_target_over_decades_gets_its_relative_error():
    width, depth = np.random.default_rng(0).uniform(0.1, 5, (2, 60))
    outcome = fit(table=written(width=width, depth=depth, y=900 / width / depth**2), **QUICK)
    assert float(re.search(r"under (\S+)% on nine in ten", line(outcome, "y spans"))[1]) < 1


@pytest.mark.parametrize("model", ["auto", "rbf-full"])
def test_a_target_that_was_never_negative_is_held_at_zero_and_flagged_outside_the_known_rows(model):
    x, other = np.random.default_rng(0).uniform(0, 1, (2, 60))
    saved = load(fit(table=written(x=x, other=other, y=(x - 0.3).clip(0)), model=model, **QUICK).folder)
    columns = saved.columns({"x": np.linspace(-0.5, 1, 200), "other": np.full(200, 0.5)})
    assert columns["prediction_lower"].min() == 0
    saved = load(fit(table=written(x=x, other=other, y=x + other / 100), model=model, **QUICK).folder)
    columns = saved.columns({"x": [-0.1, 0.5], "other": [0.5, 0.5]})
    assert columns["prediction"][0] == 0
    assert [flag.endswith("y held at 0") for flag in columns["prediction_flag"].to_pylist()] == [True, False]


def test_an_overload_is_a_gap_for_any_model():
    x, other = np.random.default_rng(0).uniform(0, 1, (2, 100))
    outcome = fit(table=written(x=np.r_[x[:-1], 9.9e37], other=other, y=x), model="rbf-full", **QUICK)
    assert "9.9e+37 in data row 100" in line(outcome, "an overload")
    columns = load(outcome.folder).columns({"x": [0.1, 0.9, 9.9e37], "other": [0.5] * 3})
    assert_allclose(columns["prediction"][:2], [0.1, 0.9], atol=0.05)
    assert columns["prediction_flag"].to_pylist() == ["", "", "x missing"]


@pytest.mark.parametrize("model", ["auto", "rbf", "som-rbf"])
def test_each_target_is_fitted_and_tested_on_all_the_rows_that_have_it(model):
    random = np.random.default_rng(0)
    x, other = random.uniform(0, 1, (2, 120))
    y = x + np.where(x > 0.25, 0.5, 0.01) * random.normal(size=120) * (model == "auto")
    table = written(x=x, other=other, y=np.where(other < 0.1, np.nan, y), z=np.where(x > 0.25, np.nan, other))
    folder = fit(table=table, target=["y", "z"], folds=3, model=model).folder
    tested = result(folder).query("model == @model").groupby("target").n_test.sum()
    assert tested.to_dict() == {"y": np.sum(other >= 0.1), "z": np.sum(x <= 0.25)}
    assert_allclose(
        load(folder).predict({"x": [0.9, 0.1], "other": [0.5, 0.7]}).diagonal(), [0.9, 0.7], atol=0.2
    )
    assert "nan" not in re.findall(r"\w+", Path(folder, "report.html").read_text("utf-8").split("<img")[0])


def test_targets_that_no_row_shares_can_be_compared():
    x = np.random.default_rng(0).uniform(0, 1, 90)
    odd = np.arange(90) % 2 == 1
    table = written(x=x, y=np.where(odd, x, np.nan), z=np.where(odd, np.nan, -x))
    scores = result(compare(table=table, target=["y", "z"], models=["ridge"], repetitions=1).folder)
    assert set(scores.n_test) == {9} and scores.query("model == 'ridge'").rmse.max() < 1e-3


@pytest.mark.parametrize("other", ["y_lower", "flag"])
def test_no_output_column_takes_anothers_name(other):
    x = np.random.default_rng(0).uniform(0, 1, 30)
    folder = fit(table=written(x=x, y=x, **{other: x + 7}), target=["y", other], model="mean", folds=2).folder
    columns = load(folder).columns({"x": 0.5})
    assert len(columns) == 8 and columns["prediction_(y)_lower"] < 1 < columns[f"prediction_({other})"]


def test_the_plots_name_units():
    x = np.random.default_rng(0).uniform(0, 1, 30).round(3)
    table = written(x=[f"{each} mm" for each in x], y=[f"{2 * each} kN" for each in x])
    assert "y (kN)" in readable_page(fit(table=table, model="rbf", **QUICK).folder)
