"""compare, fit and map on users' tables."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import SMALL_STUDY, measurements, options, record, result, somrbf
from numpy.testing import assert_allclose
from pages import readable_page
from pandas.testing import assert_frame_equal
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from somrbf import AutoRBFRegressor, InputError, RBFRegressor, SOMRBFRegressor, load, paired_test
from somrbf.flows.compare import compare
from somrbf.flows.fit import fit
from somrbf.flows.map import map as map_table
from somrbf.flows.steps import fit as fit_module

pytestmark = pytest.mark.usefixtures("server", "home")
QUICK = {"target": "yield", "folds": 3}
ONCE = QUICK | {"repetitions": 1, "models": ["rbf-full"]}


def written(table, name="runs.csv"):
    table.to_csv(name, index=False)
    return name


def held_out_folds(folder, model):
    own = result(folder, "predictions").query("model == @model")
    return [rows for _, rows in own.groupby(["repetition", "fold"])]


def test_each_folds_predictions_are_those_of_an_estimator_that_saw_only_its_training_rows():
    table = measurements().drop(columns="alloy")
    table.to_parquet("runs.parquet")
    knn = "sklearn.neighbors:KNeighborsRegressor"
    estimators = {
        "rbf-full": lambda seed: RBFRegressor(),
        "som-rbf-full": lambda seed: SOMRBFRegressor(random_state=seed),
        "auto": lambda seed: AutoRBFRegressor(effort=1, random_state=seed),
        knn: lambda seed: make_pipeline(StandardScaler(), KNeighborsRegressor()),
    }
    folder = compare(table="runs.parquet", **ONCE | {"models": list(estimators)}).folder
    X, y = table[["heat", "flow"]].to_numpy(), table["yield"].to_numpy()
    for model, estimator in estimators.items():
        for rows, seed in zip(
            held_out_folds(folder, model), result(folder).query("model == @model").seed, strict=True
        ):
            train = np.setdiff1d(np.arange(len(X)), rows.row)
            assert_allclose(
                rows.predicted, estimator(seed).fit(X[train], y[train]).predict(X[rows.row]), atol=1e-5
            )


def test_by_default_it_tests_every_network_with_the_corrected_t_test():
    outcome = compare(table=written(measurements(90)), **QUICK)
    scores, tests = result(outcome.folder), result(outcome.folder, "comparisons")
    assert list(scores.model.unique()) == [
        "mean",
        "rbf",
        "som-rbf",
        "svm-rbf",
        "bsom-rbf",
        "rbf-full",
        "auto",
    ]
    errors = scores.groupby("model").mse.apply(np.array)
    expected = paired_test(errors["mean"], errors["rbf-full"], "corrected", n_train=60, n_test=30, log=True)
    assert tests.query("model == 'rbf-full' and baseline == 'mean'").p.item() == pytest.approx(expected.p)
    assert len(errors["mean"]) == 3 * 3
    assert "has the lowest error for yield" in outcome.verdict[0] and "--effort 2" in outcome.verdict[-1]
    assert "From &#34;runs.csv&#34;, by somrbf compare" in readable_page(outcome.folder)


def test_a_comparison_judges_many_targets_as_one():
    table = measurements(60)
    curve = {f"y{at}": table["yield"] * at + table.flow for at in range(1, 21)}
    path = written(table.drop(columns="yield").assign(**curve))
    outcome = compare(table=path, **ONCE | {"target": "y*", "models": ["rbf-full", "ridge"]})
    overall = result(outcome.folder).query("model == 'rbf-full'").mse.mean() ** 0.5
    assert f"the 20 targets from y1 to y20: RMSE {overall:.3g} " in outcome.verdict[0]
    assert outcome.verdict[2:] == ["Target by target, the lowest error is that of rbf-full on 20."]
    assert "The held-out error at each point" in readable_page(outcome.folder)


def test_a_changed_table_is_never_answered_from_the_cache_and_a_moved_one_is():
    table = measurements()
    before = compare(table=written(table), **ONCE)
    Path("elsewhere").mkdir()
    assert compare(table=written(table, "elsewhere/runs.csv"), **ONCE).tasks["computed"] == 0
    table["yield"] *= 2
    after = compare(table=written(table), **ONCE)
    assert_allclose(result(after.folder).mse, 4 * result(before.folder).mse, rtol=1e-4)
    assert record(after.folder)["inputs"] != record(before.folder)["inputs"]


def test_repeated_rows_do_not_flatter_a_model_of_noise():
    noise = measurements(80).assign(**{"yield": np.random.default_rng(0).normal(size=80)})
    outcome = compare(
        table=written(pd.concat([noise] * 3)),
        **ONCE | {"models": ["rbf-full", "extra-trees", "ridge", "boosting"]},
    )
    assert outcome.verdict[0].startswith("No model")


@pytest.mark.parametrize("model", ["auto", "rbf-full"])
def test_a_table_that_was_exported_twice_gets_an_honest_error(model):
    table, new = measurements(80, noise=0.3), measurements(300, seed=1, noise=0.3)
    folder = fit(table=written(pd.concat([table, table.round(4)])), model=model, effort=1, **QUICK).folder
    added = pd.DataFrame(load(folder).columns(new))
    assert (
        result(folder).query("model == @model").mse.mean()
        > 0.7 * ((added.prediction - new["yield"]) ** 2).mean()
    )
    assert added.prediction_flag.str.contains("far").mean() < 0.1


@pytest.mark.parametrize("split", ["group", "time"])
def test_batches_that_repeat_one_design_can_be_fitted(split):
    table = pd.concat(measurements(30).assign(batch=batch) for batch in range(6))
    table["yield"] += np.random.default_rng(0).normal(0, 0.05, len(table))
    assert "explains" in fit(table=written(table), effort=1, **{split: "batch"}, **QUICK).verdict[0]


def test_a_setting_that_the_model_would_ignore_is_refused():
    with pytest.raises(InputError, match="--kernel has no effect on auto"):
        fit(table="runs.csv", kernel="cubic", **QUICK)
    with pytest.raises(InputError, match="--n-centres has no effect"):
        compare(table="runs.csv", n_centres=5, **ONCE)


def subjects():
    """Each subject has inputs of its own and a level of its own, which the inputs cannot tell."""
    random = np.random.default_rng(0)
    subject = np.repeat(np.arange(30), 8)
    inputs = random.normal(size=(30, 3))[subject] + random.normal(0, 0.01, (240, 3))
    return pd.DataFrame(inputs, columns=list("abc")).assign(
        subject=subject, **{"yield": random.normal(size=30)[subject]}
    )


def test_groups_give_the_honest_error_and_intervals_that_hold_for_new_groups():
    table = subjects()
    known = written(table[table.subject < 20])
    leaky = fit(table=known, ignore=["subject"], model="rbf-full", **QUICK)
    honest = fit(table=known, group="Subject", model="rbf-full", **QUICK)
    assert "explains" in leaky.verdict[0] and "does not" in honest.verdict[0]
    new = table[table.subject >= 20]
    coverage = [
        new["yield"]
        .between(*[load(run.folder).columns(new)[f"prediction_{end}"] for end in ("lower", "upper")])
        .mean()
        for run in (leaky, honest)
    ]
    assert coverage[0] < 0.3 and coverage[1] >= 0.8


def test_with_a_time_column_only_later_rows_are_tested():
    table = measurements().assign(day=pd.date_range("2026-01-01", periods=120)).sample(frac=1, random_state=0)
    folder = compare(table=written(table), time="day", **ONCE).folder
    ages = table.day.rank().to_numpy() - 1
    for rows, n_train in zip(
        held_out_folds(folder, "mean"), result(folder).query("model == 'mean'").n_train, strict=True
    ):
        assert ages[rows.row].min() == n_train
    assert set(result(folder, "comparisons").test) == {"t"}


@pytest.mark.parametrize("model", ["auto", "rbf-full", "som-rbf-full", "svm-rbf", "mean"])
def test_a_saved_model_scores_new_rows_about_as_its_report_says(model):
    table, new = measurements(150), measurements(400, seed=1)
    table.loc[:9, "yield"], table.loc[20, "flow"] = np.nan, np.nan
    outcome = fit(table=written(table), model=model, out="fitted", **QUICK)
    added = pd.DataFrame(load("fitted/model").columns(new, gradient=True))
    claimed = result("fitted").query("model == @model").mse.mean()
    assert 0.1 * claimed < ((added.prediction - new["yield"]) ** 2).mean() < 2 * claimed
    assert new["yield"].between(added.prediction_lower, added.prediction_upper).mean() > 0.8
    assert ("does not beat" in outcome.verdict[0]) == (model == "mean")
    assert fit(table="runs.csv", model=model, out="fitted", **QUICK).tasks["computed"] == 0


def test_intervals_are_as_wide_as_the_held_out_errors_when_noise_grows_with_time():
    table = measurements(300, noise=0).assign(day=np.arange(300))
    table["yield"] += np.random.default_rng(1).normal(0, np.where(table.day < 170, 0.01, 0.3))
    folder = fit(table=written(table), time="day", target="yield").folder
    lower, upper = load(folder).predict_interval(measurements(200, seed=2))
    misses = result(folder, "predictions").query("model == 'auto'").eval("abs(actual - predicted)")
    assert 0.6 < np.median(upper - lower) / 2 / misses.quantile(0.9) < 1.6


def test_the_staged_auto_fit_equals_the_estimators():
    table = measurements().drop(columns="alloy")
    table.to_parquet("runs.parquet")
    X, y = table[["heat", "flow"]].to_numpy(), table["yield"].to_numpy()
    saved = load(fit(table="runs.parquet", **QUICK).folder)
    seed = int(np.random.SeedSequence(0).generate_state(1)[0])
    assert_allclose(saved.predict(X), AutoRBFRegressor(random_state=seed).fit(X, y).predict(X), atol=1e-8)


def test_a_large_table_is_tested_on_blocks_of_one_fold(monkeypatch):
    monkeypatch.setattr(fit_module, "MOST_ROWS_FOR_ALL_FOLDS", 100)
    outcome = fit(table=written(measurements(300)), effort=1, **QUICK)
    own = result(outcome.folder).query("model == 'auto'")
    assert list(own.n_test) == [10] * 10 and set(own.n_train) == {200}
    assert "explains" in outcome.verdict[0]


def test_a_failed_fit_leaves_the_model_whole_and_no_file_of_the_users_is_replaced():
    table = measurements()
    fit(table=written(table), model="rbf-full", out="fitted", **QUICK)
    Path("fitted/model/notes.txt").write_text("mine")
    before = load("fitted").predict(table)
    with pytest.raises(InputError, match="needs more than"):
        fit(table="runs.csv", model="rbf", kernel="quintic", n_centres=2, out="fitted", **QUICK)
    assert_allclose(load("fitted").predict(table), before)
    fit(table="runs.csv", model="mean", out="fitted", **QUICK)
    assert Path("fitted/model/notes.txt").read_text() == "mine"
    with pytest.raises(InputError, match="holds a model"):
        compare(table="runs.csv", out="fitted", **ONCE)
    Path("report.html").write_text("mine")
    with pytest.raises(InputError, match=r"report\.html was not written by somrbf"):
        fit(table="runs.csv", out=".", **QUICK)


def test_a_good_model_of_a_skewed_target_is_said_to_beat_the_mean():
    table = measurements(noise=0)
    outcome = fit(
        table=written(table.assign(**{"yield": np.exp(3 * table["yield"])})), model="rbf-full", **QUICK
    )
    assert "explains" in outcome.verdict[0]


def test_a_few_wild_targets_are_pointed_out_with_their_rows():
    table = measurements(200)
    table.loc[[16, 90], "yield"] += [300, 200]
    outcome = fit(table=written(table), **QUICK)
    assert "far beyond the rest in data rows 17 and 91." in outcome.verdict[1]
    assert "from 2 rows, most from data row 17," in fit(table=written(table), model="rbf", **QUICK).verdict[1]
    assert "<td>91</td>" in readable_page(outcome.folder)
    assert "squared error" not in " ".join(fit(table=written(measurements(200)), **QUICK).verdict)


def test_a_near_copy_of_the_target_is_pointed_out_beside_the_verdict():
    table = measurements()
    outcome = fit(
        table=written(
            table.assign(billed=np.exp(3 * table["yield"]), remark=[f"note {at}" for at in range(120)])
        ),
        model="rbf",
        **QUICK,
    )
    assert '"billed" is a near copy' in outcome.verdict[1]
    assert 'Set aside "remark"' in outcome.verdict[2]


@pytest.mark.parametrize(
    "settings", [{}, {"dimensions": 1}, {"dimensions": 3}, {"projection": "isomap"}], ids=str
)
def test_a_map_places_every_row_and_estimates_the_dimension(settings):
    turn = np.linspace(0, 9, 300)
    table = pd.DataFrame(
        {"x": np.cos(turn), "y": np.sin(turn), "z": turn, "level": np.where(turn < 8, turn, np.nan)}
    )
    outcome = map_table(table=written(table), target="level", nodes=600, **settings)
    positions = result(outcome.folder, "positions")
    assert_frame_equal(positions[["level"]], table[["level"]])
    assert len(positions.filter(like="position_").columns) == settings.get("dimensions", 2)
    assert round(float(re.search(r"about (\S+) dimensions", outcome.verdict[1])[1])) == 1


def test_editing_a_users_function_or_its_helper_is_never_answered_from_the_cache():
    Path("mine.py").write_text(
        "import scale\n"
        "def ring(rows, random):\n    t = random.uniform(-1, 1, (rows, 2))\n    return t ** 3, t\n"
        "def height(latent):\n    return scale.FACTOR * latent[:, 0]\n"
    )
    study = options(
        **SMALL_STUDY | {"functions": ["mine:height"], "manifold": "mine:ring", "models": ["rbf"]}
    )
    for factor in (1, 10):
        Path("scale.py").write_text(f"FACTOR = {factor}\n")
        assert somrbf("study", *study, "--out", f"times-{factor}").returncode == 0
    assert_allclose(result("times-10").mse, 100 * result("times-1").mse, rtol=1e-4)
