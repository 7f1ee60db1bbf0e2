"""Text files: CSV, TSV and columns aligned by spaces."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import chardet
import pyarrow as pa
import pyarrow.csv

from somrbf.tables.grids import HEAD_ROWS, Grid, blocks_of, too_many_cells
from somrbf.tables.limits import MAX_COLUMNS, MAX_LINE_BYTES, check_limit
from somrbf.tables.notations import looks_like_value
from somrbf.tables.options import SEPARATORS, ReadOptions
from somrbf.tables.sources import PACKED, open_bytes

# A table has too few letters to tell more encodings apart: "°C" alone passes for Chinese.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")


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
    return Grid(rows, blocks, f"Read as {encoding} text, split at each {separator}.", is_aligned=mark == " ")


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


def _separator(lines: list[str]) -> str:
    """The separator that makes the most even table of values.

    General sniffers take decimal commas for separators, and know nothing of aligned columns.
    """
    lines = [line for line in lines if line.strip()]
    lines = lines[-max(3, min(50, 100_000 // max([1, *map(len, lines)]))) :]  # titles come first
    scores = {}
    for name, mark in SEPARATORS.items():
        rows = list(_split(lines, mark))
        widths = Counter(len(row) for row in reversed(rows) if len(row) > 1)
        if widths.total() > len(rows) / 2 or (rows and len(rows[-1]) > 1 and len(rows) < 10):
            width, count = widths.most_common(1)[0]
            cells = [cell for row in rows if len(row) == width for cell in row if cell.strip()]
            values = [cell for cell in cells if looks_like_value(cell) and "  " not in cell.strip()]
            scores[name] = (len(values) / max(1, len(cells)), count / len(rows))
    spaced = scores.pop("space", (0.0, 0.0))
    best = max(scores, key=lambda name: (scores[name][0] * scores[name][1], scores[name][1]), default=None)
    if best is None:
        return "space" if spaced[0] > 0 and (spaced[1] == 1 or len(lines[0].split()) > 1) else "comma"
    # Spaces also occur inside cells, so they win only where another mark plainly does worse.
    share = scores[best][0]
    return "space" if (share == 0 and spaced[0] >= 0.5) or spaced[0] > max(share, 0.9) else best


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
            newlines_in_values=True,
            ignore_empty_lines=False,
            pad_short_rows=True,
            invalid_row_handler=refuse,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    }
    try:
        with open_bytes(file) as stream:
            if streaming:
                yield from (pa.table(batch) for batch in pyarrow.csv.open_csv(stream, **settings))
            else:
                yield pyarrow.csv.read_csv(stream, **settings)
    except pa.ArrowInvalid as error:
        if long_rows and long_rows[0] is None:
            # Only a read on one thread knows the row's number.
            yield from _arrow_blocks(file, encoding, mark, width, streaming=True)
        if long_rows:
            raise too_many_cells(file.name, long_rows[0]) from None
        if "UTF8" in str(error):
            raise UnicodeError from error
        check_limit(file.name, MAX_LINE_BYTES + ("straddl" in str(error)), MAX_LINE_BYTES, "bytes in a line")
        raise
