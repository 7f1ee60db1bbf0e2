"""Workbooks, formats with types of their own, and files that are not tables."""

import gzip
import io
import pickle
import sqlite3
import zipfile
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
import scipy.io
import xlsxwriter
import xlwt

from somrbf.core.errors import InputError
from somrbf.tables.reading import read, read_batches, read_table

SHARES = [0.4, 0.07, 0.01234, 1 / 3]
AS_TEXT = "lot,share\na,40%\na,7%\na,1.2340%\nb,33.33333333333333%\n"


def xlsx(file):
    with xlsxwriter.Workbook(file) as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["lot", "share"])
        sheet.merge_range("B3:B5", "a")
        sheet.write("B6", "b")
        for row, (share, code) in enumerate(zip(SHARES, [9, 10, "0.0%", "[Red]0%"], strict=True), 2):
            sheet.write(row, 2, share, book.add_format({"num_format": code}))
        sheet.set_row(3, options={"hidden": True})
        sheet.set_column("C:C", options={"hidden": True})


def xls(file):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Runs")
    for row, column, text in [(1, 1, "lot"), (1, 2, "share"), (5, 1, "b")]:
        sheet.write(row, column, text)
    sheet.write_merge(2, 4, 1, 1, "a")
    for row, share in enumerate(SHARES, 2):
        sheet.write(row, 2, share, xlwt.easyxf(num_format_str="0.0%"))
    sheet.row(3).hidden = sheet.col(2).hidden = True
    book.save(file)


def ods(file, below=""):
    def text(word, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{word}</text:p></table:table-cell>'
        )

    covered, hidden = "<table:covered-table-cell/>", 'table:visibility="collapse"'
    lots = [text("a", 'table:number-rows-spanned="3"'), covered, covered, text("b")]
    shares = [f'<table:table-cell office:value-type="percentage" office:value="{each}"/>' for each in SHARES]
    cells = ["", text("lot") + text("share"), *map(str.__add__, lots, shares)]
    rows = "".join(
        f"<table:table-row {hidden * (at == 3)}><table:table-cell/>{row}</table:table-row>"
        for at, row in enumerate(cells)
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            '<table:table table:name="Runs">'
            f'<table:table-column table:number-columns-repeated="2"/><table:table-column {hidden}/>{rows}'
            f"{below.format(text('stray'))}</table:table></office:spreadsheet></office:body>"
            "</office:document-content>",
        )


@pytest.mark.parametrize("write", [xlsx, xls, ods])
def test_a_sheet_reads_as_it_shows(save, tmp_path, write):
    write(file := tmp_path / f"runs.{write.__name__}")
    reading = read(file)
    assert reading.table.equals(read_table(save(AS_TEXT)), check_metadata=True)
    assert reading.fractions["share"].tolist() == SHARES
    assert "Read 1 hidden row like any other, from row 4." in reading.notes
    assert "Read 1 hidden column like any other, from column 3." in reading.notes


def test_a_sheets_literal_percent_signs_negative_durations_and_errors(tmp_path):
    with xlsxwriter.Workbook(file := tmp_path / "runs.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["share", "lag", "y"])
        sheet.write_column(1, 0, [40, 50], book.add_format({"num_format": '0"%"'}))
        sheet.write_column(1, 1, [-0.0625, 1.5], book.add_format({"num_format": "[h]:mm"}))
        sheet.write_column(1, 2, ["#SPILL!", 2])
    lags = [timedelta(hours=-1.5), timedelta(hours=36)]
    assert read_table(file).to_pydict() == {"share": [40, 50], "lag": lags, "y": [None, 2]}


@pytest.mark.parametrize("place", ["XFD1048576", "A1048576", "XFD900", "H40"])
@pytest.mark.parametrize("stray", ["x", 5])
def test_a_stray_cell_is_left_out(tmp_path, place, stray):
    with xlsxwriter.Workbook(file := tmp_path / "runs.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["a", "b"], [1, 2], [3, 4], [5, 6]]):
            sheet.write_row(at, 0, row)
        sheet.write(place, stray)
    reading = read(file)
    assert reading.table.to_pydict() == {"a": [1, 3, 5], "b": [2, 4, 6]}
    assert any(place in note or "other text, from row 40" in note for note in reading.notes)


def test_a_stray_cell_is_left_out_of_an_open_document(tmp_path):
    below = (
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
        '<table:table-row><table:table-cell table:number-columns-repeated="16000"/>{}</table:table-row>'
    )
    ods(file := tmp_path / "runs.ods", below)
    assert read_table(file).shape == (4, 2)


TABLE = pa.table({"wood type": ["oak", "red ash", None], "x": [1.5, None, 3.0]})
JSON_LINES = '{"wood type": "oak", "x": 1.5}\n{"wood type": "red ash"}\n\n{"x": 3, "wood type": null}\n'
ARFF = (
    "% a rig\n\n@RELATION rig\n@attribute 'wood type' {oak, 'red ash'}\n@ATTRIBUTE\tx\tinteger\n"
    "@data\noak,1.5\n% later\n'red ash',?\n?,3\n"
)


def arrow_bytes(open_writer):
    with open_writer(sink := io.BytesIO(), TABLE.schema) as writer:
        writer.write_table(TABLE, max_chunksize=2)
    return sink.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (ARFF, "a.arff"),
        (ARFF.replace("\n", "\r\n"), "a.txt"),
        (ARFF.replace(" rig\n@", " my rig\n@").replace("integer", "real [0, 9] % mm"), "a.dat"),
        (ARFF.replace("oak,1.5", "oak\t1.5").replace("?,3", "?, 3,"), "a.arff"),
        (JSON_LINES, "a.jsonl"),
        (gzip.compress(JSON_LINES.encode()), "a.json.gz"),
        (arrow_bytes(pa.ipc.new_file), "a.feather"),
        (arrow_bytes(pa.ipc.new_stream), "a.arrows"),
    ],
    ids=lambda value: value if value[:2] == "a." else "",
)
def test_formats_with_types_give_the_same_table(save, content, name):
    file = save(content, name)
    assert read_table(file).to_pydict() == TABLE.to_pydict()
    assert [row for batch in read_batches(file) for row in batch.table.to_pylist()] == TABLE.to_pylist()


def test_arff_has_dates_strings_and_labels_that_are_digits(save):
    header = '@relation r\n@attribute at date "yyyy-MM-dd"\n@attribute note string\n@attribute grade {1,2}\n'
    file = save(header + "@data\n2024-01-31,'a, b',2\n", "a.arff")
    assert read_table(file).to_pylist() == [{"at": datetime(2024, 1, 31), "note": "a, b", "grade": "2"}]
    assert read_table(file, numbers=["grade"])["grade"].to_pylist() == [2]
    with pytest.raises(InputError, match=r"not valid ARFF.*line 6"):
        read_table(save(header + "@data\n2024-01-31,a\n", "a.arff"))


def test_nested_objects_give_a_column_for_each_value(save):
    file = save('{"in": {"gap": 1, "load": 2}, "y": 3}\n' * 2, "a.jsonl")
    assert read_table(file).to_pylist() == [{"in.gap": 1, "in.load": 2, "y": 3}] * 2


def sqlite(file):
    with sqlite3.connect(file) as database:
        database.execute("create table runs (x)")
    database.close()


@pytest.mark.parametrize(
    ("name", "write", "kind"),
    [
        ("a.xls", lambda file: file.write_text("<html><table><tr><td>1</td></tr></table></html>"), "HTML"),
        ("a.xls", lambda file: file.write_text("<table><tr><td>1</td></tr></table>", "utf-16"), "HTML"),
        ("a.xls", lambda file: file.write_text('<?xml version="1.0"?>\n<Workbook/>'), "XML"),
        ("a.json", lambda file: file.write_text('[{"x": 1},\n{"x": 2}]'), "JSON document"),
        ("a.xls", lambda file: file.write_text("<h1>Runs</h1>\n<table>\n<tr><td>1</td></tr>"), "HTML"),
        ("a.json", lambda file: file.write_text("[1, 2]\n[3, 4]\n"), "JSON document"),
        ("a.json", lambda file: file.write_text('{"x": [1, 2]}'), "JSON document"),
        ("a.mat", lambda file: scipy.io.savemat(file, {"x": np.eye(3)}), "MATLAB"),
        ("a.mat", lambda file: scipy.io.savemat(file, {"x": np.eye(3)}, format="4"), "MATLAB"),
        ("a.npy", lambda file: np.save(file, np.eye(3)), "NumPy"),
        ("a.npz", lambda file: np.savez(file, x=np.eye(3)), "NumPy"),
        ("a.db", sqlite, "SQLite"),
        ("a.pkl", lambda file: file.write_bytes(pickle.dumps([1])), "pickle"),
        ("a.csv", lambda file: file.write_bytes(gzip.compress(b"x\n1\n")), "misnamed archive"),
    ],
)
def test_what_is_not_a_table_is_refused_by_its_name(tmp_path, name, write, kind):
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name} is an? {kind}|is a Python {kind}"):
        read_table(tmp_path / name)
