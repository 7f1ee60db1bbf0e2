"""Lone cells far from a sheet's table. calamine would fill the whole rectangle out to them."""

import io
import re
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from somrbf.tables.cell_formats import position

_FAR = (1000, 50)  # empty rows, or columns, before a stray cell
_MOST_STRAYS = 100
_SMALL_SHEET = 1_000_000  # cells
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="(?:[A-Z]+\d+:)?([A-Z]+\d+)"')
_FILLED_CELL = re.compile(rb'<((?:\w+:)?c) [^>]*?\br="([A-Z]+\d+)"[^>]*(?<!/)>.*?</\1>', re.DOTALL)
_LONG_REPEAT = re.compile(
    rb'(?<=table:number-rows-repeated=")\d{5,}(?="[^>]*>(?:\s*<table:table-cell(?![^>]*value)[^>]*/>)*\s*</)'
    rb'|(?<=table:number-columns-repeated=")\d{4,}(?="\s*/>)'
)


def without_stray_cells(file: Path) -> tuple[IO[bytes], dict[str, list[str]]]:
    """The workbook, and by the name of each sheet's XML, the cells that were taken out of it."""
    changed, strays = {}, {}
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            for name in archive.namelist():
                if name == "content.xml":  # .ods counts its empty rows and columns, so the gap can shrink
                    changed[name] = _LONG_REPEAT.sub(b"60", archive.read(name))
                elif re.fullmatch(r"xl/worksheets/[^/]*\.xml", name) and _may_be_sparse(archive, name):
                    changed[name], strays[name] = _trimmed(archive.read(name))
            if changed:
                with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
                    for name in archive.namelist():
                        target.writestr(name, changed.get(name) or archive.read(name))
                copy.seek(0)
                return copy, strays
    return file.open("rb"), strays


def _may_be_sparse(archive: zipfile.ZipFile, name: str) -> bool:
    with archive.open(name) as stream:
        declared = _DIMENSION.search(stream.read(4096))
    row, column = position(declared[1].decode()) if declared else (0, 0)
    # Some programs declare no size, or A1. A filled cell takes over 10 bytes.
    return not row or (row + 1) * (column + 1) > max(_SMALL_SHEET, archive.getinfo(name).file_size / 10)


def _trimmed(xml: bytes) -> tuple[bytes, list[str]]:
    references = [match[2].decode() for match in _FILLED_CELL.finditer(xml)]
    cells = np.array(list(map(position, references))).reshape(-1, 2)
    is_stray = np.zeros(len(cells), bool)
    for places, far in zip(cells.T, _FAR, strict=True):
        ordered = np.sort(places)[-min(_MOST_STRAYS, len(places) // 2) - 1 :]
        if len(ends := ordered[:-1][np.diff(ordered) > far]):
            is_stray |= places > ends[0]
    strays = [references[at] for at in np.flatnonzero(is_stray)]
    return _FILLED_CELL.sub(lambda cell: b"" if cell[2].decode() in strays else cell[0], xml), strays
