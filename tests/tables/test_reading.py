import bz2
import gzip
import lzma
import os
import subprocess
import sys
import zipfile
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from somrbf.core.errors import InputError
from somrbf.tables import limits
from somrbf.tables.reading import ReadOptions, read, read_batches, read_table
from somrbf.tables.sources import source_files

PLAIN = "metal,load,y\nsteel,1.5,10\nbrass,2.25,20\nzinc,-3,30\n"
EXPECTED = {"metal": ["steel", "brass", "zinc"], "load": [1.5, 2.25, -3], "y": [10, 20, 30]}
HEADER, BODY = PLAIN.split("\n", 1)

SPELLINGS = {
    "plain": PLAIN,
    "windows": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "utf-16": PLAIN.replace(",", "\t").encode("utf-16"),
    "utf-16, big-endian without a mark": PLAIN.encode("utf-16-be"),
    "utf-32": PLAIN.encode("utf-32"),
    "joined exports": PLAIN.replace("10\n", f"10\n\ufeff{HEADER}\n"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "pipes": PLAIN.replace(",", " | "),
    "aligned": "  metal  load   y\n  steel   1.5  10\n  brass  2.25\t20\n  zinc     -3  30",
    "aligned with commas": "metal load y\nsteel 1,5 10\nbrass 2,25 20\nzinc -3 30\n",
    "commented header": "# made by a rig\n# metal load y\n" + BODY.replace(",", " "),
    "aligned with a title": "Load test on the new rig\n" + PLAIN.replace(",", "  "),
    "spaces before quotes": PLAIN.replace(",", ", ").replace("load", '"load"'),
    "title": "Load test, spring, rig 4, second try\n\n" + PLAIN,
    "details": "Operator,Kim\nRows,3\nDate,2024-01-01\n" + PLAIN,
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "group names": ",Measured,Measured\n" + PLAIN,
    "units": f"{HEADER}\n,kN,mm\n{BODY}",
    "dashes for units": f"{HEADER}\n,-,-\n{BODY}",
    "blank rows": PLAIN.replace("10\n", "10\n\n  \n") + ",,\n,,\n",
    "comment": PLAIN.replace("10\n", "10\n# new rig\n"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators in data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "totals": PLAIN + "Total,0.75,60\nMax,2.25,30\n",
    "code fence": f"```csv\n{PLAIN}```\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_of_a_table_reads_alike(save, spelling):
    assert read_table(save(SPELLINGS[spelling])).to_pydict() == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x\n1\n2\n", {"x": [1, 2]}),
        ("load case\n1.5\n2\n", {"load case": [1.5, 2]}),
        ("metal\nmild steel\nbrass\n", {"metal": ["mild steel", "brass"]}),
        ("x,y\n1,2", {"x": [1], "y": [2]}),
        ("x,y", {"x": [], "y": []}),
        ("1,2", {"column_1": [1], "column_2": [2]}),
        ("1,5;2,5\n3,5;4\n", {"column_1": [1.5, 3.5], "column_2": [2.5, 4]}),
        ("1,5  2,5\n3,5  4,5\n", {"column_1": [1.5, 3.5], "column_2": [2.5, 4.5]}),
        (
            "steel;a;1,5\nzinc;b;2,5\n",
            {"column_1": ["steel", "zinc"], "column_2": ["a", "b"], "column_3": [1.5, 2.5]},
        ),
        ("Time (s)   Load (kN)\n 1   2\n 3   4\n", {"Time (s)": [1, 3], "Load (kN)": [2, 4]}),
        ("# made by a rig\n1 2\n3 4\n", {"column_1": [1, 3], "column_2": [2, 4]}),
        ("1 2\n3 4\n", {"column_1": [1, 3], "column_2": [2, 4]}),
        ("run\ty\nrun 1\t2.5\nrun 2\t3.5\n", {"run": ["run 1", "run 2"], "y": [2.5, 3.5]}),
        ("a,b\nred,big\nblue,small\n", {"a": ["red", "blue"], "b": ["big", "small"]}),
        ("x,x,\n1,2,3\n", {"x": [1], "x_2": [2], "column_3": [3]}),
        ("x,y\nNA,NA\n1,2\n3,4\n", {"x": [None, 1, 3], "y": [None, 2, 4]}),
        ('t,y\n"a,\nb",1\nc,2\n', {"t": ["a,\nb", "c"], "y": [1, 2]}),
        ("850,852,854,y\n5,3,4,1\n", {"850": [5], "852": [3], "854": [4], "y": [1]}),
        ("a,b\nalpha,crab\na,c\n", {"a": ["alpha", "a"], "b": ["crab", "c"]}),
        ("0,1,2,3\n5,3,4,1\n", {"0": [5], "1": [3], "2": [4], "3": [1]}),
        ("how,y\nmean,1\nmode,2\nmean,3\n", {"how": ["mean", "mode", "mean"], "y": [1, 2, 3]}),
        ("T (°C),y\n1,2\n".encode("cp1252"), {"T (°C)": [1], "y": [2]}),
    ],
)
def test_small_and_odd_tables_keep_all_their_rows(save, text, expected):
    assert read_table(save(text)).to_pydict() == expected


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "1\xa0000"], [1234.5, 1000]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["(1.5)", "2.5-", "−3", "+4", "１２"], [-1.5, -2.5, -3, 4, 12]),
        (["1e-3", "1.5D+02"], [0.001, 150]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["-$1,200.50", "$ 3", "($4)"], [-1200.5, 3, -4]),
        (["6.4 mm", "7mm", "n/a", "-1e2\xa0mm"], [6.4, 7, None, -100]),
        (["6,4 kg/m³", "1.200,5 kg/m3"], [6.4, 1200.5]),
        (["20 °C", "–5 ℃"], [20, -5]),
        (["1e3", "2e3"], [1000, 2000]),
        (["1.5\u200b", "2"], [1.5, 2]),
        (["$5", "€6", "7%"], ["$5", "€6", "7%"]),
        (["12 PM", "1 PM"], ["12 PM", "1 PM"]),
        (["1A", "2A", "1B"], ["1A", "2A", "1B"]),
        (["2WD"] * 20 + ["AWD"], ["2WD"] * 20 + ["AWD"]),
        (["1.5", "n/a", "", "#DIV/0!", "NaN", "-"], [1.5, None, None, None, None, None]),
        (["1.5", "NaN"], [1.5, None]),
        (["007", "12"], ["007", "12"]),
        (["12345678901234567890123", "1"], ["12345678901234567890123", "1"]),
        (["+", "-", "None"], ["+", "-", "None"]),
        (["TRUE", "false"], [True, False]),
        (["13/01/2024", "2/3/24"], [datetime(2024, 1, 13), datetime(2024, 3, 2)]),
        (
            ["1/13/2024 12:30 AM", "2/3/2024 1:00 PM"],
            [datetime(2024, 1, 13, 0, 30), datetime(2024, 2, 3, 13)],
        ),
        (["01.02.2024"], [datetime(2024, 2, 1)]),
        (["5 March 2024", "6-Mar-24"], [datetime(2024, 3, 5), datetime(2024, 3, 6)]),
        (["5 Sept. 2024", "05SEP2024", "Thu, 5th September 2024"], [datetime(2024, 9, 5)] * 3),
        (["Mar 5, 2024", "Tuesday, March 5th, 2024", "Mar-05-2024"], [datetime(2024, 3, 5)] * 3),
        (["5/Mar/2024 1:00 PM", "5-Mar-24 13:00 PM"], [datetime(2024, 3, 5, 13)] * 2),
        (["5MAR2024"], [datetime(2024, 3, 5)]),
        (["2024-Mar-05"], [datetime(2024, 3, 5)]),
        (["2024年3月5日"], [datetime(2024, 3, 5)]),
        (["2024-03-05T10:00:00.5+02:00"], [datetime(2024, 3, 5, 8, 0, 0, 500_000)]),
        (["13 01 2018 00:10"], [datetime(2018, 1, 13, 0, 10)]),
        (["20180102:0310", "20180102T031000Z", "20180102 03:10"], [datetime(2018, 1, 2, 3, 10)] * 3),
        (["20180102"], [20180102]),
        (["-1:30", "-0:00:30", "0:45"], [timedelta(minutes=each) for each in (-90, -0.5, 45)]),
        (["#SPILL!", "1.5", "#CALC!", "#WERT!", "Err:502", "#####"], [None, 1.5, None, None, None, None]),
        (["oak", "#REF!", "#5"], ["oak", None, "#5"]),
        (["'-5.0°C", "3°C"], [-5, 3]),
        (["6:30", "25:00:01"], [timedelta(hours=6.5), timedelta(hours=25, seconds=1)]),
    ],
)
def test_cells_become_the_values_they_spell(save, cells, values):
    text = "v;y\n" + "".join(f"{cell};1\n" for cell in cells)
    assert read_table(save(text))["v"].to_pylist() == values


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.sampled_from([",", ";", "\t", " "]))
def test_floats_come_back_exactly(tmp_path_factory, values, mark):
    file = tmp_path_factory.getbasetemp() / "floats.txt"
    file.write_text(f"x{mark}y\n" + "".join(f"{value!r}{mark}1\n" for value in values))
    assert read_table(file)["x"].to_pylist() == values


@pytest.mark.parametrize(
    ("cell", "option", "choice", "value"),
    [
        ("1,234", "decimal_mark", "comma", 1.234),
        ("1,234", "decimal_mark", "point", 1234),
        ("01/02/2024", "date_order", "day-first", datetime(2024, 2, 1)),
        ("01/02/2024", "date_order", "month-first", datetime(2024, 1, 2)),
    ],
)
def test_a_cell_with_two_meanings_needs_an_option(save, cell, option, choice, value):
    file = save(f"v;y\n{cell};1\n")
    with pytest.raises(InputError, match=f'Row 2 .*"{cell}".*--{option.replace("_", "-")} {choice}'):
        read_table(file)
    assert read_table(file, **{option: choice})["v"].to_pylist() == [value]


def test_other_columns_settle_the_decimal_mark(save):
    assert read_table(save("a;b;c\n1,234;0,5;1.234\n")).to_pylist() == [{"a": 1.234, "b": 0.5, "c": 1234}]


@pytest.mark.parametrize("text", ["a;b\n1.017;2\n998;3\n", "a;b\n1,017;0,5\n998;3\n"])
def test_what_looks_like_thousands_is_not_read_as_decimals(save, text):
    with pytest.raises(InputError, match="--decimal-mark"):
        read_table(save(text))


def test_options_overrule_the_guesses(save):
    file = save("a:b\n2019:2020\n007:1\n")
    table = read_table(file, separator=":", skip_rows=1, header=True, numbers=["2019"], categories=["2020"])
    assert table.to_pylist() == [{"2019": 7, "2020": "1"}]


def test_options_tell_decimal_commas_from_a_title_above_two_columns(save):
    file = save("x\n1,5\n2,25\n")
    assert read_table(file, separator="semicolon").to_pydict() == {"x": [1.5, 2.25]}
    assert read_table(file, header=False).to_pydict() == {"column_1": [1, 2], "column_2": [5, 25]}


def test_a_line_break_in_a_cell_far_down_a_large_file_stays_in_its_cell(tmp_path):
    file = tmp_path / "runs.csv"
    file.write_text("x,note\n" + "1.5,plain\n" * 200_000 + '2.5,"two\nlines"\n' * 200_000)
    assert read_table(file)["note"].value_counts().field("counts").to_pylist() == [200_000, 200_000]


def test_missing_codes_match_numbers_by_value_and_words_in_any_case(save):
    table = read_table(save("x;y\n-200,0;1\n1,5;Void\n2;3\n3;4\n"), missing=[-200, "void"])
    assert table.to_pydict() == {"x": [None, 1.5, 2, 3], "y": [1, None, 3, 4]}


def test_a_number_can_mark_gaps_among_dates_and_amounts(save):
    table = read_table(save("day,size\n2024-01-31,-999\n-999,2 mm\n2024-01-31,-999 mm\n"), missing=[-999])
    day = datetime(2024, 1, 31)
    assert table.to_pydict() == {"day": [day, None, day], "size": [None, 2, None]}


@pytest.mark.parametrize(
    ("usual", "other", "message"),
    [
        ("{}.5 mm", "{}.5 cm", '"20.5 cm" in "x", which is not a number in mm'),
        ("{}.5", "{}.5 mm", '"20.5 mm" in "x", which is not a number'),
        ("{}.5", "{},5", 'not a number written like "1.5"'),
        ("2024-01-{}", "{}.01.2024", 'not a date written like "2024-01-1"'),
    ],
)
def test_measurements_that_change_their_unit_or_notation_are_refused(save, usual, other, message):
    cells = [(usual if at < 20 else other).format(at) for at in range(1, 30)]
    with pytest.raises(InputError, match=f"Row 21 .*{message}"):
        read_table(save("x;y\n" + "".join(f"{cell};1\n" for cell in cells)))


@pytest.mark.parametrize(
    ("first", "second", "values"),
    [
        ("998", "1.017", ["998", "1.017"]),
        ("1 mm", "2 cm", ["1 mm", "2 cm"]),
        ("1 mm", "2.5 mm", [1, 2.5]),
        ("NA", "2 mm", [None, 2]),
    ],
)
def test_files_read_in_batches_settle_a_column_together(save, tmp_path, first, second, values):
    save(f"x,y\n{first},1\n", "in/a.csv")
    save(f"x,y\n{second},1\n", "in/b.csv")
    batches = pa.concat_tables(batch.table for batch in read_batches(tmp_path / "in"))
    assert batches["x"].to_pylist() == read(tmp_path / "in").table["x"].to_pylist() == values


def test_skipped_rows_are_counted_and_the_rest_keep_their_numbers(save):
    reading = read(save("Title\n\nx,y\nkN,mm\n1,2\n\n3,4\n5\n6,7\nTotal,13\n"))
    assert reading.row_numbers.tolist() == [5, 7, 8, 9]
    notes = " ".join(reading.notes)
    assert all(part in notes for part in ("2 rows above", "row 4 as units", "row 6", "row 8", "row 10"))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("x,y\n1,2\nabout 3,4\n5,6\n", "a.csv", 'Row 3 of a.csv has "about 3" in "x"'),
        ("x,y\nbroken,2\n3,4\n5,6\n", "a.csv", 'Row 2 of a.csv has "broken"'),
        ("5,oops,2,7\n" + "3,4,5,1\n" * 5, "a.csv", 'Row 1 of a.csv has "oops"'),
        ("d,y\n2024-02-30,1\n2024-02-01,2\n2024-02-02,3\n", "a.csv", "Row 2 .* not a date"),
        ("x,y\n1,2\n3,4,5\n6,7\n8,9\n", "a.csv", "Row 3 of a.csv has more cells"),
        ("x,y\n" + "1,2\n" * 500 + "3,4,5\n", "a.csv", "Row 502 of a.csv has more cells"),
        ("x\n1,5\n2,5\n3,25\n", "a.csv", "Row 2 .* --separator semicolon.* --no-header"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "a.csv", "commas are decimal marks"),
        ("x,y\n5%,1\n0.06,2\n7%,3\n", "a.csv", "Row 3 .* not a number in %"),
        ("x y z\n1 2 3\n4   6\n7 8 9\n1 2 3\n", "a.txt", "Row 3 of a.txt has fewer"),
        ('x,t\n1,a\n2,b\n3,"c\n4,d\n5,e\n', "a.csv", "Row 4 .* never closes"),
        ("x,t\n1,é\n".encode() + b"1,a\n" * 70_000 + b"2,\xe9\n", "a.csv", "--encoding"),
        ("", "a.csv", "is empty"),
        ("\n\n", "a.csv", "holds no table"),
        (bytes(range(256)), "a.csv", "not readable as text"),
        (gzip.compress(PLAIN.encode())[:30], "a.csv.gz", "cannot be read"),
        (PLAIN, "a.parquet", "cannot be read"),
        (PLAIN, "a.xlsx", "not an Excel workbook"),
        (b"PK\3\4 cut short", "a.xlsx", "cannot be read"),
        ("x," * 20_001, "a.csv", "limit of 20,000 columns"),
        ("x,t\n1," + "a" * 100_001, "a.csv", "limit of 100,000 characters"),
        ("x,t\n1," + "1" * 200_000, "a.csv", "limit of 100,000 characters"),
        ("x,t\n" + "1,a\n" * 500 + "a" * 5_000_000, "a.csv", "bytes in a line"),
    ],
    ids=lambda value: value if len(value) < 40 and isinstance(value, str) else "",
)
def test_a_faulty_file_is_refused_in_one_line_that_names_the_cause(save, content, name, message):
    with pytest.raises(InputError, match=message) as error:
        read_table(save(content, name))
    assert "\n" not in str(error.value)


def test_rows_and_unpacked_size_are_limited(save, monkeypatch):
    file = save(gzip.compress(b"x,y\n" + b"1,2\n" * 500_000), "a.csv.gz")
    monkeypatch.setattr(limits, "MAX_ROWS", 1000)
    with pytest.raises(InputError, match="1,000 rows"):
        read(file)
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="bytes unpacked"):
        list(read_batches(file))


@pytest.mark.parametrize(
    ("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", pa.Codec("zstd"))]
)
def test_packed_text_is_unpacked(save, suffix, module):
    packed = bytes(module.compress(PLAIN.encode()))
    assert read_table(save(packed, f"runs.csv.{suffix}")).to_pydict() == EXPECTED


def test_a_zip_of_one_table_is_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "runs.zip", "w") as archive:
        archive.writestr("runs.csv", PLAIN)
    assert read_table(tmp_path / "runs.zip").to_pydict() == EXPECTED


def test_a_folder_or_pattern_joins_files_by_column_name(save, tmp_path):
    files = [save("x,y\n1,2\n", "in/a.csv"), save("Y;X\n4;3,5\n", "in/b.csv")]
    save("notes", "in/README.md")
    save("lock", "in/~$a.xlsx")
    assert source_files(tmp_path / "in") == source_files(tmp_path / "in/*.csv") == files
    reading = read(tmp_path / "in")
    assert reading.table.to_pydict() == {"x": [1, 3.5], "y": [2, 4]}
    assert reading.place(1) == "Row 2 of b.csv"
    save("x,y,z\n1,2,3\n", "in/c.csv")
    save("x,w\n1,2\n", "in/d.csv")
    with pytest.raises(InputError, match=r'd\.csv and c\.csv .* "w"'):
        read(tmp_path / "in")
    with pytest.raises(InputError, match="There is no file"):
        read(tmp_path / "out/*.csv")


def test_a_workbook_gives_its_table_past_a_sheet_of_notes(save_workbook):
    rows = [["when", "load", "size", "id"], *[[date(2024, 2, 1), 1.234, "0,5", "007"]] * 3]
    file = save_workbook(Notes=[["About"], ["A test"]], Data=[[], *([None, *row] for row in rows)])
    reading = read(file)
    assert reading.table.to_pylist()[0] == dict(
        zip(rows[0], [datetime(2024, 2, 1), 1.234, 0.5, "007"], strict=True)
    )
    assert reading.row_numbers.tolist() == [3, 4, 5]
    assert '"Notes"' in reading.notes[0]
    assert read_table(file, sheet="notes").to_pydict() == {"About": ["A test"]}
    with pytest.raises(InputError, match='Did you mean "Data"'):
        read_table(file, sheet="Date")


def test_parquet_keeps_its_types(tmp_path):
    table = pa.table(
        {"x": pa.array([1.5, None], pa.float32()), "day": [date(2024, 1, 1)] * 2, "l": [[1], []]}
    )
    pq.write_table(table, tmp_path / "runs.parquet")
    assert read_table(tmp_path / "runs.parquet") == table


def test_batches_equal_the_whole_even_if_the_last_row_changes_every_type(save):
    file = save("x,day,note,id\n" + "1,01/02/2024,,5\n" * 280_000 + "1.5,13/02/2024,late,007\n\n")
    batches, whole = list(read_batches(file, ReadOptions())), read(file)
    assert len(batches) > 1
    assert pa.concat_tables(batch.table for batch in batches) == whole.table
    assert whole.table.slice(0, 1).to_pylist() == [
        {"x": 1, "day": datetime(2024, 2, 1), "note": None, "id": "5"}
    ]
    assert sum("row 280003" in note for batch in batches for note in batch.notes) == 1


def test_importing_tables_loads_no_heavy_library():
    code = (
        "import sys, somrbf.tables.description, somrbf.tables.writing;"
        "assert not {'prefect', 'sklearn', 'numba', 'pandas', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "shape", "column", "mean"),
    [
        ("AirQualityUCI.csv", (9357, 15), "T", 18.3178),
        ("auto-mpg.data", (398, 9), 0, 23.5146),
        ("abalone.csv", (4177, 9), 8, 9.9337),
        ("airfoil_self_noise.dat", (1503, 6), 5, 124.8359),
        ("winequality-red.csv", (1599, 12), "quality", 5.6360),
        ("parkinsons_updrs.data", (5875, 22), "total_UPDRS", 29.0189),
        ("Concrete_Data.xls", (1030, 9), 8, 35.8178),
        ("ENB2012_data.xlsx", (768, 10), "Carga de calor", 22.3072),
    ],
)
def test_published_files_read_to_their_known_shape_and_mean(shared, name, shape, column, mean):
    table = read_table(shared / "data/raw" / name, missing=[-200] if name.startswith("Air") else [])
    assert table.shape == shape
    assert np.nanmean(table[column].to_numpy()) == pytest.approx(mean, abs=1e-4)


@pytest.mark.parametrize("rows_before", [0, 70_000])
@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        *((label, "cp1252") for label in ("20 °C or so", "N/mm² µm", "Modèle", "Größe", "Pressão", "€")),
        *((label, "cp1252") for label in ("créé", "süß", "GRÖßE", "diseñó", "±°", "Æø")),
        ("Температура", "cp1251"),
        ("Wysokość", "cp1250"),
        ("Θερμοκρασία", "cp1253"),
        ("温度データ", "shift_jis"),
        ("é", "utf-8"),
        ("温度", "utf-16-le"),
    ],
)
def test_the_encoding_is_found_wherever_its_letters_first_occur(save, label, encoding, rows_before):
    text = "x,t\n" + "1.5,a\n" * rows_before + f"2.5,{label}\n" * 2
    assert read_table(save(text.encode(encoding)))["t"][-1].as_py() == label


def test_an_option_overrules_the_detected_encoding(save):
    assert read_table(save("Länge\n1\n".encode("cp850")), encoding="cp850").column_names == ["Länge"]


def test_a_file_that_is_cut_short_while_it_is_read_is_an_error(save):
    file = save("x,y\n" + "1.5,2.5\n" * 3_000_000)
    batches = read_batches(file)
    next(batches)
    os.truncate(file, 5000)
    with pytest.raises(InputError, match=r"runs\.csv changed while it was being read"):
        list(batches)


def test_a_code_for_gaps_can_belong_to_one_column(save):
    file = save("DIR,HGT,lab\n99,99.00,<=1\n5,x,x\n7,1.5,a\n")
    table = read_table(file, missing=["hgt=99", "HGT=x", "<=1"])
    assert table.to_pydict() == {"DIR": [99, 5, 7], "HGT": [None, None, 1.5], "lab": [None, "x", "a"]}
    with pytest.raises(InputError, match='Did you mean "HGT"'):
        read_table(file, missing=["HGTT=99"])


@pytest.mark.parametrize("numbers", [6, 50])
def test_a_column_that_is_mostly_a_gap_word_is_still_numbers(save, numbers):
    file = save("DIR SPD\n" + "".join("MM 1\n" * 30 + f"{at * 7} 2\n" for at in range(numbers)))
    with pytest.raises(InputError, match="--missing DIR=MM"):
        read_table(file)
    assert read_table(file, missing=["DIR=MM"])["DIR"].drop_null().to_pylist() == list(
        range(0, 7 * numbers, 7)
    )


def test_files_in_other_units_are_not_joined(save, tmp_path):
    save("heat,y\ndegC,mm\n20,1\n", "in/a.csv")
    save("Y,Heat\n[mm],[°C]\n2,30\n", "in/b.csv")
    save("heat,y\n40,3\n", "in/c.csv")
    assert read_table(tmp_path / "in").field("heat").metadata == {b"unit": b"degC"}
    save("y,heat\nmm,degF\n4,100\n", "in/d.csv")
    with pytest.raises(InputError, match=r'"heat" in d\.csv is in "degF", but was in "degC" in a\.csv'):
        read_table(tmp_path / "in")


@pytest.mark.parametrize("mark", [",", ";"])
@pytest.mark.parametrize(
    "last",
    [
        "7,1.250,2.5", "7,1.250,", "NA,nan,-", "7.5,1.250,inf", "007,1.250,2.5", "0x1F,1.250,2.5", ",,", "",
        "7,1.250", "Total,1,2", "n,x,y", "# end", "7,1.250,oops", "7,1.250,#DIV/0!", "7,0.5,true",
        "NA,NA,NA\n", "\n7,1.250,2.5", "\r\n\r",
    ],
)  # fmt: skip
def test_a_large_file_of_numbers_reads_as_its_text_does_whatever_its_last_row(save, mark, last):
    rows = "".join(f"{at - 5},{1 + at % 900}.125,{at / 7}\n" for at in range(40_000))
    file = save(f"Rig 4\n\nn,x,y\ns,mm,N\n{rows}{last}\n".replace(",", mark))
    whole, (batch,) = read(file), read_batches(file)
    assert whole.table.equals(batch.table, check_metadata=True)
    assert whole.notes == batch.notes and np.array_equal(whole.row_numbers, batch.row_numbers)


def test_thousands_far_down_a_large_file_are_not_read_as_decimals(save):
    with pytest.raises(InputError, match="--decimal-mark"):
        read_table(save("a;b\n" + "1.017;2\n" * 200_000 + "998;3\n"))
