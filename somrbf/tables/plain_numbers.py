"""A large file of nothing but numbers, which Arrow converts without passing through columns of text."""

import os
import re
from functools import reduce
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from somrbf.core.arrays import Flags
from somrbf.tables.body import Row
from somrbf.tables.header import Layout
from somrbf.tables.inference import ONLY_A_POINT
from somrbf.tables.notations import MISSING_VALUES
from somrbf.tables.options import ReadOptions
from somrbf.tables.sources import PACKED, byte_blocks, open_bytes

_LEAST_BYTES = 2**20
_NOT_PLAIN = re.compile(r"[^-+.\deE]|^\d{19}|\d-")  # a unit, a comma, a serial number, a date
_GAPS = ["NaN", *(spell(gap) for gap in MISSING_VALUES for spell in (str.lower, str.upper, str.title))]


def read_plain_numbers(
    file: Path,
    layout: Layout,
    separator: str,
    start: int,
    rows: pyarrow.csv.ReadOptions,
    options: ReadOptions,
) -> pa.Table | None:
    """The values that reading as text would give, or None if anything in the file could make them differ.

    `rows` are Arrow's options for finding the rows, which begin at about the byte `start`.
    """
    body = layout.body
    if file.suffix.lower() in PACKED or file.stat().st_size < _LEAST_BYTES:
        return None
    if options.categories or options.decimal_mark == "comma" or not all(body.has_values):
        return None
    if layout.width != body.width or len(layout.names) not in (0, body.width):
        return None
    if any(_NOT_PLAIN.search(cell) for row in body.sample for cell in body.values_in(row)):
        return None
    try:
        with open_bytes(file) as stream:
            table = pyarrow.csv.read_csv(
                stream,
                rows,
                pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(null_values=_GAPS),
            )
    except pa.ArrowInvalid:
        return None
    types = set(table.schema.types)
    if not types <= {pa.int64(), pa.float64()}:
        return None
    # Arrow does not tell a blank line, which is skipped, from a row of gaps, which is data.
    if empty_rows(table).sum() != _final_blank_lines(file):
        return None
    if pa.int64() in types and _has_leading_zero(file, separator, start):
        return None
    # Where points group thousands, commas do not separate columns.
    return None if separator != "," and _may_group_thousands(table, body.sample) else table


def _may_group_thousands(table: pa.Table, sample: list[Row]) -> bool:
    """Beside 998, 1.017 may be a thousand and seventeen."""
    return any(
        column.type == pa.float64()
        and not any(ONLY_A_POINT.fullmatch(row.cells[at]) for row in sample)
        and pc.any(pc.is_in(column, pa.array(np.arange(100.0, 1000)))).as_py()
        for at, column in enumerate(table.columns)
    )


def empty_rows(table: pa.Table) -> Flags:
    if not all(column.null_count for column in table.columns):
        return np.zeros(len(table), bool)
    return reduce(pc.and_, (column.is_null() for column in table.columns)).to_numpy()


def _final_blank_lines(file: Path) -> int:
    with file.open("rb") as stream:
        stream.seek(-100, os.SEEK_END)
        end = stream.read()
    return max(0, end[len(end.rstrip(b"\r\n")) :].count(b"\n") - 1)


def _has_leading_zero(file: Path, separator: str, start: int) -> bool:
    """As 007 and 0x1F have, which are labels."""
    tail = b"\n"
    for block in byte_blocks(file):
        text, start = np.frombuffer(tail + block[start:], np.uint8), max(0, start - len(block))
        before, after, tail = text[:-2], text[2:], text[-2:].tobytes()
        starts_cell = (before == ord(separator)) | (before <= ord('"'))
        if (starts_cell & (text[1:-1] == ord("0")) & (after >= ord("0")) & (after != ord(separator))).any():
            return True
    return False
