import csv

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from somrbf.core.errors import InputError
from somrbf.storage.folder import Folder
from somrbf.storage.outputs import replacing_output
from somrbf.tables.reading import ReadOptions, read_batches, read_table
from somrbf.tables.writing import new_column_names, write_rows

RUNS = "id,x,note\n007,1.50,NA\n012,-200,ok\n"


def write(file, batches):
    with replacing_output(Folder.at(file), file.parent / "receipts") as draft:
        return write_rows(draft, file.name, batches)


def scored(file):
    batches = read_batches(file, ReadOptions(missing=("-200",)))
    return ((batch, {"prediction": np.full(len(batch.table), -0.5)}) for batch in batches)


def test_csv_keeps_the_users_cells_as_they_were_spelled(save, tmp_path):
    assert write(tmp_path / "out.csv", scored(save(RUNS))) == 2
    assert (tmp_path / "out.csv").read_text() == "id,x,note,prediction\n007,1.50,NA,-0.5\n012,-200,ok,-0.5\n"


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("x;n\n-1,50;=a\n", "out.csv", "x;n;prediction\n-1,50;'=a;-0,5\n"),
        ("x;n\n1.50;a\n", "out.csv", "x;n;prediction\n1.50;a;-0.5\n"),
        ('x;n\n1,5;"a;b"\n', "out.csv", '"x";"n";"prediction"\n"1,5";"a;b";"-0,5"\n'),
        ('x,n\n"1,5",a\n', "out.csv", '"x","n","prediction"\n"1,5","a","-0,5"\n'),
        ("x\tn\n1.5\ta\n", "out.csv", "x\tn\tprediction\n1.5\ta\t-0.5\n"),
        ("x;n\n1,5;a\n", "out.tsv", "x\tn\tprediction\n1,5\ta\t-0,5\n"),
        ("x  n\n1.5  2\n", "out.csv", "x,n,prediction\n1.5,2,-0.5\n"),
        ("x  n\n" + "1,5  2,5\n" * 20, "out.csv", "x;n;prediction\n" + "1,5;2,5;-0,5\n" * 20),
    ],
)
def test_text_is_written_with_the_inputs_separator_and_decimal_mark(save, tmp_path, text, name, expected):
    write(tmp_path / name, scored(save(text)))
    assert (tmp_path / name).read_text() == expected


def test_parquet_keeps_the_users_values(save, tmp_path):
    write(tmp_path / "out.parquet", scored(save(RUNS)))
    expected = {"id": ["007", "012"], "x": [1.5, -200], "note": ["NA", "ok"], "prediction": [-0.5, -0.5]}
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == expected


def test_text_that_starts_like_a_formula_stays_text(save, tmp_path):
    write(tmp_path / "out.csv", scored(save('=a,x\n"=SUM(1,2)",-1\n@b,+2\n-b+1,-3e2\n-,4\n')))
    with (tmp_path / "out.csv").open() as file:
        cells = [row[:2] for row in csv.reader(file)]
    assert cells == [["'=a", "x"], ["'=SUM(1,2)", "-1"], ["'@b", "+2"], ["'-b+1", "-3e2"], ["-", "4"]]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_several_batches_make_one_table(save, tmp_path, name):
    save("x\n1\n", "in/a.csv")
    save("x\n2.5\n", "in/b.csv")
    write(tmp_path / name, scored(tmp_path / "in"))
    assert next(read_batches(tmp_path / name)).table["x"].to_pylist() == [1, 2.5]


def test_a_failure_leaves_the_previous_file_and_nothing_else(save, tmp_path):
    runs, out = save(RUNS), save("before", "out.csv")

    def failing():
        yield from scored(runs)
        raise InputError("late")

    with pytest.raises(InputError, match="late"):
        write(out, failing())
    assert out.read_text() == "before"
    assert set(tmp_path.iterdir()) == {runs, out}


def test_an_output_that_cannot_be_written_is_named(save, tmp_path):
    with pytest.raises(InputError, match=r"\.tsv or \.parquet"):
        write(tmp_path / "out.xlsx", scored(save(RUNS)))
    with pytest.raises(InputError, match="cannot be written"):
        write(save(RUNS) / "out.csv", scored(save(RUNS)))
    pq.write_table(pa.table({"l": [[1]]}), tmp_path / "nested.parquet")
    with pytest.raises(InputError, match='cannot hold the values of "l"'):
        write(tmp_path / "out.csv", scored(tmp_path / "nested.parquet"))


def test_new_names_avoid_the_users_in_any_case():
    assert new_column_names(["prediction", "flags"], ["x"]) == ["prediction", "flags"]
    assert new_column_names(["prediction", "flags"], ["Prediction", "flags_2"]) == ["prediction_3", "flags_3"]


def test_negative_quantities_are_written_as_they_were_and_escaped_text_reads_back(save, tmp_path):
    text = "heat,lag,grade\n-5.0°C,-1:30,-high\n-1e1 °C,0:10,-2+3|cmd\n"
    write(out := tmp_path / "out.csv", scored(runs := save(text)))
    assert out.read_text().splitlines()[1:] == ["-5.0°C,-1:30,'-high,-0.5", "-1e1 °C,0:10,'-2+3|cmd,-0.5"]
    assert read_table(out).drop_columns("prediction") == read_table(runs)


def test_parquet_keeps_a_units_row(save, tmp_path):
    write(tmp_path / "out.parquet", scored(save("x,y\nkg,mm\n1,2\n")))
    assert read_table(tmp_path / "out.parquet").field("x").metadata == {b"unit": b"kg"}
