"""Excel workbooks, old and new."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from somrbf.core.errors import InputError, suggestion
from somrbf.tables import limits
from somrbf.tables.cell_formats import CellFormats, cell_formats
from somrbf.tables.grids import HEAD_ROWS, Grid, blocks_of
from somrbf.tables.header import find_layout
from somrbf.tables.limits import check_limit
from somrbf.tables.names import counted, listed, name_key, quoted
from somrbf.tables.options import ReadOptions
from somrbf.tables.stray_cells import without_stray_cells


def sheet_grid(file: Path, options: ReadOptions) -> Grid:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        room = min(limits.MAX_WORKBOOK_BYTES, limits.unpacked_limit(file.stat().st_size))
        check_limit(file.name, unpacked, room, "bytes unpacked")
    stream, strays = without_stray_cells(file)
    with stream, CalamineWorkbook.from_filelike(stream) as book:
        sheet, others = _named(book, options.sheet, file) if options.sheet else _likeliest(book, file)
    check_limit(file.name, sheet.height * sheet.width, limits.MAX_SHEET_CELLS, "cells in a sheet")
    check_limit(file.name, sheet.width, limits.MAX_COLUMNS, "columns")
    found = cell_formats(file, sheet.name)
    formats = found or CellFormats()
    with suppress(MergedCellsNotSupported):
        formats.merged = sheet.merged_cell_ranges
    notes = [f"Read the sheet {quoted(sheet.name)}."]
    if others:
        notes[0] += f" Not read: {listed(others)}; --sheet chooses another."
    if far := strays.get(formats.member):
        notes.append(f"Skipped {counted(len(far), 'cell')} far from the table: {listed(far)}.")
    if not found:
        notes.append("Its formats cannot be read, so a cell that shows 40% is 0.4. Save it as .xlsx.")
    notes += _hidden_notes(sheet, formats)
    rows = _rows(sheet, formats)
    head = list(islice(rows, HEAD_ROWS + (options.skip_rows or 0)))
    if not (layout := find_layout(head, options)):
        return Grid(None, iter([]), notes)
    left = sheet.start[1] if sheet.start else 0
    percent_columns = {
        column - left for row, column in formats.percent if row >= layout.first_row and column >= left
    }
    blocks = blocks_of(chain(head[layout.first_row :], rows), layout.width)
    return Grid(layout, blocks, notes, percent_columns=frozenset(percent_columns))


def _rows(sheet: CalamineSheet, formats: CellFormats) -> Iterator[list[str]]:
    """From the sheet's first row, so that rows keep their numbers. A merged cell fills each of its rows."""
    left = sheet.start[1] if sheet.start else 0
    starts: dict[int, list[tuple[int, int]]] = defaultdict(list)
    shown_as_percent: dict[int, list[int]] = defaultdict(list)
    for (top, column), (bottom, _) in formats.merged:
        starts[top] += [(column - left, bottom)] * (0 <= column - left < sheet.width)
    for row, column in formats.percent:
        shown_as_percent[row] += [column - left] * (0 <= column - left < sheet.width)
    merged: list[tuple[int, int, str]] = []
    rows: Iterable[list[Any]] = sheet.iter_rows(preserve_errors=True) if sheet.height else []
    for at, cells in enumerate(rows):
        if cells.count("") == len(cells):
            yield []
            continue
        texts = list(map(_text, cells))
        for column in shown_as_percent.get(at, ()):
            if type(cells[column]) in (int, float):
                texts[column] = _unlike_thousands(f"{Decimal(texts[column]).scaleb(2).normalize():f}") + "%"
        merged = [each for each in merged if each[1] >= at]
        for column, _, text in merged:
            texts[column] = text
        merged += [(column, bottom, texts[column]) for column, bottom in starts.get(at, ())]
        yield texts


def _hidden_notes(sheet: CalamineSheet, formats: CellFormats) -> Iterator[str]:
    spans = {"row": formats.hidden_rows, "column": formats.hidden_columns}
    for noun, first, last in zip(spans, sheet.start or (0, 0), sheet.end or (-1, -1), strict=True):
        if hidden := [
            at for span in spans[noun] for at in range(max(first, span.start), min(last + 1, span.stop))
        ]:
            count = counted(len(hidden), f"hidden {noun}")
            yield f"Read {count} like any other, from {noun} {min(hidden) + 1}."


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in .ods
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _named(book: CalamineWorkbook, wanted: str, file: Path) -> tuple[CalamineSheet, list[str]]:
    names = book.sheet_names
    known = {str(at): name for at, name in enumerate(names, 1)} | {name_key(name): name for name in names}
    if name_key(wanted) not in known:
        raise InputError(f"{file.name} has no sheet {quoted(wanted)}. {suggestion(wanted, names)}")
    return _load(book, known[name_key(wanted)]), []


def _likeliest(book: CalamineWorkbook, file: Path) -> tuple[CalamineSheet, list[str]]:
    """The first visible sheet that is not small beside the largest, as a page of notes is."""
    sheets = [
        _load(book, about.name)
        for about in book.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"{file.name} has no visible sheet with anything in it. Check the file.")
    largest = max(sheet.height * sheet.width for sheet in sheets)
    large = [sheet for sheet in sheets if sheet.height * sheet.width > largest / 4]
    chosen = max(large, key=lambda sheet: sheet.width > 1)
    return chosen, [sheet.name for sheet in sheets if sheet is not chosen]


def _text(cell: object) -> str:
    """A cell as text that reads back to the same value, so that sheets and text files share their rules."""
    if isinstance(cell, float):
        return _unlike_thousands(repr(cell).removesuffix(".0"))
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell.total_seconds()), 3), 60)
        return f"{'-' if cell.days < 0 else ''}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return cell.value if isinstance(cell, CellError) else str(cell)


def _unlike_thousands(number: str) -> str:
    return number + "0" if _LIKE_THOUSANDS.fullmatch(number) else number


_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d?\d?\.\d\d\d")
