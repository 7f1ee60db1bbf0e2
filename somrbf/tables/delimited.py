"""Text files: CSV, TSV and columns aligned by spaces."""

import csv
import io
import mmap
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import chardet
import pyarrow as pa
import pyarrow.csv

from somrbf.tables.grids import HEAD_ROWS, Grid, blocks_of, too_many_cells
from somrbf.tables.limits import MAX_COLUMNS, MAX_LINE_BYTES, check_limit
from somrbf.tables.notations import looks_like_value
from somrbf.tables.options import SEPARATORS, ReadOptions
from somrbf.tables.sources import PACKED, open_bytes

# A table has too few letters to tell more encodings apart: "°C" alone passes for Chinese.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_TITLE_LINES = 8


def text_grid(file: Path, options: ReadOptions, streaming: bool) -> Grid:
    encoding = options.encoding or _encoding(file)
    head, size = [], 0
    for line in islice(_lines(file, encoding), HEAD_ROWS + (options.skip_rows or 0)):
        head.append(line)
        if (size := size + len(line)) > MAX_LINE_BYTES and len(head) > 10 + (options.skip_rows or 0):
            break
    separator = options.separator or _separator(head[options.skip_rows :])
    mark = SEPARATORS.get(separator, separator)
    rows = list(_split(head, mark))
    width = max([1, *map(len, rows)])
    check_limit(file.name, width, MAX_COLUMNS, "columns")
    # Arrow splits at single marks only, and sees a quote only directly after one.
    if mark == " " or any(f'{mark} "' in line for line in head) or len(rows) < 2:
        blocks = blocks_of(_split(_lines(file, encoding), mark), width, file.name)
    else:
        blocks = _arrow_blocks(file, encoding, mark, width, streaming or file.suffix.lower() in PACKED)
    rows = _with_spaced_names(rows, head) if mark == " " else rows
    return Grid(rows, blocks, f"Read as {encoding} text, split at each {separator}.", mark)


def _encoding(file: Path) -> str:
    with open_bytes(file) as stream:
        found = chardet.detect(stream.read(2**18), include_encodings=_ENCODINGS)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found).lower()


def _lines(file: Path, encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(open_bytes(file), encoding, newline="") as text:
        while line := text.readline(MAX_LINE_BYTES + 1):
            check_limit(file.name, len(line), MAX_LINE_BYTES, "bytes in a line")
            yield line.removeprefix("\ufeff")


def _split(lines: Iterable[str], mark: str) -> Iterator[list[str]]:
    if mark == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=mark, skipinitialspace=True)


class _Fit(NamedTuple):
    """How well a separator splits some lines."""

    values: int = 0  # in the rows of the usual width
    evenness: float = 0.0  # the share of rows that have that width
    purity: float = 0.0  # the share of their cells that are values


def _fit(lines: list[str], mark: str) -> _Fit:
    try:
        rows = list(_split(lines, mark))
    except csv.Error:  # the wrong mark leaves a wide row as one huge cell
        return _Fit()
    widths = [len(row) for row in reversed(rows) if len(row) > 1]
    if not widths or 2 * len(widths) <= len(rows) - _TITLE_LINES * (len(rows[-1]) > 1):
        return _Fit()
    width = mode(widths)
    cells = [cell.strip() for row in rows if len(row) == width for cell in row if cell.strip()]
    values = sum(looks_like_value(cell) and "  " not in cell for cell in cells)
    return _Fit(values, widths.count(width) / len(rows), values / max(1, len(cells)))


def _separator(lines: list[str]) -> str:
    """The separator that brings out the most values. Cutting at decimal commas brings out no more.

    The sniffers of csv, CleverCSV and DuckDB each misjudge some of the files in the tests.
    """
    lines = [line for line in lines if line.strip()]
    enough = max(3, min(50, 100_000 // max([1, *map(len, lines)])))
    lines = lines[:1] + lines[1:][-enough:]
    fits = {name: _fit(lines, mark) for name, mark in SEPARATORS.items()}
    spaced = fits.pop("space")
    best = max(fits, key=lambda name: fits[name][:2])
    # Spaces also occur inside cells, so they win only where every other mark plainly does worse.
    if not fits[best].evenness:
        is_aligned = spaced.values > 0 and len(lines[0].split()) > 1
    elif not fits[best].values:
        is_aligned = spaced.purity >= 0.5
    else:
        is_aligned = spaced.purity > max(fits[best].purity, 0.9) and spaced.evenness >= fits[best].evenness
    return "space" if is_aligned else best if fits[best].evenness else "comma"


def _with_spaced_names(rows: list[list[str]], lines: list[str]) -> list[list[str]]:
    """Above aligned columns, single spaces may be inside names: "Time (s)   Load (kN)"."""
    width = mode(len(row) for row in reversed(rows) if row) if any(rows) else 0
    wider_apart = (re.split(r"\s\s+|\t", line.strip()) for line in lines)
    return [new if len(old) > len(new) == width else old for old, new in zip(rows, wider_apart, strict=False)]


def _quotes_below_first_line(file: Path) -> bool:
    """Without any, no cell can hold a line break, and Arrow finds the ends of rows much sooner."""
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b'"', re.search(rb"[\r\n]|$", content).start()) >= 0  # type: ignore[union-attr]


def _checked(block: pa.Table) -> pa.Table:
    """Raises UnicodeError. Arrow's own check goes cell by cell, which takes a third of its reading time."""
    for column in block.columns:
        for chunk in column.chunks:
            str(chunk.buffers()[2], "utf-8")
    return block


def _arrow_blocks(file: Path, encoding: str, mark: str, width: int, streaming: bool) -> Iterator[pa.Table]:
    long_rows = []

    def refuse(row: pyarrow.csv.InvalidRow) -> str:
        long_rows.append(row.number)
        return "error"

    names = [str(position) for position in range(width)]
    settings = {
        "read_options": pyarrow.csv.ReadOptions(
            column_names=names,
            encoding=encoding.removesuffix("-sig"),
            block_size=MAX_LINE_BYTES,
            use_threads=not streaming,
        ),
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=mark,
            newlines_in_values=streaming or _quotes_below_first_line(file),
            ignore_empty_lines=False,
            pad_short_rows=True,
            invalid_row_handler=refuse,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    }
    try:
        with open_bytes(file) as stream:
            if streaming:
                yield from (_checked(pa.table(batch)) for batch in pyarrow.csv.open_csv(stream, **settings))
            else:
                yield _checked(pyarrow.csv.read_csv(stream, **settings))
    except pa.ArrowInvalid as error:
        if long_rows and long_rows[0] is None:
            # Only a read on one thread knows the row's number.
            yield from _arrow_blocks(file, encoding, mark, width, streaming=True)
        if long_rows:
            raise too_many_cells(file.name, long_rows[0]) from None
        check_limit(file.name, MAX_LINE_BYTES + ("straddl" in str(error)), MAX_LINE_BYTES, "bytes in a line")
        raise
