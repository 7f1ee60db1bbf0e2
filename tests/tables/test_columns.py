from datetime import date, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from somrbf.core.errors import InputError
from somrbf.reports.reading import reading_section, warnings_in
from somrbf.settings import TableSettings
from somrbf.tables.columns import find_column, select_columns, target_values
from somrbf.tables.description import describe
from somrbf.tables.diagnostics import missing_code
from somrbf.tables.reading import Reading, ReadOptions, read
from somrbf.training.dataset import load_dataset

ROWS = 100
X, Y = np.random.default_rng(0).normal(size=(2, ROWS))


def select(options=None, **columns):
    reading = Reading.of(pa.table({"x": X, "y": Y, **columns}))
    return select_columns(reading, **{"targets": ["y"], **(options or {})})


def test_columns_are_found_in_any_case_and_spacing_or_by_position(save):
    reading = read(save("Flow  rate ,yield\n1,2\n"))
    assert find_column(reading, " flow rate") == find_column(reading, "FLOW_RATE") == "Flow rate"
    with pytest.raises(InputError, match=r'^runs\.csv has no column "yeild"\. Did you mean "yield"\?$'):
        find_column(reading, "yeild")
    reading = read(save("1,2\n3,4\n"))
    assert find_column(reading, "2") == find_column(reading, "Column 2") == "column_2"
    with pytest.raises(InputError, match="position from 1 to 2"):
        find_column(reading, "3")


def test_part_of_one_long_name_suggests_it_and_choices_are_quoted(save):
    reading = read(save("Water (kg, dry);Slag (kg, dry);Compressive strength (MPa, at 28 days)\n1;2;3\n"))
    with pytest.raises(InputError, match=r'Did you mean "Compressive strength \(MPa, at 28 days\)"'):
        find_column(reading, "Strength")
    with pytest.raises(InputError, match=r'Choose from: "Water \(kg, dry\)", "Slag'):
        find_column(reading, "kg")


def test_names_that_differ_only_in_case_stay_apart(save):
    reading = read(save("t,T\n1,2\n"))
    assert [find_column(reading, name) for name in "tT"] == ["t", "T"]


def test_identifiers_and_constants_are_set_aside_but_a_swept_setting_is_not():
    count = np.arange(1, ROWS + 1)
    counters = dict.fromkeys(["speed", "Reynolds number", "Run", "sample_id", "PartID"], count)
    selection = select(**counters, tag=[f"r{n}" for n in count], rig=[3] * ROWS, blank=[None] * ROWS)
    assert selection.inputs == ("x", "speed", "Reynolds number")
    assert all(record.reason for record in selection.columns if record.role == "set aside")


def test_features_ignore_and_reserved_choose_the_inputs():
    columns = {"id": np.arange(ROWS), "batch": ["a", "b"] * 50, "z": X**2}
    assert select({"features": ["ID", "z"]}, **columns).inputs == ("id", "z")
    assert select({"ignore": ["z"], "reserved": ["batch"]}, **columns).inputs == ("x",)
    assert select({"targets": []}, **columns).inputs == ("x", "y", "batch", "z")
    with pytest.raises(InputError, match="is a target"):
        select({"features": ["y"]})


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"y": ["good"] * 100}, "only one class"),
        ({"y": [np.nan] * ROWS}, "is empty"),
        ({"x": [1.0] * ROWS}, "no column left"),
        ({"x": np.r_[X[:9], np.inf, X[10:]]}, 'Row 10 .* infinite value in "x"'),
        ({"x": np.r_[X[:9], -1e308, X[10:]]}, "Row 10 .* past the limit .* --missing x=-1e.308"),
        ({"y": 1e200 * Y}, 'Row 1 .* past the limit .* in "y"'),
        ({"x": [*map(str, X[1:]), "oops"]}, 'Row 100 .* "oops" in "x"'),
        ({"x": [*map(str, X[40:]), *["<LOD"] * 40]}, "one of 40 such cells"),
        ({"x": np.r_[X[5:], [-200] * 5]}, "--missing x=-200 .* --not-missing x=-200"),
        ({"y": np.r_[Y[2:], [9999] * 2]}, "--missing y=9999"),
    ],
)
def test_a_problem_stops_a_fit_and_is_listed_for_describe(columns, message):
    with pytest.raises(InputError, match=message) as error:
        select(**columns)
    assert select({"strict": False}, **columns).problems[0] == str(error.value)


def test_a_problem_in_an_unused_column_stops_nothing():
    assert select({"ignore": ["z"]}, z=[*map(str, X[1:]), "oops"]).inputs == ("x",)


def test_a_table_without_rows_is_refused(save):
    with pytest.raises(InputError, match="no rows"):
        select_columns(read(save("x,y\n")), targets=["y"])


@pytest.mark.parametrize("codes", [[-999], [-999, 999] * 5])
def test_a_lone_code_and_codes_at_both_ends_are_found(codes):
    with pytest.raises(InputError, match="--missing x=-999"):
        select_columns(Reading.of(pa.table({"x": np.r_[X, codes]})), targets=[])


def test_a_code_can_be_declared_a_measurement():
    assert select({"not_missing": ["-200"]}, x=np.r_[X[5:], [-200] * 5]).inputs == ("x",)


@pytest.mark.parametrize(
    "values",
    [
        [1, 10, 100, 1000] * 25,
        [-1, 0, 1, 0] * 25,
        np.r_[[0] * 50, 1000 + X[50:]],
        np.minimum(100, 95 + 10 * X),
        np.tile([*range(1, 20), 1000], 5),
    ],
    ids=["decades", "coded levels", "often off", "saturated", "sweep with a far level"],
)
def test_real_extremes_are_not_taken_for_codes(values):
    assert not select(x=values).problems


def test_labels_that_are_partly_numbers_are_categories():
    assert select(x=["1", "2", "3", "4+"] * 25).columns[0].kind == "category"


def test_a_near_copy_of_the_target_is_pointed_out():
    (note,) = select(fahrenheit=32 + 1.8 * Y + 0.01 * X).warnings
    assert '"fahrenheit" is a near copy of the target "y"' in note


def test_targets_have_nan_for_gaps():
    table = pa.table({"a": [1, None], "b": [0.5, 2.0]})
    np.testing.assert_array_equal(target_values(table, ["b", "a"]), [[0.5, 1], [2, np.nan]])


def test_every_parquet_type_is_described(tmp_path):
    columns = {
        "exact": [Decimal("1.5"), Decimal("2.5"), None],
        "day": [date(2024, 1, 1), date(2024, 1, 31), None],
        "zoned": pa.array([0, 86_400_000, None], pa.timestamp("ms", "Europe/Paris")),
        "clock": [time(6, 30), time(7), None],
        "coded": pa.array(["1", "2", "1"]).dictionary_encode(),
        "long": pa.array(["a", "b", "a"], pa.large_string()),
        "switch": [True, False, True],
        "nested": [[1], [2], None],
    }
    pq.write_table(pa.table(columns), tmp_path / "all.parquet")
    reading = read(tmp_path / "all.parquet")
    description = describe(reading, select_columns(reading, targets=[]))
    assert description.headline == "all.parquet: 3 rows and 8 columns"
    assert [column.summary for column in description.columns] == [
        "1.5 to 2.5, mean 2",
        "2024-01-01 to 2024-01-31",
        "1970-01-01 to 1970-01-02",
        "6:30:00 to 7:00:00",
        '"1", "2"',
        '"a", "b"',
        '"true", "false"',
        "",
    ]


def test_describe_shows_a_column_with_a_stray_word_as_numbers(save):
    reading = read(save("x,y\n1,2\noops,4\n5,6\n3,1\n"))
    description = describe(reading, select_columns(reading, targets=[], strict=False))
    assert (description.columns[0].kind, description.columns[0].summary) == ("number", "1 to 5, mean 3")
    assert "Row 3" in description.problems[0]


def test_the_air_quality_code_stops_a_fit_until_it_is_declared(shared):
    file = shared / "data/raw/AirQualityUCI.csv"
    with pytest.raises(InputError, match="--missing -200"):
        select_columns(read(file), targets=["T"])
    selection = select_columns(read(file, ReadOptions(missing=("-200",))), targets=["T"])
    assert {record.name: record.missing for record in selection.columns}["T"] == 366


def test_spellings_of_a_label_are_one_category_and_one_group(save):
    file = save("rig,x,y\n" + "".join(f"{rig},{at},{at % 3}\n" for at, rig in enumerate("NNnSSs")))
    dataset, description = load_dataset(TableSettings(table=str(file), target=["y"], group="rig"), str(file))
    assert dataset.structure.groups.tolist() == [0, 0, 0, 1, 1, 1]
    assert (description.columns[0].distinct, description.columns[0].summary) == (2, '"N", "S"')
    assert any('spellings of a label in "rig": "n", "s"' in note for note in description.notes)


@pytest.mark.parametrize("cell", ["01/02/2024", "1,234"])
def test_describe_shows_cells_with_two_meanings_as_written(save, cell):
    reading = read(save(f"x;y\n{cell};1\n{cell};2\n"))
    assert (
        describe(reading, select_columns(reading, targets=[], strict=False)).columns[0].summary == f'"{cell}"'
    )


@pytest.mark.parametrize("last", [",55", "45,55"])
def test_a_last_row_of_sums_without_a_label_stops_a_fit(save, last):
    rows = "x,y\n" + "".join(f"{at},{at + 1}\n" for at in range(10))
    with pytest.raises(InputError, match=r'Row 12 .* sum of the rows above in .*"y"'):
        select_columns(read(save(rows + last)), targets=["y"])
    assert not select_columns(read(save(rows + "10,55")), targets=["y"]).problems


def test_a_likely_subject_is_pointed_out_until_rows_are_grouped_even_if_it_is_no_input(tmp_path):
    file = str(tmp_path / "visits.parquet")
    pq.write_table(pa.table({"subject": np.arange(ROWS) % 7, "site": ["a", "b"] * 50, "x": X, "y": Y}), file)

    def warnings(**settings):
        return load_dataset(TableSettings(table=file, target=["y"], **settings), file)[1].warnings

    for (warning,) in (warnings(), warnings(ignore=["subject"]), warnings(features=["x"])):
        assert "holds only for these same 7" in warning and '--group "subject"' in warning
    assert warnings(group="subject") == warnings(group="site", ignore=["subject"]) == ()


def test_labelled_rows_that_lack_most_inputs_are_counted():
    def gapped(values, rows):
        return np.where(np.arange(ROWS) < rows, np.nan, values)

    (warning,) = select(x=gapped(X, 30), a=gapped(X**2, 12), b=X**3, y=gapped(Y, 2)).warnings
    assert warning.startswith("Most inputs are missing in 10 rows of 98.")
    ticks = ["x", None, None, None] * 25
    assert not select(a=ticks, b=ticks).warnings


@pytest.fixture
def load_log(save):
    """Three days with a morning and an evening each, the latest first."""
    rows = [f"2024-05-0{day},{hour}:00,{day * hour},{hour % day}" for day in (3, 2, 1) for hour in (18, 6)]

    def load(rows=rows, **settings):
        file = str(save("\n".join(["Date,Time,x,y", *rows])))
        return load_dataset(TableSettings(table=file, target=["y"], **settings), file)

    return load


def test_too_few_dates_to_test_on_later_rows_get_a_warning(load_log):
    (warning,) = warnings_in(load_log()[1])
    assert "only for dates among the known ones" in warning
    assert warnings_in(load_log(time="date")[1]) == warnings_in(load_log(ignore=["date"])[1]) == []


@pytest.mark.parametrize("time", ["Date,Time", "time, date"])
def test_a_date_and_a_time_of_day_order_the_rows_together(load_log, time):
    dataset, _ = load_log(time=time)
    assert (dataset.structure.times - dataset.structure.times.min()).tolist() == [2.5, 2, 1.5, 1, 0.5, 0]
    assert dataset.inputs == ["x"]


def test_a_time_of_day_alone_orders_rows_only_where_the_dates_agree(load_log):
    with pytest.raises(InputError, match=r'time of day.* --time "Date" .* --time "Date,Time"'):
        load_log(time="Time")
    with pytest.raises(InputError, match="one column, or a date and a time of day"):
        load_log(time="Date,x")
    one_day = ["2024-05-01,9:00,1,2", "2024-05-01,8:00,2,1", "2024-05-01,10:30,4,4"]
    assert load_log(one_day, time="Time")[0].structure.times.tolist() == [9, 8, 10.5]


def test_rows_with_some_targets_are_counted_apart_from_rows_with_none(save):
    file = str(save("x,a,b\n1,5,2\n2,3,7\n3,,\n4,,\n5,1,\n6,,4\n7,2,\n"))
    dataset, description = load_dataset(TableSettings(table=file, target=["a", "b"]), file)
    (warning,) = description.warnings
    assert warning.startswith("2 rows lack a target") and dataset.structure.labelled.sum() == 5


def test_a_code_is_found_among_coarsely_rounded_values_that_are_as_frequent():
    assert missing_code(np.r_[np.arange(1, 60).repeat(12) / 10, [-200] * 20]) == (-200, 20)
    assert missing_code(np.r_[np.arange(1, 60).repeat(12) / 10, [200] * 12]) is None


def test_a_code_for_all_columns_is_advised_only_where_it_blanks_no_true_reading():
    coded = np.r_[X[5:], [99] * 5]
    (first, _) = select({"strict": False}, x=coded, z=coded[::-1]).problems
    assert "--missing x=99 " in first and "--missing 99 covers" in first
    (first, _) = select({"strict": False}, x=coded, z=coded[::-1], heading=np.arange(ROWS) * 3).problems
    assert "--missing 99" not in first
    assert select({"not_missing": ["x=99"]}, x=coded).inputs == ("x",)


@pytest.mark.parametrize("choice", [{"ignore": ["who"]}, {"features": ["x"]}, {}])
def test_a_report_shows_units_and_no_private_values(save, choice):
    rows = "".join(f"Smith {at},{at}.5,{at % 3}\n" for at in range(9))
    reading = read(save(f"Ward of Smith\nwho,x,y\n,kg,mm\n{rows}Smith left early\n"))
    section = str(reading_section(describe(reading, select_columns(reading, targets=["y"], **choice))))
    assert "Smith" not in section and "number, in kg" in section


def test_notes_beside_a_table_are_no_inputs(save):
    rows = "".join(f"{at},{at % 3},,{f'mean,{at}.5' if at < 3 else ','}\n" for at in range(9))
    assert select_columns(read(save(f"x,y,,,\n{rows}")), targets=["y"]).inputs == ("x",)
