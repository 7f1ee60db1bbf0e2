"""Text files: CSV, TSV and columns aligned by spaces."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from somrbf.core.errors import InputError
from somrbf.tables.body import WORD
from somrbf.tables.charsets import detect_encoding
from somrbf.tables.grids import HEAD_ROWS, Grid, blocks_of
from somrbf.tables.header import Layout, find_layout
from somrbf.tables.limits import MAX_COLUMNS, MAX_LINE_BYTES, check_limit
from somrbf.tables.options import SEPARATORS, ReadOptions
from somrbf.tables.plain_numbers import read_plain_numbers
from somrbf.tables.sources import PACKED, byte_blocks, open_bytes
from somrbf.tables.splitting import ALIGNED, SPACE, SPACES, split_lines

_NAMES = {mark: name for name, mark in SEPARATORS.items()} | {SPACES: "run of spaces"}
_STARTS_WITH_A_NUMBER = re.compile(r'[\s"]*[-+.]?\d')


class _Split(NamedTuple):
    """The file's first lines, cut at one separator."""

    separator: str
    layout: Layout | None
    lines: list[str]  # one for each row; a quoted cell may hold line breaks


def text_grid(file: Path, options: ReadOptions, streaming: bool, may_convert: bool) -> Grid:
    """`may_convert` allows columns of numbers in place of text, where nothing needs their spelling."""
    encoding = options.encoding or detect_encoding(file)
    separator, layout, lines = _best_split(_head(file, encoding, options.skip_rows or 0), options)
    notes = [f"Read as {encoding} text, split at each {_NAMES.get(separator, separator)}."]
    if not layout:
        return Grid(None, iter([]), notes)
    check_limit(file.name, layout.width, MAX_COLUMNS, "columns")
    if separator == "," and options.header is None:
        _check_decimal_commas(layout, file.name)
    preamble, first_rows = "".join(lines[: layout.first_row]), lines[layout.first_row :]

    def blocks() -> Iterator[pa.Table]:
        done = layout.first_row
        # Arrow is many times faster, but it splits at single marks only, sees a quote only directly after
        # one, and fails on a long row. Python's reader takes over from where it stops.
        if separator not in ALIGNED and not any(f'{separator} "' in line for line in first_rows):
            rows, start = _arrow_rows(encoding, layout.width, preamble), len(preamble)
            if may_convert and (numbers := read_plain_numbers(file, layout, separator, start, rows, options)):
                yield numbers
                return
            with suppress(pa.ArrowInvalid):
                for block in _arrow_blocks(file, separator, start, rows, streaming):
                    done += len(block)
                    yield block
                return
        yield from blocks_of(
            islice(split_lines(text_lines(file, encoding), separator), done, None), layout.width
        )

    return Grid(layout, blocks(), notes, separator)


def text_lines(file: Path, encoding: str) -> Iterator[str]:
    with io.TextIOWrapper(open_bytes(file), encoding, newline="") as text:
        while line := text.readline(MAX_LINE_BYTES + 1):
            check_limit(file.name, len(line), MAX_LINE_BYTES, "bytes in a line")
            yield line.removeprefix("\ufeff")


def _head(file: Path, encoding: str, skip_rows: int) -> list[str]:
    """Enough lines to hold the preamble and show the body."""
    lines = text_lines(file, encoding)
    head, numeric, size = list(islice(lines, skip_rows)), 0, 0
    for count, line in enumerate(islice(lines, HEAD_ROWS)):
        head.append(line)
        numeric, size = numeric + bool(_STARTS_WITH_A_NUMBER.match(line)), size + len(line)
        if numeric > 150 or (size > 100_000 and numeric > 10) or (size > MAX_LINE_BYTES // 2 and count > 10):
            break
    return head


def _best_split(head: list[str], options: ReadOptions) -> _Split:
    """The separator whose table explains the most of the file. Of equal ones, the first in `SEPARATORS`.

    The sniffers of csv, CleverCSV and DuckDB each misjudge some of the files in the tests.
    """
    if options.separator:
        marks = [SEPARATORS.get(options.separator, options.separator)]
    else:
        text = "".join(head)
        marks = [mark for mark in SEPARATORS.values() if mark in text or mark == ","]
        marks += [SPACE] * ("\t" in text and SPACE not in marks)
    splits, failure = [], None
    for mark in marks + [SPACES] * (SPACE in marks and any(SPACES in line.strip() for line in head)):
        try:
            splits.append(_split(head, mark, options))
        except csv.Error as error:  # the wrong mark leaves a wide row as one huge cell
            failure = error
    if failure and not any(each.layout and each.layout.body.width > 1 for each in splits):
        raise failure
    return max(splits, key=_merit)


def _split(head: list[str], separator: str, options: ReadOptions) -> _Split:
    remaining, rows, lines, taken = iter(head), [], [], list[str]()
    for row in split_lines((taken.append(line) or line for line in remaining), separator):  # type: ignore[func-returns-value]
        rows.append(row)
        lines.append("".join(taken))
        taken.clear()
    return _Split(separator, find_layout(rows, options, lines, separator), lines)


def _merit(split: _Split) -> float:
    """Chiefly, how many digits the body's values hold."""
    if not (layout := split.layout) or (layout.body.width == 1 and split.separator != ","):
        return -1
    body, is_named = layout.body, bool(layout.names) and layout.names_fit
    weight = 2.2 if is_named else 1.0
    if body.width == 1:
        return 0.6 * weight * body.digits
    if body.is_aligned:
        # Spaces also occur inside cells, so they must do better to win, and far better among words.
        weight *= 0.5 if any(WORD in kinds for kinds in body.column_kinds) else 0.99
        return weight * body.digits - 0.1
    # Labels count too, under names that fit.
    return weight * (body.digits + (is_named and body.is_last) * len(body.alike) * body.width)


def _check_decimal_commas(layout: Layout, file: str) -> None:
    """Refuse rows that the line above would name, were every other comma a decimal mark."""
    body, row = layout.body, layout.first_row
    if not layout.above or layout.names_fit or layout.above[-1].mark:
        return
    is_wider = layout.above[-1].filled < body.width <= 2 * layout.above[-1].filled
    if is_wider and all(cell.removeprefix("-").isdecimal() for each in body.sample for cell in each.cells):
        raise InputError(
            f"Row {row + 1} of {file} has more cells than row {row} has names. If its commas are decimal "
            f"marks, put semicolons between the columns and pass --separator semicolon. If row {row} "
            "is a title, pass --no-header."
        )


def _has_quotes(file: Path, start: int) -> bool:
    """Without any, no cell can hold a line break, and Arrow finds the ends of rows much sooner."""
    return any(block.find(b'"', 0 if at else start) >= 0 for at, block in enumerate(byte_blocks(file)))


def _arrow_rows(encoding: str, width: int, preamble: str) -> pyarrow.csv.ReadOptions:
    return pyarrow.csv.ReadOptions(
        column_names=[str(at) for at in range(width)],
        skip_rows=len(re.findall(r"\r\n?|\n", preamble)),
        encoding=encoding.removesuffix("-sig"),
        block_size=MAX_LINE_BYTES,
    )


def _arrow_blocks(
    file: Path, separator: str, start: int, rows: pyarrow.csv.ReadOptions, streaming: bool
) -> Iterator[pa.Table]:
    names, streaming = rows.column_names, streaming or file.suffix.lower() in PACKED
    rows.use_threads = not streaming
    settings = {
        "read_options": rows,
        "parse_options": pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=streaming or _has_quotes(file, start),
            ignore_empty_lines=False,
            pad_short_rows=True,
        ),
        "convert_options": pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    }
    with open_bytes(file) as stream:
        if streaming:
            yield from map(pa.table, pyarrow.csv.open_csv(stream, **settings))
        else:
            yield pyarrow.csv.read_csv(stream, **settings)
