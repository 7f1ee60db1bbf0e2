"""The command line: its errors, describe and predict."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import MARKUP, fit_two_targets, measurements
from numpy.testing import assert_allclose

from somrbf import RBFRegressor, load, save
from somrbf.flows.cli import COMMANDS, main

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture(scope="module")
def fitted(server, tmp_path_factory):
    return fit_two_targets(tmp_path_factory.mktemp("fitted"))


def new_rows(rows=6):
    return measurements(rows, seed=1).drop(columns="yield").assign(**{MARKUP: "plain"})


def predicted(model, table, *more, out="out.csv"):
    table.to_csv("new.csv", index=False)
    assert main(["predict", model, "new.csv", "--out", out, *more]) == 0
    return (
        pd.read_parquet(out)
        if out.endswith("parquet")
        else pd.read_csv(out, keep_default_na=False, dtype={"id": str})
    )


def error_of(capsys, *arguments):
    assert main(list(arguments)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_predict_keeps_the_users_rows_and_adds_a_set_of_columns_for_each_target(fitted):
    table = (
        new_rows().assign(id=["007", "b", "c", "d", "e", "f"]).iloc[:, ::-1].rename(columns={"heat": " HEAT"})
    )
    out = predicted(fitted, table)
    added = [f"prediction_{target}{end}" for target in ("yield", "cost") for end in ("", "_lower", "_upper")]
    assert [name.strip() for name in out.columns] == [
        *(name.strip() for name in table.columns),
        *added,
        "prediction_flag",
        "prediction_distance",
    ]
    assert list(out.id) == list(table.id)
    assert_allclose(out[["prediction_yield", "prediction_cost"]], load(fitted).predict(new_rows()))


def test_in_python_a_row_or_a_dict_is_matched_by_name(fitted):
    model, table = load(fitted), new_rows().assign(unused=[1, "a", 2, "b", 3, "c"])
    for same in (table.iloc[0][::-1], table.iloc[0].to_dict(), table.drop(columns="unused").to_numpy()[:1]):
        assert_allclose(model.predict(same), model.predict(table)[:1])


def test_slopes_are_in_the_users_units(fitted):
    table = new_rows(50).query("30 < heat < 70")
    out = predicted(fitted, table, "--gradient", out="out.parquet")
    assert np.median(out.slope_cost_heat) == pytest.approx(3, rel=0.1)
    assert np.median(np.abs(out.slope_yield_flow.to_numpy() - 2 * table.flow)) < 0.15


def test_rows_that_need_care_are_flagged_with_the_cause(fitted):
    table = new_rows().assign(
        heat=[50, 400, 50, -200, 50, 50], flow=0.5, alloy=["a", "a", "gold", "a", "B", "c"]
    )
    flags = list(predicted(fitted, table).prediction_flag)
    assert flags[0] == flags[4] == flags[5] == ""
    assert flags[1] == "far from the training data; heat outside its training range"
    assert "alloy has an unseen" in flags[2] and flags[3] == "heat missing"


def test_no_column_is_overwritten_and_formulas_stay_text(fitted):
    out = predicted(fitted, new_rows().assign(prediction_yield="mine", note="=1+1"))
    assert set(out.prediction_yield) == {"mine"} and set(out.note) == {"'=1+1"}
    assert "prediction_yield_2" in out


def test_a_model_of_a_german_log_reads_and_writes_a_short_one_alike(server, capsys):
    rows = [f"{day:02}/05/2024;{day % 5},5;{day},25" for day in range(1, 31)]
    Path("may.csv").write_text("\n".join(["day;load;wear", *rows]))
    assert main(["fit", "may.csv", "--target", "wear", "--model", "mean", "--out", "may"]) == 0
    assert "on later rows by day" in " ".join(capsys.readouterr().out.split())
    Path("new.csv").write_text("day;load\n02/05/2024;1,500\n")
    assert main(["predict", "may", "new.csv"]) == 0
    day, load, prediction, *_, flag, _ = capsys.readouterr().out.splitlines()[1].split(";")
    assert (day, load, prediction, flag) == ("02/05/2024", "1,500", "15,75", "")


def test_predict_replaces_its_own_output_but_no_other_file(fitted, capsys):
    predicted(fitted, new_rows(3))
    assert len(predicted(fitted, new_rows(5))) == 5
    Path("mine.csv").write_text("a,b\n1,2\n")
    capsys.readouterr()
    for table, out in (("new.csv", "mine.csv"), ("new.csv", "new.csv"), ("out.csv", "out.csv")):
        assert "or write elsewhere" in error_of(capsys, "predict", fitted, table, "--out", out)
    assert Path("mine.csv").read_text() == "a,b\n1,2\n"


def test_predict_names_a_missing_column_and_a_wrong_model(fitted, capsys):
    new_rows().drop(columns="flow").to_csv("new.csv", index=False)
    assert 'model needs "flow"' in error_of(capsys, "predict", fitted, "new.csv", "--out", "out.csv")
    assert not Path("out.csv").exists()
    save(RBFRegressor().fit([[0], [1]], [0, 1]), "bare")
    assert "knows no columns" in error_of(capsys, "predict", "bare", "new.csv")
    assert "neither a model's folder nor a retrain job" in error_of(capsys, "predict", "absent", "new.csv")


def test_help_describe_and_predict_import_neither_prefect_nor_scikit_learn(fitted):
    new_rows().to_csv("new.csv", index=False)
    script = (
        "import sys; from somrbf.flows.cli import main\n"
        "main(['--help']); assert 'numpy' not in sys.modules\n"
        f"assert main(['describe', 'new.csv']) == main(['predict', {fitted!r}, 'new.csv']) == 0\n"
        "assert not {'prefect', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    run = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert "new.csv: 6 rows and 4 columns" in run.stdout and "prediction_yield_lower" in run.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_for_each_of_its_settings(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    shown = "".join(capsys.readouterr().out.split())
    assert all(
        "".join(field.description.split()) in shown
        for field in COMMANDS[command].settings.model_fields.values()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("studdy", 'Did you mean "study"?'),
        ("study --repetition 3", 'Did you mean "--repetitions"?'),
        ("study --repetitions many", "--repetitions is 'many'"),
        ("study --learning-rate nan", "--learning-rate is 'nan'"),
        ("study --nodes 0", "greater than or equal to 1"),
        ("study --kernel gauss", "'gaussian'"),
        ("sweep --vary centers=1,2", 'Did you mean "centres"?'),
        ("sweep --vary n_centres=0,2", "n_centres is '0'"),
        ("compare runs.csv", "--target is required"),
        ("describe runs.csv --time Date --time Time", '--time takes one value, but was given "Date" and'),
        ("describe runs.csv --missing -inf", "to its option with ="),
        ("describe", "TABLE"),
        ("describe absent.csv", "There is no file absent.csv"),
    ],
)
def test_a_mistyped_command_gets_one_line(arguments, message, capsys):
    assert message in error_of(capsys, *arguments.split())


@pytest.mark.parametrize(
    ("content", "target", "message"),
    [
        ("", "y", "runs.csv"),
        ("x,y\n", "y", "no rows"),
        ("x,yield\n1,2\n3,4\n", "yeild", 'no column "yeild". Did you mean "yield"?'),
        ("x,y\n1,2\ninf,3\n2,5\n", "y", "Row 3 of runs.csv has an infinite value"),
        ("x,y\n1,red\n2,blue\n3,red\n", "y", "5 folds need"),
        ("x,y\n1,NaN\n2,NaN\n", "y", "is empty"),
        ("x,y\n1,2\n2,3\n3,5\n", "y", "5 folds need"),
    ],
)
def test_a_bad_table_gets_one_line(server, content, target, message, capsys):
    Path("runs.csv").write_text(content)
    assert main(["compare", "runs.csv", "--target", target]) == 2
    assert message in capsys.readouterr().err.splitlines()[-1]
