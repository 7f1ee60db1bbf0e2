"""Excel workbooks, old and new."""

import re
import zipfile
from datetime import timedelta
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from somrbf.core.errors import InputError, suggestion
from somrbf.tables import limits
from somrbf.tables.grids import HEAD_ROWS, Grid, blocks_of
from somrbf.tables.header import find_layout
from somrbf.tables.limits import check_limit
from somrbf.tables.names import listed, name_key, quoted
from somrbf.tables.options import ReadOptions


def sheet_grid(file: Path, options: ReadOptions) -> Grid:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        room = min(limits.MAX_WORKBOOK_BYTES, limits.unpacked_limit(file.stat().st_size))
        check_limit(file.name, unpacked, room, "bytes unpacked")
    with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        sheet, others = _named(book, options.sheet, file) if options.sheet else _likeliest(book, file)
    check_limit(file.name, sheet.height * sheet.width, limits.MAX_SHEET_CELLS, "cells in a sheet")
    # Empty rows above the table stay, so that rows keep their numbers.
    first_row, _ = sheet.start or (0, 0)
    cells: list[list[Any]] = [[]] * first_row + sheet.to_python(preserve_errors=True)
    head = [list(map(_text, row)) for row in cells[: HEAD_ROWS + (options.skip_rows or 0)]]
    note = f"Read the sheet {quoted(sheet.name)}."
    if others:
        note += f" Not read: {listed(others)}; --sheet chooses another."
    if not (layout := find_layout(head, options)):
        return Grid(None, iter([]), [note])
    rows = (list(map(_text, row)) for row in cells[layout.first_row :])
    return Grid(layout, blocks_of(rows, layout.width), [note])


def _named(book: CalamineWorkbook, wanted: str, file: Path) -> tuple[CalamineSheet, list[str]]:
    names = book.sheet_names
    known = {str(at): name for at, name in enumerate(names, 1)} | {name_key(name): name for name in names}
    if name_key(wanted) not in known:
        raise InputError(f"{file.name} has no sheet {quoted(wanted)}. {suggestion(wanted, names)}")
    return book.get_sheet_by_name(known[name_key(wanted)], load_merged_cells=False), []


def _likeliest(book: CalamineWorkbook, file: Path) -> tuple[CalamineSheet, list[str]]:
    """The first visible sheet that is not small beside the largest, as a page of notes is."""
    sheets = [
        book.get_sheet_by_name(about.name, load_merged_cells=False)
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
        text = repr(cell).removesuffix(".0")
        return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return cell.value if isinstance(cell, CellError) else str(cell)


_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d?\d?\.\d\d\d")
