import numpy as np
import pyarrow as pa
import pytest

from somrbf.core.errors import InputError
from somrbf.model.encoding import fit_encoding
from somrbf.tables.columns import MAX_CATEGORIES
from somrbf.tables.reading import ReadOptions, read, read_batches

TRAINING = pa.table({"load": [1.0, 2, None, 9], "metal": ["zinc", "zinc", "brass", "steel"], "y": [0] * 4})
ENCODING = fit_encoding(TRAINING, ["load", "metal"], ["y"])


def test_numbers_pass_through_and_labels_become_indicators():
    values = ENCODING.encode(TRAINING).values
    assert values.tolist() == [[1, 1, 0, 0], [2, 1, 0, 0], [2, 0, 1, 0], [9, 0, 0, 1]]
    assert values.dtype == np.float64 and values.flags.c_contiguous
    assert ENCODING.spans == {"load": slice(0, 1), "metal": slice(1, 4)}


def test_new_rows_are_filled_from_the_training_rows_and_flagged(save):
    encoded = ENCODING.encode(read(save("METAL,extra,Load\nSteel,a,5\ngold,b,10\n,c,\n")))
    assert encoded.values.tolist() == [[5, 0, 0, 1], [10, 0.5, 0.25, 0.25], [2, 0.5, 0.25, 0.25]]
    assert encoded.flags(far=np.array([False, True, False])).to_pylist() == [
        "",
        "far from the training data; load outside its training range; metal has an unseen or rare category",
        "load missing; metal missing",
    ]


def test_dates_are_days_and_times_are_hours(save):
    reading = read(save("day,at\n1970-01-02 12:00,6:30\n"))
    assert fit_encoding(reading.table, ["day", "at"]).encode(reading).values.tolist() == [[1.5, 6.5]]


@pytest.mark.parametrize("reader", [read, lambda file: next(read_batches(file))])
def test_a_category_stays_one_when_its_labels_all_look_like_numbers(save, reader):
    encoding = fit_encoding(pa.table({"grade": ["1.0", "2.50", "A"]}), ["grade"])
    encoded = encoding.encode(reader(save("grade\n2.50\n1.0\n")))
    assert encoded.values.tolist() == [[0, 1, 0], [1, 0, 0]]


def test_two_labels_take_one_column_and_many_are_bounded():
    table = pa.table({"on": [True, False] * 100, "lot": [f"lot {n}" for n in range(200)]})
    assert fit_encoding(table, ["on", "lot"]).encode(table).values.shape == (200, 1 + MAX_CATEGORIES)


def test_a_column_that_is_empty_in_a_fold_still_encodes():
    table = pa.table({"x": pa.nulls(2, pa.float64()), "t": pa.nulls(2, pa.string())})
    assert np.isfinite(fit_encoding(table, ["x", "t"]).encode(table).values).all()


def test_a_table_without_rows_encodes_to_none(save):
    encoded = ENCODING.encode(read(save("load,metal\n")))
    assert encoded.values.shape == (0, 4) and len(encoded.flags()) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("metal,y\nzinc,1\n", 'The model needs "load", which runs.csv lacks'),
        ("load,metal\nheavy,zinc\n", 'Row 2 of runs.csv has "heavy" in "load"'),
        ("load,metal\n1,zinc\ninf,zinc\n", "Row 3 .* infinite"),
        ("load,metal\n2024-01-01,zinc\n", "Give a number"),
        ('load,metal\n"1,234",zinc\n', "--decimal-mark"),
        ("1,zinc,3,4\n", "matched by position"),
    ],
)
def test_rows_that_cannot_be_encoded_are_named(save, text, message):
    with pytest.raises(InputError, match=message):
        ENCODING.encode(read(save(text)))


def test_a_late_stray_word_is_named_with_its_row(save):
    file = save("load,metal\n" + "1.5,zinc\n" * 500_000 + "oops,zinc\n")
    with pytest.raises(InputError, match=r'Row 500002 of runs\.csv has "oops"'):
        for batch in read_batches(file):
            ENCODING.encode(batch)


def test_positions_do_not_shift_when_a_file_without_a_header_lacks_a_column(save):
    encoding = fit_encoding(read(save("9,1,2\n8,3,4\n")).table, ["column_2", "column_3"], ["column_1"])
    for text, row in [("9,5,6\n", [5, 6]), ("5,6\n", [5, 6]), (",5,6\n", [5, 6]), ("9,,6\n", [2, 6])]:
        assert encoding.encode(read(save(text))).values.tolist() == [row]
    with pytest.raises(InputError, match="position"):
        encoding.encode(read(save("9,5,\n")))


def test_spellings_of_a_label_train_as_one():
    typed = pa.table({"metal": ["CAST  Iron", "cast iron", "cast iron", " zinc.", "zinc", "zinc", "ｚinc"]})
    clean = pa.table({"metal": ["cast iron"] * 3 + ["zinc"] * 4})
    encoding = fit_encoding(typed, ["metal"])
    assert encoding == fit_encoding(clean, ["metal"])
    assert encoding.encode(typed).values.ravel().tolist() == [0, 0, 0, 1, 1, 1, 1]


def test_declared_categories_keep_their_case(save):
    reading = read(save("gene\nAA\nAa\naa\n"), ReadOptions(categories=("gene",)))
    assert fit_encoding(reading.table, ["gene"]).encode(reading).values.tolist() == np.eye(3).tolist()


def test_long_serials_that_round_alike_are_different_labels():
    encoding = fit_encoding(pa.table({"lot": ["1" * 20, "a"]}), ["lot"])
    assert encoding.encode(pa.table({"lot": ["1" * 19 + "2"]})).unseen.all()


def test_new_rows_may_leave_out_the_training_unit_but_not_change_it(save):
    encoding = fit_encoding(read(save("size\n6.4 mm\n7 mm\n")).table.take([0, 1]), ["size"])
    for cell in ("6.5mm", "6.5"):
        assert encoding.encode(read(save(f"size\n{cell}\n"))).values.tolist() == [[6.5]]
    for rows in (read(save("size\n6.5 cm\n")), pa.table({"size": ["6.5 cm"]})):
        with pytest.raises(InputError, match='in "cm", but was in "mm"'):
            encoding.encode(rows)


def test_a_category_stays_one_when_its_new_labels_share_a_unit(save):
    encoding = fit_encoding(pa.table({"dose": ["1 g", "10 mg", "20 mg"]}), ["dose"])
    assert encoding.encode(read(save("dose\n20 mg\n10 mg\n"))).values.tolist() == [[0, 0, 1], [0, 1, 0]]


def test_gaps_stay_apart_from_labels_that_are_merged():
    (fitted,) = fit_encoding(pa.table({"on": [None, "yes", "YES", "yes", None, "no"]}), ["on"]).inputs
    assert (fitted.labels, fitted.fill) == (("yes", "", "no"), (3 / 6, 2 / 6, 1 / 6))


def test_all_the_inputs_that_a_file_lacks_are_named_with_any_that_seem_renamed(save):
    training = read(save("sensor_1,sensor_2,alcohol\n1,2,3\n")).table
    with pytest.raises(InputError) as error:
        fit_encoding(training, training.column_names).encode(read(save("Sensor_1,alcohol (%)\n1,3\n")))
    assert str(error.value) == (
        'The model needs "sensor_2", "alcohol", which runs.csv lacks. '
        'Is "alcohol" called "alcohol (%)" there? Add or rename those columns.'
    )


@pytest.mark.parametrize(
    ("trained_on", "new", "options", "expected"),
    [
        ("31/01/1970", "01/02/1970", {}, 31),
        ("01/31/1970", "01/02/1970", {}, 1),
        ("31/01/1970", "01/13/1970", {}, 12),
        ("31/01/1970", "01/02/1970", {"date_order": "month-first"}, 1),
        ("0,5", "1,234", {}, 1.234),
        ("0,5", "1,234.5", {}, 1234.5),
        ("0,5", "1,234", {"decimal_mark": "point"}, 1234),
    ],
)
def test_training_settles_cells_that_the_new_file_and_the_options_leave_open(
    save, trained_on, new, options, expected
):
    encoding = fit_encoding(read(save(f"x;y\n{trained_on};1\n")).table, ["x"])
    assert encoding.encode(read(save(f"x;y\n{new};1\n"), ReadOptions(**options))).values == expected


@pytest.mark.parametrize(("trained_on", "new"), [("1970-01-31", "01/02/1970"), ("0.5", "1,234")])
def test_training_that_gave_no_sign_settles_nothing(save, trained_on, new):
    encoding = fit_encoding(read(save(f"x;y\n{trained_on};1\n")).table, ["x"])
    with pytest.raises(InputError, match="two ways"):
        encoding.encode(read(save(f"x;y\n{new};1\n")))


def test_a_match_by_position_is_spelled_out(save):
    encoding = fit_encoding(pa.table({"y": [1], "a": [2], "b": [3]}), ["a", "b"], ["y"])
    (note,) = encoding.notes_on(read(save("1,2\n3,4\n")))
    assert note.endswith('by position: "column_1" as "a", "column_2" as "b".')
    assert encoding.notes_on(read(save("b,a\n3,4\n"))) == []


def test_a_units_row_is_kept_and_checked(save):
    training = read(save("heat,y\n[degC],[mm]\n20,1\n30,2\n")).table
    encoding = fit_encoding(training, ["heat"], ["y"])
    assert (encoding.inputs[0].unit, encoding.target_units) == ("degC", ("mm",))
    for same in ("heat\n25\n", "heat\n°C\n25\n", "heat\n(deg C)\n25\n", "heat\n25 °C\n"):
        assert encoding.encode(read(save(same))).values == 25
    for other in ("heat,n\ndegF,-\n77,1\n", "heat\ndegF\n77\n", "heat\n77°F\n"):
        with pytest.raises(
            InputError, match=r'"heat" in runs\.csv is in ".*F", but was in "degC" in training'
        ):
            encoding.encode(read(save(other)))


@pytest.mark.parametrize(
    ("trained_on", "cell", "expected"),
    [
        (["10%", "90%"], "40%", 40),
        (["0.1", "0.9"], "40%", 0.4),
        (["0.1", "0.9"], "250%", 2.5),
        (["0.1", "0.9"], "0.5%", 0.5),
        (["0", "100"], "40%", 40),
        (["0", "100"], "0.5%", 0.5),
    ],
)
def test_a_percentage_takes_the_scale_of_training(save, trained_on, cell, expected):
    encoding = fit_encoding(read(save("\n".join(["x", *trained_on]))).table, ["x"])
    assert encoding.encode(read(save(f"x\n{cell}\n"))).values == expected


def test_a_percentage_that_fits_both_scales_is_refused(save):
    with pytest.raises(InputError, match=r"as 1 or as 0\.01"):
        fit_encoding(pa.table({"x": [0, 8]}), ["x"]).encode(read(save("x\n4%\n")))


def test_another_value_in_a_constant_column_flags_its_row(save):
    training = read(save("x,rig,site\n1,3.5,north\n2,3.5,north\n")).table
    encoding = fit_encoding(training, ["x"], constants=["rig", "site"])
    rig, site = (f"{name} differs from its constant training value" for name in ("rig", "site"))
    for text, flags in [
        ("x,rig,site\n1,3.50,North\n1,4,north\n1,,south\n", ["", rig, site]),
        ("x,rig\n1,3.5\n1,broken\n", ["", rig]),
        ("1,4,north\n1,3.5,north\n", [rig, ""]),
        ("x\n1\n", [""]),
    ]:
        assert encoding.encode(read(save(text))).flags().to_pylist() == flags


@pytest.mark.parametrize("text", ["DIR,hgt\n99,99.0\n1,MM\n2,4\n", "99,99.0\n1,MM\n2,4\n"])
def test_a_columns_own_codes_follow_it_into_new_files(save, text):
    encoding = fit_encoding(pa.table({"DIR": [0, 360], "HGT": [1, 5]}), ["DIR", "HGT"])
    encoded = encoding.encode(read(save(text)), missing=["HGT=99", "HGT=MM"])
    assert encoded.values.tolist() == [[99, 3], [1, 3], [2, 4]]
