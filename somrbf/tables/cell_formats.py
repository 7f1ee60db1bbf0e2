"""What a sheet shows but calamine does not report: percent formats, hidden rows and columns, and merges."""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from xml.parsers import expat

Cell = tuple[int, int]  # row and column, from 0


@dataclass
class CellFormats:
    percent: set[Cell] = field(default_factory=set)
    hidden_rows: list[range] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)  # first and last cell
    member: str = ""  # the sheet's XML, in an .xlsx


def cell_formats(file: Path, sheet: str) -> CellFormats | None:
    """None for .xlsb, whose formats no library reads."""
    if not zipfile.is_zipfile(file):
        return _of_xls(file, sheet)
    with zipfile.ZipFile(file) as archive:
        if "content.xml" in archive.namelist():
            return _of_ods(archive.read("content.xml"), sheet)
        return _of_xlsx(archive, sheet) if "xl/workbook.xml" in archive.namelist() else None


def position(reference: str) -> Cell:
    """Of a cell such as AB12."""
    letters = reference.rstrip("0123456789")
    column = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))
    return int(reference[len(letters) :]) - 1, column - 1


def _is_percent(number_format: str) -> bool:
    """A quoted or escaped % is only printed, and does not scale the number."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].|\[[^\]]*\]', "", number_format)


def _scan(xml: bytes, visit: Callable[[str, dict[str, str]], None]) -> None:
    parser = expat.ParserCreate()
    parser.StartElementHandler = visit
    parser.Parse(xml, True)


def _of_xlsx(archive: zipfile.ZipFile, sheet: str) -> CellFormats:
    def elements(member: str, path: str) -> list[dict[str, str]]:
        found = (
            ElementTree.fromstring(archive.read(member)).findall(path) if member in archive.namelist() else []
        )
        return [{key.rpartition("}")[2]: value for key, value in each.items()} for each in found]

    link = next(each["id"] for each in elements("xl/workbook.xml", ".//{*}sheet") if each["name"] == sheet)
    target = next(
        each["Target"] for each in elements("xl/_rels/workbook.xml.rels", "*") if each["Id"] == link
    )
    xml = archive.read(member := str(PurePosixPath("/xl", target)).lstrip("/"))
    codes = {"9": "0%", "10": "0.00%"}
    codes |= {each["numFmtId"]: each["formatCode"] for each in elements("xl/styles.xml", "{*}numFmts/*")}
    styles = enumerate(elements("xl/styles.xml", "{*}cellXfs/*"))
    percent = {str(at) for at, style in styles if _is_percent(codes.get(style.get("numFmtId", ""), ""))}
    formats, row, column = CellFormats(member=member), -1, -1

    def visit(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column
        tag, is_hidden = tag.rpartition(":")[2], attributes.get("hidden") in ("1", "true")
        if tag == "c":
            column = position(attributes["r"])[1] if "r" in attributes else column + 1
            if attributes.get("s", "0") in percent:
                formats.percent.add((row, column))
        elif tag == "row":
            row, column = int(attributes.get("r", row + 2)) - 1, -1
            formats.hidden_rows += [range(row, row + 1)] * is_hidden
        elif tag == "col" and is_hidden:
            formats.hidden_columns.append(range(int(attributes["min"]) - 1, int(attributes["max"])))

    if percent or re.search(rb"""hidden=["'][1t]""", xml):
        _scan(xml, visit)
    return formats


def _of_ods(xml: bytes, sheet: str) -> CellFormats:
    formats, is_wanted, rows, columns = CellFormats(), False, range(0), range(0)

    def visit(tag: str, attributes: dict[str, str]) -> None:
        nonlocal is_wanted, rows, columns
        is_hidden = attributes.get("table:visibility", "visible") != "visible"

        def following(span: range, kind: str) -> range:
            return range(span.stop, span.stop + int(attributes.get(f"table:number-{kind}-repeated", 1)))

        if tag == "table:table":
            is_wanted = attributes.get("table:name") == sheet
        elif is_wanted and tag == "table:table-column":
            columns = following(columns, "columns")
            formats.hidden_columns += [columns] * is_hidden
        elif is_wanted and tag == "table:table-row":
            rows, columns = following(rows, "rows"), range(0)
            formats.hidden_rows += [rows] * is_hidden
        elif is_wanted and tag in ("table:table-cell", "table:covered-table-cell"):
            columns = following(columns, "columns")
            if attributes.get("office:value-type") == "percentage":
                formats.percent.update(product(rows, columns))
            if (height := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                formats.merged.append(((rows.start, columns.start), (rows.start + height - 1, columns.start)))

    _scan(xml, visit)
    return formats


def _of_xls(file: Path, name: str) -> CellFormats | None:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=file.read_bytes(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError):  # it is stricter than calamine
        return None
    sheet = book.sheet_by_name(name)
    codes = {key: each.format_str or "" for key, each in book.format_map.items()}
    percent = {at for at, style in enumerate(book.xf_list) if _is_percent(codes.get(style.format_key, ""))}
    cells = ((row, column) for row in range(sheet.nrows) for column in range(sheet.row_len(row)))
    return CellFormats(
        {cell for cell in cells if sheet.cell_xf_index(*cell) in percent},
        [range(at, at + 1) for at, about in sheet.rowinfo_map.items() if about.hidden],
        [range(at, at + 1) for at, about in sheet.colinfo_map.items() if about.hidden],
    )
